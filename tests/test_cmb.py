"""Planck's likelihood, the emulator, its retraining, and sampling through CAMB."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import wde_rs as wde
from tests.reference import random_bins
from wde_rs.engine import boltzmann, planck
from wde_rs.engine.emulator import INPUTS

POINT = {
    "H0": 67.3,
    "ombh2": 0.0224,
    "omch2": 0.12,
    "tau": 0.055,
    "logA": 3.046,
    "ns": 0.965,
    "A_planck": 1.0,
}


@pytest.fixture(scope="module")
def published(shared):
    """The distributors' test spectrum, as C_ℓ from ℓ = 0."""
    ell, *d_ell = np.loadtxt(shared / "data/cmb/Dl_planck2015fit.dat").T
    return np.pad(np.array(d_ell) * 2 * np.pi / (ell * (ell + 1)), ((0, 0), (2, 0)))


@pytest.mark.parametrize(
    ("name", "ln_like"),
    [("planck2015-tt", -102.344038733 - 2.251757463), ("planck2018", -291.334812354 - 2.621052664)],
)
def test_plik_lite_gives_its_distributors_values(published, name, ln_like):
    assert -planck.likelihood(name).chi2(published, 1) / 2 == pytest.approx(ln_like, abs=1e-6)


@pytest.mark.usefixtures("shared")
def test_the_emulator_matches_camb_on_any_executor():
    run = wde.Posterior.from_preset("desi-planck-bins").sample()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as run.posterior.executor:
        check = run.verify(6)
    assert check.passed
    assert 0 < check.errors["chi2"] < 0.1
    assert abs(check.errors["chi2_mean"]) < 0.1
    assert run.outside == 0


def test_the_emulator_never_extrapolates_silently():
    post = wde.Posterior(wde.LCDM(), ["planck2018"], parameters={"omk": (-0.1, 0.1)})
    points = np.tile([(POINT | {"omk": 0})[name] for name in post.names], (100, 1))
    with np.testing.assert_no_warnings():
        post(points)
    points[57, post.names.index("omk")] = 0.001
    for call in (post, post.gradient, lambda _: post.chi2(**POINT, omk=0.001)):
        with pytest.warns(wde.ExtrapolationWarning):
            call(points)
    assert np.isfinite(post.core.ln_posterior(points)[0]).all()  # its limits are no prior
    with pytest.raises(ValueError, match="run these settings first"):
        post.replace(model=wde.WCDM()).significance(10)


@pytest.fixture
def toy_camb(published, monkeypatch):
    """A quick stand-in for CAMB, with a curvature that the shipped emulator knows nothing of."""
    calls = []
    ell, reference = (
        np.arange(published.shape[1]),
        wde.Posterior(wde.LCDM(), ["cmb-early"], parameters={"omk": (-1, 1)}),
    )

    def spectra(point):
        calls.append(v := {"omk": 0} | point.values)
        if v["ns"] > 0.99:
            return "ns is too high"
        theta = reference.derived(**{name: v[name] for name in reference.names})["thetastar"]
        shifts = [
            theta - 1.041,
            v["omk"] / 5,
            v["ombh2"] - 0.0223,
            v["omch2"] - 0.12,
            v["ns"] - 0.965,
        ]
        waves = np.cos(np.outer(np.arange(1, 6), ell / 90)) * np.c_[[4, 1, 9, 1, 0.3]]
        return published * np.exp(v["logA"] - 2 * v["tau"] - 2.935 + shifts @ waves)

    monkeypatch.setattr(boltzmann, "spectra", spectra)
    return calls


@pytest.mark.filterwarnings("ignore::wde_rs.CambWarning")
def test_a_posterior_beyond_the_emulator_gets_its_own(toy_camb, tmp_path, monkeypatch):
    monkeypatch.setenv("WDE_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadPoolExecutor(1) as executor:
        post = wde.Posterior(
            wde.LCDM(),
            ["desi-dr2", "planck2018"],
            parameters={"omk": (-0.1, 0.1)},
            executor=executor,
        )
        run = post.sample(seed=1, method="nuts", folder=tmp_path / "run")
        assert run.analyses["verify"]["errors"]["chi2"] < 0.1
        assert wde.load(run.folder).posterior.data == run.posterior.data != post.data
        spent = len(toy_camb)
        assert post.sample(seed=1, method="nuts").samples.equals(run.samples)
        assert len(toy_camb) == spent > 300


@pytest.mark.filterwarnings("ignore::wde_rs.CambWarning")
def test_sampling_through_camb_resumes_and_counts_its_failures(toy_camb, tmp_path):
    parameters = {name: value for name, value in POINT.items() if name not in ("logA", "ns")}
    with ThreadPoolExecutor(1) as executor:
        post = wde.Posterior(
            wde.LCDM(), ["planck2018"], parameters=parameters, cmb="camb", executor=executor
        )
        with pytest.raises(wde.NotConvergedError):
            post.sample(seed=1, max_steps=20, folder=tmp_path)
        with pytest.raises(wde.NotConvergedError) as resumed:
            post.sample(seed=1, max_steps=40, folder=tmp_path, resume=True)
        with pytest.warns(wde.CambWarning, match="ns is too high"):
            assert post([3.046, 0.995]) == -np.inf
        with pytest.raises(wde.NotConvergedError) as whole:
            post.sample(seed=1, max_steps=40)
        run = whole.value.run
        assert run.samples["logpost"][0] == post(run.points[0])
    assert np.array_equal(resumed.value.run.chain, run.chain)
    with pytest.raises(ValueError, match="needs gradients"):
        post.sample(method="nuts")


@pytest.mark.parametrize("seed", range(12))
def test_the_emulators_inputs_do_not_depend_on_the_grid(seed):
    rng = np.random.default_rng(seed)
    model = [wde.LCDM(), wde.WCDM(), wde.W0WA()][seed] if seed < 3 else random_bins(rng)
    post = wde.Posterior(model, ["planck2018"])
    point = [*POINT.values(), *rng.uniform(-1.6, -0.4, len(model.names))]
    finer = post.observe([*INPUTS, wde.Observable("DM", 5)], point)[:-1]
    np.testing.assert_allclose(post.observe(INPUTS, point), finer, rtol=1e-6, atol=3e-6)


@pytest.mark.filterwarnings("ignore::wde_rs.CambWarning")
def test_resuming_cannot_clear_a_failed_check(toy_camb, tmp_path, monkeypatch):
    monkeypatch.setenv("WDE_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadPoolExecutor(1) as executor:
        post = wde.Posterior(wde.LCDM(), ["planck2018"], executor=executor)
        run = post.sample(seed=1, method="nuts", folder=tmp_path / "run")
        assert not run.verify().passed  # the shipped emulator knows nothing of the stand-in
        with pytest.raises(ValueError, match="failed its check"):
            wde.load(run.folder).evidence()
        resumed = post.sample(folder=run.folder, resume=True)
    assert resumed.analyses["verify"]["passed"]
    assert resumed.posterior.emulator.root != post.emulator.root


def test_camb_never_replaces_mock_spectra_with_the_real_ones():
    post = wde.Posterior(wde.LCDM(), ["planck2018"])
    mock = post.mock(1, **POINT | {"ns": 0.955})
    assert mock.best_fit().params["ns"] == pytest.approx(0.955, abs=0.012)
    for use_camb in (
        lambda: mock.replace(cmb="camb"),
        lambda: mock.sample(method="nuts").verify(),
        lambda: mock.replace(parameters={"omk": (-0.1, 0.1)}).sample(method="nuts"),
    ):
        with pytest.raises(ValueError, match="mock spectra"):
            use_camb()


def test_no_fit_rests_on_an_extrapolated_emulator():
    curved = wde.Posterior(wde.WCDM(), ["planck2018"], parameters={"omk": (-0.1, 0.1)})
    flat = wde.Posterior(wde.LCDM(), ["planck2018"])
    for call in (
        curved.best_fit,
        curved.replace(cmb="camb").best_fit,
        lambda: curved.profile("w0", [-1]),
        lambda: flat.profile("ns", [0.85]),
        lambda: flat.mock(1, **POINT | {"ns": 0.85}),
    ):
        with pytest.raises(wde.ExtrapolationError, match="beyond what the emulator"):
            call()


def test_hmcode_gets_the_w0wa_that_fits_rough_bins():
    model = wde.Bins(n=30, z_max=2.5, join="step")
    # From the last two points of this table, CAMB would take w0 = 0.9.
    values = dict(zip(model.names, -1 + 1.9 * (-1.0) ** np.arange(30), strict=True))
    dark = boltzmann._settings(boltzmann.Point(model, POINT | values)).DarkEnergy
    assert dark.w + dark.wa / 3 == pytest.approx(-1, abs=0.05)  # w at a = 2/3
    assert np.isfinite(boltzmann.spectra(boltzmann.Point(model, POINT | values))).all()


def test_a_check_fails_on_an_offset_alone(monkeypatch):
    run = wde.Posterior.from_preset("planck2018-lcdm").sample()

    def offset(name, points, *_):
        rows = [[point.values[name] for name in run.posterior.names] for point in points]
        return run.posterior.chi2_terms(rows)[0][:, 0] - 25, []

    monkeypatch.setattr(planck, "exact_chi2", offset)
    check = run.verify(5)
    assert check.errors["chi2"] < 1e-6
    assert not check.passed
