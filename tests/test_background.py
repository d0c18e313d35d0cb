"""Distances and the early universe, over random bins, against quadrature and CAMB."""

import numpy as np
import pytest

import wde_rs as wde
from tests import reference
from wde_rs.engine import boltzmann


def random_point(rng, model, last=0.0):
    n = len(model.names)
    values = np.r_[rng.uniform(-3, 1, n - 1), rng.uniform(-3, last)]
    cosmology = {
        "H0": rng.uniform(60, 90),
        "ombh2": rng.uniform(0.015, 0.03),
        "omch2": rng.uniform(0.05, 0.25),
        "omk": rng.choice([0, rng.uniform(-0.1, 0.1)]),
    }
    return values, cosmology, cosmology | dict(zip(model.names, values, strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_distances_match_an_independent_quadrature(seed):
    rng = np.random.default_rng(seed)
    model = reference.random_bins(rng)
    values, cosmology, point = random_point(rng, model)
    z = np.r_[0.001, rng.uniform(0.01, 2.5, 30), rng.choice([2.5, 8, 1000])]
    post = wde.Posterior(model, ["cmb-early"])
    hubble, distance = reference.background(model, values, z, **cosmology)
    np.testing.assert_allclose(post.predict("H", z, **point), hubble, rtol=1e-5)
    np.testing.assert_allclose(post.predict("DM", z, **point), distance, rtol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_the_early_universe_matches_camb(seed):
    rng = np.random.default_rng(1000 + seed)
    model = reference.random_bins(rng)
    post, z = wde.Posterior(model, ["cmb-early"]), np.array([0.05, 0.4, 1.1, 2.3])
    point = random_point(rng, model)[2]
    while post.predict("sharestar", 0, **point) > 0.01:
        point = random_point(rng, model)[2]
    *low, thetastar, rdrag = boltzmann.background((boltzmann.Point(model, point), z))
    ours = np.r_[post.predict("DM", z, **point), post.predict("H", z, **point)]
    np.testing.assert_allclose(ours, low, rtol=1e-5)
    assert post.derived(**point)["thetastar"] == pytest.approx(thetastar, rel=1e-5)
    # CAMB's own r_d at one point can move by 2.5e-5 with what the process has run before.
    assert post.derived(**point)["rdrag"] == pytest.approx(rdrag, rel=5e-5)


@pytest.mark.parametrize(
    ("point", "tolerance"),
    [
        ({"H0": 70, "ombh2": 0.005, "omch2": 0.001, "w0": -1}, 1e-3),
        ({"H0": 110, "ombh2": 0.1, "omch2": 0.99, "w0": -1}, 1e-3),
        ({"H0": 80, "ombh2": 0.041, "omch2": 0.2, "w0": -1}, 1e-3),
        (reference.PLANCK | {"w0": -0.26}, 1e-5),  # 0.7% dark energy at recombination
        (reference.PLANCK | {"w0": -0.16}, 2e-5),  # 5%
        (reference.PLANCK | {"w0": -0.1}, 1e-4),  # 17%
    ],
)
def test_far_from_planck(point, tolerance):
    derived = wde.Posterior(wde.WCDM(), ["cmb-early"]).derived(**point)
    expected = boltzmann.background((boltzmann.Point(wde.WCDM(), point), np.array([1.0])))[-2:]
    assert derived["thetastar"] == pytest.approx(expected[0], rel=tolerance)
    assert derived["rdrag"] == pytest.approx(expected[1], rel=max(tolerance, 5e-5))


@pytest.fixture(scope="module", params=["pantheon-plus", "pantheon", "des-dovekie"])
def survey(request, shared):
    """A set's name, redshifts, magnitudes and inverse covariance, read with NumPy alone."""
    folder = shared / "data/sn" / request.param.replace("-", "_")
    if request.param == "pantheon-plus":
        z, helio, mu = np.loadtxt(folder / "Pantheon+SH0ES.dat", skiprows=1, usecols=(2, 6, 8)).T
        full = np.loadtxt(folder / "Pantheon+SH0ES_STAT+SYS.cov.gz")[1:].reshape(len(z), -1)
        kept = z > 0.01
        z, helio, mu, weight = (
            z[kept],
            helio[kept],
            mu[kept],
            np.linalg.inv(full[np.ix_(kept, kept)]),
        )
    elif request.param == "pantheon":
        z, helio, mu, error = np.loadtxt(
            folder / "lcparam_full_long_zhel.txt", usecols=(1, 2, 4, 5)
        ).T
        weight = np.linalg.inv(
            np.load(folder / "sys_full_long_float32.npy").reshape(len(z), -1) + np.diag(error**2)
        )
    else:
        z, helio, mu = np.loadtxt(
            folder / "DES-Dovekie_HD_cobaya.csv", delimiter=",", skiprows=1, usecols=(2, 3, 4)
        ).T
        weight = np.zeros((len(z), len(z)))
        weight[np.triu_indices(len(z))] = np.load(folder / "STAT+SYS.npz")["cov"]
        weight += np.triu(weight, 1).T
    return request.param, z, mu - 5 * np.log10(1 + helio), weight


@pytest.mark.parametrize("seed", range(16))
def test_compressed_supernovae_match_the_full_matrix(survey, seed):
    name, z, mu, weight = survey
    rng = np.random.default_rng(2000 + seed)
    model = reference.random_bins(rng)
    fixed = {"H0": 67.5, "ombh2": 0.0223}
    post = wde.Posterior(model, [name], parameters=fixed | {"omk": (-0.1, 0.1)})
    # Near the posterior: scattered bins, pulled in until χ² is within 30 of the best fit's.
    best, (low, high) = np.array(list(post.best_fit().params.values())), post.bounds
    point = rng.uniform(low, high)
    point[0] = best[0]
    while not post(point) > post(best) - 15:
        point = best + 0.9 * (point - best)
    values = dict(zip(post.names, point, strict=True))
    distance = reference.background(model, point[2:], z, omch2=point[0], omk=point[1], **fixed)[1]
    residual = mu - 5 * np.log10(distance)
    residual -= weight.sum(axis=0) @ residual / weight.sum()
    assert post.chi2(**values)[name] == pytest.approx(residual @ weight @ residual, abs=0.02)
