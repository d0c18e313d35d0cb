"""The method: published values, independent implementations, coverage and bad input."""

import doctest
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from wde_rs import ohd
from wde_rs.ohd.cosmology import MODELS, PLANCK
from wde_rs.spec import models

Z = np.array([0.3, 0.7, 1.0, 1.5])
FIXED = ohd.Cosmology(sigma_omh2=0)


def w0wa(*values):
    return ohd.DarkEnergy.of(models.W0WA(), values)


def half_width(band):
    return (band.hi68 - band.lo68) / 2


@pytest.fixture(scope="module")
def data():
    return ohd.load("ohd-2013")


@pytest.fixture(scope="module")
def binned(data):
    return data.rebin()


def test_goodness_of_the_2013_data(data, binned):
    assert (len(data), len(binned)) == (28, 15)
    assert_allclose([data.goodness().gof, binned.goodness().gof], [0.6237, 0.8886], atol=5e-4)
    assert_allclose(data.goodness().p, stats.chi2.sf(28 * 0.6237, 28), atol=1e-3)


def test_error_model(data, binned):
    for points, expected in ((data, (0.623, 0.05405)), (binned, (1.408, 0.01202))):
        fitted = ohd.Nakagami.fit(points)
        assert_allclose((fitted.m, fitted.omega), expected, rtol=0.005)
    expected = stats.nakagami(1.408, scale=0.2 * 0.01202**0.5)
    assert stats.kstest(ohd.chronometers(2000).relative, expected.cdf).pvalue > 0.01


def test_hubble_rate_of_the_papers_models():
    H = [FIXED.hubble(name, 2.3)[0] for name in MODELS]
    assert_allclose(H, [233.18, 245.18, 233.83], atol=0.02)


def test_fit_to_the_binned_data(binned):
    fit = ohd.reconstruct(binned, FIXED, M=3)
    assert (fit.N, fit.warnings, ohd.reconstruct(binned, FIXED).M) == (10, (), 4)
    assert ohd.reconstruct(binned, rule="paper").M == 2
    assert_allclose(fit.modes.mean_gof("lcdm")[:4], [7.613, 3.615, 0.860, 0.787], atol=0.002)
    assert_allclose(fit.w(Z), [-0.936, -1.102, -1.204, -1.054], atol=0.002)
    mocks = fit.compare("lcdm", Z).mocks
    assert_allclose(half_width(mocks.w), [0.114, 0.278, 0.56, 0.65], rtol=0.12)
    assert_allclose(fit.compare("lcdm", [1.7, 1.8, 1.9]).sigma, -1, atol=0.15)


def test_the_pole_and_the_bias_are_marked(binned):
    fit = ohd.reconstruct(binned, FIXED, M=3)
    bands = fit.bands([0.1, 0.6, 2.25])
    assert bands.biased.tolist() == [True, False, False]
    assert bands.near_pole.tolist() == [False, False, True]
    assert_allclose(bands.p_negative, [0, 0, 0.5], atol=0.02)
    assert bands.ranges(~bands.near_pole) == [(0.1, 0.6)]
    assert fit.compare("lcdm", [0.1]).mocks.w.lo68 > -1
    assert not ohd.reconstruct(binned).bands().biased.any()


@pytest.mark.parametrize(("name", "M"), [("lcdm", 6), ("model1", 6), ("model2", 10)])
def test_forecast_that_knows_the_truth(name, M):
    survey = ohd.chronometers()
    fit = ohd.forecast(survey, name, FIXED, references=[name])
    assert abs(fit.M - M) <= 1
    result = ohd.coverage(survey, name, Z, FIXED, mocks=500, references=[name])
    assert_allclose(result.covered, 0.68, atol=0.06)


def test_survey_errors():
    assert_allclose(ohd.sandage_loeb().absolute, [37.1, 31.4, 27.9, 26.0, 26.4], atol=0.1)
    mixed = (ohd.bao(3200) + ohd.chronometers(5)).expected()
    assert_allclose(mixed.sigma[:3], [3.9, 3.05, 3.5])
    assert_allclose(mixed.sigma[3:] / mixed.H[3:], ohd.chronometers(5).relative)


@pytest.mark.parametrize("truth", ["lcdm", "model1", w0wa(-0.85, -0.55), w0wa(-1.15, 0.5)])
def test_default_bands_cover_smooth_models(truth):
    result = ohd.coverage(ohd.chronometers(), truth, Z, mocks=400)
    assert np.all((result.covered >= 0.60) & (result.covered <= 0.76))
    assert result.warned < 0.05


def test_default_notices_an_oscillating_model():
    result = ohd.coverage(ohd.chronometers(), "model2", Z, mocks=200)
    assert result.covered.min() >= 0.5
    assert result.warned > 0.7


def test_the_papers_rule_does_not_cover():
    result = ohd.coverage(ohd.chronometers(), "lcdm", Z, mocks=100, rule="paper")
    assert result.covered.min() < 0.1
    assert result.warned == 1


def test_n_grows_and_a_small_one_is_reported():
    precise = ohd.chronometers(scale=0.02).mock("model2", seed=1)
    fit = ohd.reconstruct(precise, FIXED)
    assert fit.N > 10
    bands = fit.bands(Z)
    assert np.all(np.abs(bands.w.median - MODELS["model2"].w(Z)) < 3 * half_width(bands.w))
    assert any("N = 6 is too small" in text for text in ohd.reconstruct(precise, N=6).warnings)
    assert any("may not cover" in text for text in ohd.reconstruct(precise, M=4).warnings)


def test_bands_match_refitting_every_realisation():
    data = ohd.load("chronometers")
    cosmology = ohd.Cosmology(omk=0.1, sigma_omh2=0.01)
    fit, z, rng = ohd.reconstruct(data, cosmology, M=4), Z[:2, None], np.random.default_rng(3)
    X = np.vander(data.z / data.z.max(), 10, increasing=True)
    precision = np.linalg.inv(data.covariance)
    eigenvalues, vectors = np.linalg.eigh(X.T @ precision @ X)
    assert_allclose(fit.modes.errors[:4], eigenvalues[:-5:-1] ** -0.5, rtol=1e-8)
    U = X @ vectors[:, -4:]
    y = rng.multivariate_normal(data.H, data.covariance, 200_000).T
    powers = vectors[:, -4:] @ np.linalg.solve(U.T @ precision @ U, U.T @ precision @ y)
    poly, x = np.polynomial.polynomial, z[:, 0] / data.z.max()
    H, slope = poly.polyval(x, powers).T, poly.polyval(x, poly.polyder(powers)).T / data.z.max()
    matter = 1e4 * rng.normal(0.315 * 0.673**2, 0.01, 200_000) * (1 + z) ** 3
    curvature = 0.1 * 67.3**2 * (1 + z) ** 2
    w = (3 * H**2 - 2 * (1 + z) * H * slope - curvature) / (3 * (matter + curvature - H**2))
    bands = fit.bands(z[:, 0], realisations=200_000)
    for band, draws in (
        (bands.H, H),
        (bands.rho, (H**2 - matter - curvature) / 67.3**2 / (1 - 0.315 - 0.1)),
        (bands.w, w),
    ):
        share = (draws < np.array(band)[..., None]).mean(axis=-1)
        assert_allclose(share.T, [stats.norm.cdf([0, -1, 1, -2, 2])] * 2, atol=0.005)


def exponentials(z, z_max, N):
    return np.exp(-np.outer(z / z_max, np.arange(N)) / 2)


@pytest.mark.parametrize("basis", ["polynomial", "rational", "wavelet", exponentials])
@pytest.mark.parametrize("omk", [0, -0.1])
def test_precise_data_give_back_w(basis, omk):
    truth, cosmology = w0wa(-0.9, 0.3), ohd.Cosmology(omk=omk)
    fit = ohd.forecast(ohd.chronometers(scale=0.002), truth, cosmology, basis=basis)
    assert_allclose(fit.w(Z), truth.w(Z), atol=0.003)


def test_a_basis_that_cannot_fit_is_reported():
    def cosines(z, z_max, N):  # all have zero slope today
        return np.cos(np.outer(z / z_max, np.arange(N)))

    fit = ohd.forecast(ohd.chronometers(scale=0.002), basis=cosines, N=18)
    assert any("too small" in text for text in fit.warnings)


@pytest.mark.parametrize(
    ("wild", "unit", "message"),
    [(900, 1, "cannot be fitted"), (0, 1000, "km/s/Mpc"), (0, 0.01, "km/s/Mpc")],
)
def test_data_that_cannot_be_right_are_refused(wild, unit, message):
    data = ohd.load("ohd-2013")
    H = data.H + wild * (np.arange(len(data)) == 10)
    with pytest.raises(ValueError, match=message):
        ohd.reconstruct(ohd.Measurements(data.z, unit * H, unit * data.sigma))


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(ohd) == (0, 3)


def test_a_function_is_integrated_like_the_cores_models():
    z = np.linspace(0, 5, 11)
    bins = ohd.DarkEnergy.of(models.Bins([0.7, 0.4, 0.2], join="tanh"), [-0.8, -1.2, -0.9])
    for model in (w0wa(-0.8, -0.5), bins):
        assert_allclose(PLANCK.hubble(model.w, z), PLANCK.hubble(model, z), rtol=1e-6)
    assert_allclose(PLANCK.hubble(lambda z: -1, z), PLANCK.hubble("lcdm", z))


def test_slope_integrates_to_the_hubble_rate():
    cosmology, z = ohd.Cosmology(omk=0.05), np.linspace(0, 3, 1001)
    rise = integrate.simpson(cosmology.slope("model2", z), x=z)
    assert_allclose(cosmology.H0 + rise, cosmology.hubble("model2", 3), rtol=1e-6)


def test_matter_uncertainty_widens_the_bands_by_default():
    survey = ohd.chronometers(scale=0.02)
    carried, fixed = (ohd.forecast(survey, "lcdm", c).bands([1.0]) for c in (PLANCK, FIXED))
    extra = half_width(carried.rho) ** 2 - half_width(fixed.rho) ** 2
    assert_allclose(np.sqrt(extra), 0.0025 / 0.673**2 * 2**3 / 0.685, rtol=0.02)


def test_derivative_prior_is_penalised_least_squares():
    data = (ohd.chronometers(20) + ohd.sandage_loeb()).mock(seed=2)
    at = np.array([3.0, 4, 5])
    fit = ohd.reconstruct(data, N=5, M=5, prior=ohd.DerivativePrior(at, 0.05))

    def residuals(coefficients):
        H = np.polynomial.Polynomial(coefficients)
        penalty = (H.deriv()(at) / PLANCK.slope("lcdm", at) - 1) / 0.05
        return np.r_[(H(data.z) - data.H) / data.sigma, penalty]

    best = np.polynomial.Polynomial(optimize.least_squares(residuals, np.ones(5)).x)
    assert_allclose(fit.bands(at).H.median, best(at), rtol=1e-6)
    free = ohd.reconstruct(data, N=5, M=5)
    assert np.all(half_width(fit.bands(at).H) < half_width(free.bands(at).H))


def test_a_tight_prior_shows_as_bias():
    data = (ohd.chronometers() + ohd.sandage_loeb()).expected()
    prior = ohd.DerivativePrior([1.0], 0.001)
    assert not ohd.reconstruct(data).bands([1.0]).biased
    assert ohd.reconstruct(data, prior=prior).bands([1.0]).biased


def test_gaussian_process_matches_draws_from_scikit_learn(data):
    process = ohd.gaussian_process(data, FIXED)
    kernel = kernels.ConstantKernel(1e4, (1e2, 1e7)) * kernels.RBF(2)
    plain = GaussianProcessRegressor(kernel, alpha=data.sigma**2).fit(data.z[:, None], data.H)
    assert_allclose(process.length, plain.kernel_.k2.length_scale, rtol=1e-3)
    before, H, after = plain.sample_y([[0.49], [0.5], [0.51]], 100_000, random_state=0)
    w = FIXED.invert(0.5, H, (after - before) / 0.02)[1]
    expected = np.quantile(w, stats.norm.cdf([0, -1, 1]))
    assert_allclose(np.ravel(process.bands([0.5]).w[:3]), expected, atol=0.005)


def test_gaussian_process_uses_the_whole_covariance(data):
    shifted = ohd.Measurements(data.z, data.H, data.covariance + 20**2)
    diagonal = ohd.Measurements(data.z, data.H, shifted.sigma)
    full, wrong = (half_width(ohd.gaussian_process(d).bands([0.5]).H) for d in (shifted, diagonal))
    assert full > 18 > 10 > wrong


def test_order_of_the_points_does_not_matter(data):
    shuffled = data.select(np.random.default_rng(0).permutation(len(data)))
    assert_allclose(ohd.reconstruct(shuffled).w(Z), ohd.reconstruct(data).w(Z))
    assert_allclose(shuffled.rebin().H, data.rebin().H)


def test_rebinning_keeps_correlations():
    pairs = ohd.Measurements([0.1, 0.11, 0.5, 0.51], [70, 72, 90, 94], 2 * np.eye(4) + 3).rebin()
    assert_allclose(pairs.H, [71, 92])
    assert_allclose(pairs.covariance, np.eye(2) + 3)


def test_memory_does_not_grow_with_the_realisations(data):
    fit = ohd.reconstruct(data)
    tracemalloc.start()
    fit.bands(Z, realisations=2_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 8 * 100_000


THREE = ([0.1, 0.5, 1.0], [70, 90, 120])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: ohd.reconstruct(d.select([0, 1])), "too few points"),
        (lambda d: ohd.reconstruct(d.select(d.z > 9)), "0 points"),
        (lambda d: ohd.reconstruct(d, N=28), "below the number of points"),
        (lambda d: ohd.reconstruct(d, N=5, M=6), "M must be between"),
        (lambda d: ohd.reconstruct(d, N=25, M=25), "resolve only"),
        (lambda d: ohd.reconstruct(d, basis="wavelets"), "did you mean 'wavelet'"),
        (lambda d: ohd.reconstruct(d, basis=lambda z, top, N: z), "must have shape"),
        (lambda d: ohd.reconstruct(d, rule="aic"), "unknown rule"),
        (lambda d: ohd.reconstruct(d, prior=ohd.DerivativePrior([3])), "within the data's"),
        (lambda d: ohd.reconstruct(d).bands([2.5]), "within the data's"),
        (lambda d: ohd.reconstruct(d).bands(realisations=10**9), "realisations must be"),
        (lambda d: ohd.Measurements(*THREE, [1, 0, 1]), "errors must be positive"),
        (lambda d: ohd.Measurements(*THREE, [1, np.nan, 1]), "must be finite"),
        (lambda d: ohd.Measurements(*THREE, [1, 1]), "shapes"),
        (lambda d: ohd.Measurements(*THREE, np.ones((3, 3))), "not positive definite"),
        (lambda d: ohd.Measurements(*THREE, np.tri(3)), "not symmetric"),
        (lambda d: ohd.load("desi-dr2"), "does not measure H"),
        (lambda d: ohd.chronometers(10**9), "between 1 and"),
        (lambda d: ohd.bao(-1), "area"),
        (lambda d: ohd.Cosmology(omegam=1.1), "room for dark energy"),
        (lambda d: d.goodness("model3"), "unknown model"),
        (lambda d: d.goodness(lambda z: np.where(z > 1, np.nan, -1)), "not finite at z = 1"),
        (lambda d: w0wa(-1), "w0"),
    ],
)
def test_bad_input(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(data)
