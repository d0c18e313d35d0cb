"""cosmofit: its 2.0 core, with the Pantheon+ and DESI files it ships and its Metropolis sampler.

Its older models are about a tenth faster, but their background has no radiation and their CMB
prior is another, so they do not give this posterior.
"""

import tempfile
from pathlib import Path

import numpy as np
from cosmofit.core.component import Likelihood
from cosmofit.core.model import Model
from cosmofit.samplers.mcmc import MCMC

from benchmarks.peers import common

NAMES = ("H0", "omega_b", "omega_cdm", "w0", "wa")


class CmbEarly(Likelihood):
    """The early-universe prior, on cosmofit's own θ*."""

    def initialize(self):
        self.log_likelihood = common.cmb_early()

    def get_requirements(self):
        return {"thetastar": None, "background_densities": None}

    def logp(self):
        densities = self.provider.get_background_densities()
        thetastar = self.provider.get_thetastar()
        return self.log_likelihood(thetastar, densities["omega_b"], densities["omega_cb"])


def build() -> Model:
    # With zmax beyond recombination the distance table is built once a point instead of twice.
    background = {"dark_energy": "cpl", "parameterization": "physical", "zmax": 1200}
    ranges = zip(NAMES, common.RANGES.values(), common.POINT, strict=True)
    return Model(
        {
            "theory": {"background": background, "early_universe": None},
            "likelihood": {
                "pantheon-plus": {"class": "sn.pantheonplus"},
                "desi-dr2": {"class": "bao.desi", "version": "desi2025"},
                "cmb-early": {"class": CmbEarly},
            },
            "params": {
                name: {"prior": {"min": low, "max": high}, "ref": start}
                for name, (low, high), start in ranges
            },
        }
    )


def likelihood() -> dict:
    model = build()

    def evaluate(theta):
        return model.logposterior(dict(zip(NAMES, theta, strict=True)), want_derived=False)

    return {
        "seconds_per_walker": common.seconds_per_walker(lambda b: list(map(evaluate, b)), 32),
        "chi2": {name: -2 * value for name, value in evaluate(common.POINT).loglikes.items()},
    }


def chain(ess: float) -> dict:
    options = {"chains": 1, "learn_proposal": False, "learn_every": 500, "Rminus1_stop": 0}
    with tempfile.TemporaryDirectory() as folder:
        covmat = Path(folder, "proposal.covmat")
        np.savetxt(covmat, common.COVARIANCE, header=" ".join(NAMES))
        sampler = MCMC(options | {"covmat": covmat}, build(), seed=common.SEED)

    def summary():
        products = sampler.products()
        return common.summarise(products["samples"], products["weights"])

    def stop_at_ess(_progress):
        if summary()["ess"] >= ess:
            sampler.options["max_samples"] = 0

    sampler.callback = stop_at_ess
    sampler.run()
    return summary()


if __name__ == "__main__":
    common.main("cosmofit", likelihood, chain)
