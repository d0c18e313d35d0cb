"""Cobaya: background-only CAMB, its own Pantheon+ and DESI likelihoods, and its Metropolis."""

import logging
import tempfile
from pathlib import Path

from cobaya.likelihoods.bao.desi_dr2.desi_bao_all import desi_bao_all
from cobaya.likelihoods.sn.pantheonplus import PantheonPlus
from cobaya.model import Model, get_model
from cobaya.sampler import get_sampler

from benchmarks.peers import common

NAMES = ["H0", "ombh2", "omch2", "w", "wa"]


def lay_out(packages: Path) -> None:
    """Arrange the publishers' files as `cobaya-install` would."""
    supernovae, bao = packages / "data/sn_data", packages / "data/bao_data"
    for folder, kind in ((supernovae, PantheonPlus), (bao, desi_bao_all)):
        folder.mkdir(parents=True)
        (folder / "version.dat").write_text(kind.install_options["github_release"])
    (bao / "desi_bao_dr2").symlink_to(common.data_file("bao/desi_dr2"))
    (supernovae / "PantheonPlus").mkdir()
    (supernovae / "PantheonPlus/config.dataset").write_text(
        f"data_file = {common.data_file('sn/pantheon_plus/Pantheon+SH0ES.dat')}\n"
        f"mag_covmat_file = {common.data_file('sn/pantheon_plus/Pantheon+SH0ES_STAT+SYS.cov.gz')}\n"
    )


def build() -> Model:
    prior = common.cmb_early()

    def cmb_early(_self):
        thetastar, ombh2, omch2 = _self.provider.get_param(["thetastar", "ombh2", "omch2"])
        return prior(thetastar, ombh2, ombh2 + omch2)

    camb = {"dark_energy_model": "ppf", "mnu": 0.06, "nnu": 3.044, "num_massive_neutrinos": 1}
    ranges = zip(NAMES, common.RANGES.values(), common.POINT, strict=True)
    with tempfile.TemporaryDirectory() as packages:
        lay_out(Path(packages))
        return get_model(
            {
                "packages_path": packages,
                "debug": logging.ERROR,
                "theory": {"camb": {"path": "global", "extra_args": camb}},
                "likelihood": {
                    "pantheon-plus": {"class": PantheonPlus},
                    "desi-dr2": {"class": desi_bao_all},
                    "cmb-early": {
                        "external": cmb_early,
                        "requires": ["thetastar", "ombh2", "omch2"],
                    },
                },
                "params": {
                    name: {"prior": {"min": low, "max": high}, "ref": start}
                    for name, (low, high), start in ranges
                },
            }
        )


def likelihood() -> dict:
    model = build()
    at_point = model.loglikes(common.POINT, as_dict=True, return_derived=False)
    return {
        "seconds_per_walker": common.seconds_per_walker(lambda b: list(map(model.logpost, b)), 16),
        "chi2": {name: -2 * value for name, value in at_point.items()},
    }


def chain(ess: float) -> dict:
    def summary(sampler):
        rows = sampler.collection.data
        return common.summarise(rows[NAMES].to_numpy(), rows["weight"].to_numpy())

    def stop_at_ess(sampler):
        sampler.converged = summary(sampler)["ess"] >= ess

    options = {
        "covmat": common.COVARIANCE,
        "covmat_params": NAMES,
        "learn_proposal": False,
        "learn_every": 10**9,
        "measure_speeds": False,
        "callback_function": stop_at_ess,
        "callback_every": 100,
        "seed": common.SEED,
    }
    sampler = get_sampler({"mcmc": options}, build())
    sampler.run()
    return summary(sampler)


if __name__ == "__main__":
    common.main("cobaya", likelihood, chain)
