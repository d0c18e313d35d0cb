from pathlib import Path

import numpy as np
import pytest
from cobaya.model import get_model
from cobaya.yaml import yaml_load_file

import wde_rs as wde

FIXED = {"ombh2": 0.0223, "omch2": 0.119}
BINS, PRIOR = wde.Bins([0.75, 0.5, 0.25]), wde.CorrelationPrior("horndeski")


@pytest.fixture
def example():
    return yaml_load_file(str(Path(__file__).parents[1] / "examples/cobaya.yaml"))


def test_the_example_gives_our_chi2(example):
    model = get_model(example, stop_at_error=True)
    busca = {"kind": "hz", "table": {"z": [2.3], "H": [224.0], "sigma": [8.0]}}
    post = wde.Posterior(BINS, [busca], PRIOR, FIXED)
    # Only w changes, which Cobaya's cache must notice.
    for point in ([67, -0.9, -1.1, -1.3], [67, -2.5, -0.4, -0.8]):
        values = dict(zip(post.names, point, strict=True))
        ours, theirs = post.chi2(**values), -2 * model.loglikes(values, return_derived=False)
        np.testing.assert_allclose(theirs, [ours["prior"], ours["hz"]], atol=1e-3)


def test_cobayas_own_likelihood_sees_our_bins_when_theta_is_sampled(example, shared, tmp_path):
    example["packages_path"] = str(tmp_path)
    (tmp_path / "data/bao_data").mkdir(parents=True)
    (tmp_path / "data/bao_data/version.dat").write_text("99")
    stem = shared / "data/bao/desi_dr2/desi_gaussian_bao_ALL_GCcomb"
    files = {"measurements_file": f"{stem}_mean.txt", "cov_file": f"{stem}_cov.txt"}
    example["likelihood"] = {"bao.generic": files}
    example["params"] |= {"H0": None, "thetastar": 0.010411}
    bins = {"w1": -0.8, "w2": -1.1, "w3": -1.6}
    (ln_like,), derived = get_model(example, stop_at_error=True).loglikes(bins)
    post = wde.Posterior(BINS, ["desi-dr2"], parameters=FIXED)
    assert post.derived(H0=derived[0], **bins)["thetastar"] == pytest.approx(1.0411, rel=1e-5)
    assert post.chi2(H0=derived[0], **bins)["desi-dr2"] == pytest.approx(-2 * ln_like, abs=0.02)


def test_hmcode_gets_the_bins_effective_w0_and_wa(example):
    example["likelihood"]["lyman_alpha"]["requires"]["CAMBdata"] = None
    model = get_model(example, stop_at_error=True)
    model.loglikes({"H0": 67, "w1": -0.3, "w2": -1.5, "w3": -2.5})
    dark = model.provider.get_CAMBdata().Params.DarkEnergy
    assert dark.use_tabulated_w
    assert dark.wa < -2  # the table's last two points have no slope
