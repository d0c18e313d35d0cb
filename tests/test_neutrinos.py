"""Σm_ν, N_eff and growth, against CAMB."""

import camb
import numpy as np
import pytest

import wde_rs as wde
from tests.reference import random_bins
from wde_rs.engine import boltzmann

Z = np.array([0.05, 0.3, 0.7, 1.5, 3.0])


def random_cosmology(seed):
    rng = np.random.default_rng(seed)
    model = [wde.LCDM(), wde.W0WA(), random_bins(rng)][seed % 3]
    values = {name: value + rng.uniform(-0.25, 0.2) for name, value in model.lcdm.items()}
    values |= {"H0": rng.uniform(62, 75), "ombh2": rng.uniform(0.02, 0.025)}
    values |= {"omch2": rng.uniform(0.1, 0.14), "omk": rng.uniform(-0.02, 0.02)}
    optional = {"mnu": rng.uniform(0, 1) ** 2, "nnu": rng.uniform(2, 4.5)}
    return model, values | {name: optional[name] for name in optional if rng.random() < 0.7}


@pytest.mark.parametrize("seed", range(15))
def test_the_background_is_cambs(seed):
    model, values = random_cosmology(seed)
    post = wde.Posterior(model, ["desi-dr2", "bbn"])
    *expected, thetastar, rdrag = boltzmann.background((boltzmann.Point(model, values), Z))
    ours = np.r_[post.predict("DM", Z, **values), post.predict("H", Z, **values)]
    np.testing.assert_allclose(ours, expected, rtol=1e-5)
    derived = post.derived(**values)
    assert derived["thetastar"] == pytest.approx(thetastar, rel=1e-5)
    assert derived["rdrag"] == pytest.approx(rdrag, rel=5e-5)  # CAMB's own repeats to 2.5e-5


@pytest.mark.parametrize("seed", range(3))
def test_growth_is_cambs_without_neutrino_mass(seed):
    model, values = random_cosmology(seed)
    values |= {"mnu": 0.0, "omk": 0.0}
    settings = boltzmann.settings_of(boltzmann.Point(model, values))
    settings.set_matter_power([*Z[::-1], 0], kmax=2)
    settings.WantCls = False
    results = camb.get_results(settings)
    sigma8, post = results.get_sigma8()[::-1], wde.Posterior(model, ["desi-dr2", "bbn"])
    # Baryons are still catching up with dark matter, which one fluid leaves out.
    np.testing.assert_allclose(post.predict("D", Z, **values), sigma8[1:] / sigma8[0], rtol=2e-3)
    rate = (results.get_fsigma8()[::-1] / sigma8)[1:]
    np.testing.assert_allclose(post.predict("f", Z, **values), rate, rtol=2e-3)


def test_bao_and_bbn_sample_the_number_of_neutrinos():
    post = wde.Posterior(wde.LCDM(), ["desi-dr2", "bbn"], parameters={"nnu": (2, 4.5)})
    run = post.sample(seed=1)
    # BAO measure H0 r_d, and more radiation shrinks r_d.
    assert np.corrcoef(run.samples["nnu"], run.samples["H0"])[0, 1] > 0.9
    assert run.samples["hrd"].mean() == pytest.approx(101.54, abs=0.15)  # arXiv:2503.14738


@pytest.mark.parametrize(("name", "free"), [("cmb-early", "nnu"), ("cmb-shift", "mnu")])
def test_sets_that_assume_the_default_refuse_another(name, free):
    with pytest.raises(ValueError, match=f"{name}.*{free}"):
        wde.Posterior(wde.LCDM(), ["desi-dr2", name], parameters={free: (2, 4)})
