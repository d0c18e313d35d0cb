"""Values computed outside the project, and published ones."""

import json
from pathlib import Path

import numpy as np
import pytest

import wde_rs as wde
from wde_rs.spec.settings import checked


def cases(name):
    return json.loads((Path(__file__).parent / "checks" / name).read_text())


def posterior(case, name, **options):
    model = checked({"data": [], "model": case["model"]}).model
    return wde.Posterior(model, [name], parameters={"ombh2": (0.005, 0.1)}, **options)


def test_chi2_and_background():
    for case in cases("cobaya.json") + cases("camb.json"):
        for name, expected in case["chi2"].items():
            post, point = posterior(case, name), case["params"]
            chi2 = post.chi2(**point)[name]
            if name == "cmb-early":
                assert chi2**0.5 == pytest.approx(expected**0.5, abs=0.05)
            else:
                tolerance = {"sn": 0.02, "bao": 0.02 + 0.002 * expected, "spectra": 0.3}
                assert chi2 == pytest.approx(expected, abs=tolerance[post.data[0].kind]), name
        for name, expected in case.get("derived", {}).items():
            assert post.derived(**point)[name] == pytest.approx(
                expected, rel=2e-5 if name == "rdrag" else 1e-5
            )
        if "z" in case:
            np.testing.assert_allclose(
                post.predict("DM", case["z"], **point), case["D_M"], rtol=1e-5
            )
            np.testing.assert_allclose(post.predict("H", case["z"], **point), case["H"], rtol=1e-5)


@pytest.mark.parametrize("index", [1, 2, 3, 4])
def test_planck_through_camb(index):
    case = cases("camb.json")[index]
    ((name, expected),) = case["chi2"].items()
    chi2 = posterior(case, name, cmb="camb").chi2(**case["params"])[name]
    assert chi2 == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("method", ["emcee", "nuts"])
def test_posteriors(method):
    for preset, expected in cases("posteriors.json").items():
        samples = wde.Posterior.from_preset(preset).sample(method=method, ess=4000).samples
        for name, truth in expected.items():
            ours, where = samples[name], f"{preset}: {name}"
            assert abs(ours.mean() - truth["mean"]) < 0.15 * truth["std"], where
            assert abs(ours.quantile(0.68) - truth["upper"]) < 0.15 * truth["std"], where
            assert ours.std() == pytest.approx(truth["std"], rel=0.1), where


@pytest.mark.parametrize(
    ("model", "data", "statistic", "published"),
    [
        # arXiv:1807.06209
        (
            wde.LCDM(),
            ["planck2018"],
            np.mean,
            {"H0": (67.27, 0.6), "ombh2": (0.02236, 0.00015), "omch2": (0.1202, 0.0014)},
        ),
        # arXiv:2503.14738
        (wde.LCDM(), ["desi-dr2"], np.mean, {"omegam": (0.2975, 0.0086), "hrd": (101.54, 0.73)}),
        (wde.LCDM(), ["desi-dr2", "bbn"], np.mean, {"H0": (68.51, 0.58)}),
        (
            wde.W0WA(),
            ["desi-dr2", "cmb-early"],
            np.mean,
            {"w0": (-0.43, 0.22), "wa": (-1.72, 0.64)},
        ),
        # arXiv:2511.07517
        (
            wde.W0WA(),
            ["desi-dr2", "des-dovekie"],
            np.median,
            {"w0": (-0.843, 0.07), "wa": (-0.53, 0.44)},
        ),
    ],
)
def test_published_parameters(model, data, statistic, published):
    samples = wde.Posterior(model, data).sample(seed=1, ess=8000).samples
    for name, (value, sigma) in published.items():
        assert statistic(samples[name].to_numpy()) == pytest.approx(value, abs=0.15 * sigma), name


@pytest.mark.parametrize(
    ("others", "published"),
    [([], -4.7), (["pantheon-plus"], -4.9), (["union3"], -10.1), (["cmb-early"], -8.0)],
)
def test_published_delta_chi2(others, published):
    free, lcdm = (wde.Posterior(model, ["desi-dr2", *others]) for model in (wde.W0WA(), wde.LCDM()))
    assert free.best_fit().total - lcdm.best_fit().total == pytest.approx(published, abs=0.15)
    assert free.significance(mocks=1).delta_chi2 == pytest.approx(published, abs=0.15)
