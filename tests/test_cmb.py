"""The CMB's spectra within a posterior: from the emulator, folded into the core, and from CAMB."""

import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wde_rs as wde
from tests.reference import random_bins
from wde_rs import _core
from wde_rs.engine import backends, boltzmann, emulator, predictions
from wde_rs.spec.multipoles import NODES, PLACES
from wde_rs.spec.settings import checked

FOLDER = Path(__file__).parent / "checks"
CHECKS = json.loads((FOLDER / "cmb.json").read_text())
BUNDLES = list(CHECKS[0]["bundles"])
RANGES = {"mnu": (0, 5), "nnu": (2, 4.5), "omk": (-0.1, 0.1)}
POINT = {"H0": 67.3, "ombh2": 0.0224, "omch2": 0.12, "tau": 0.055, "logA": 3.046, "ns": 0.965}
POINT["A_planck"] = 1.0


def at_check(check, data, **options):
    model = checked({"data": [], "model": check["model"]}).model
    free = {name: RANGES[name] for name in RANGES.keys() & check["params"].keys()}
    post = wde.Posterior(model, data, parameters=free, **options)
    return post, {name: check["params"][name] for name in post.names}


def random_posterior(rng):
    model = [wde.LCDM(), wde.W0WA(), wde.Bins(z_edges=[0.3, 0.8, 2.5])][rng.integers(3)]
    free = {name: RANGES[name] for name in rng.choice(list(RANGES), rng.integers(2))}
    data = ["union3", "desi-dr2", str(rng.choice([*BUNDLES, "planck2018"]))]
    return wde.Posterior(model, data, parameters=free)


def near_the_best(post, rng, count):
    """Points about as far from the best fit as samples are."""
    best = np.array([*post.best_fit().params.values()])
    curvature = post.core.curvature(best).reshape(len(best), -1)
    widths = np.ptp(post.bounds, axis=0)
    root = np.linalg.cholesky(
        np.linalg.inv(curvature * np.outer(widths, widths) + 12 * np.eye(len(best)))
    )
    points = best + widths * (rng.standard_normal((count, len(best))) @ root.T)
    return points.clip(*(post.bounds + np.outer([1e-4, -1e-4], widths)))


@pytest.mark.parametrize("check", CHECKS)
def test_camb_gives_each_sets_outside_chi2(check):
    post, values = at_check(check, ["cmb-spa"], cmb="camb")
    spectra = predictions.spectra(*post.at(values))
    assert spectra.sigma8 == pytest.approx(check["derived"]["sigma8"], rel=1e-3)
    for name, expected in check["cmb"].items():
        dataset = wde.data.load([name, *["spt3g-d1"] * name.startswith("lensing")])[0]
        chi2 = backends.spectra_chi2(dataset, spectra.nodes, check["params"])
        assert chi2 == pytest.approx(expected, abs=0.05), name


@pytest.mark.parametrize("check", CHECKS)
def test_the_emulator_gives_the_outside_values(check):
    for name, expected in check["bundles"].items():
        post, values = at_check(check, [name])
        # An error of 0.03σ moves χ² by more where the fit is poor.
        misfit = max(expected - min(other["bundles"][name] for other in CHECKS), 10)
        allowed = (0.25 if "omk" in values else 0.1) * np.sqrt(misfit)
        assert sum(post.chi2(**values).values()) == pytest.approx(expected, abs=allowed), name
    derived, tolerances = post.derived(**values), {"rdrag": 3e-5, "sigma8": 1e-3}
    for name, expected in check["derived"].items():
        assert derived[name] == pytest.approx(expected, rel=tolerances.get(name, 1e-5)), name
    assert derived["S8"] == pytest.approx(derived["sigma8"] * (derived["omegam"] / 0.3) ** 0.5)


@pytest.mark.parametrize(
    ("data", "hubble"),
    [(["cmb-p-act"], 67.61), (["cmb-spa"], 67.19), (["cmb-spa", "desi-dr2"], 68.11)],
)
def test_best_fits_are_cambs(data, hubble):
    assert wde.Posterior(wde.LCDM(), data).best_fit().params["H0"] == pytest.approx(
        hubble, abs=0.05
    )


@pytest.mark.parametrize(
    ("others", "expected"), [([], -10.84), (["pantheon-plus"], -9.85), (["des-dovekie"], -13.24)]
)
def test_delta_chi2_is_cambs(others, expected):
    post = wde.Posterior(wde.W0WA(), [*others, "desi-dr2", "cmb-planck-lensing"])
    assert post.significance(mocks=1).delta_chi2 == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("seed", range(8))
def test_folding_keeps_the_chi2_of_the_whole_spectra_and_has_a_gradient(seed):
    rng = np.random.default_rng(seed)
    post = random_posterior(rng)
    camb, widths = post.camb(), np.ptp(post.bounds, axis=0)
    for point in near_the_best(post, rng, 3):
        nodes, values = (
            predictions.emulated(post, point).nodes,
            post.camb_points(point[None])[0].values,
        )
        whole = sum(backends.spectra_chi2(each, nodes, values) for each in camb.sets)
        whole -= 2 * camb.core.ln_posterior(point)[0][0]
        assert -2 * post(point) == pytest.approx(whole, abs=0.06)
        steps = np.diag(1e-6 * widths)
        slopes = (post(point + steps) - post(point - steps)) / 2e-6
        np.testing.assert_allclose(post.gradient(point) * widths, slopes, rtol=2e-4, atol=0.02)
    assert pickle.loads(pickle.dumps(post))(point) == post(point)


def test_the_emulator_matches_camb_on_any_executor():
    run = wde.Posterior.from_preset("desi-cmb-bins").sample()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as run.posterior.executor:
        check = run.verify(6)
    assert check.passed
    assert 0 < check.errors["chi2"] < 0.1
    assert abs(check.errors["chi2_mean"]) < 0.1
    assert run.outside < 1e-3


def test_spectra_are_cambs_at_every_ell():
    post, values = at_check(CHECKS[1], ["cmb-spa"])
    spectra, camb = post.spectra(**values), np.load(FOLDER / "cmb_nodes.npy")[1]
    assert spectra["ell"].to_list() == list(range(2, 6401))
    for name in ("TT", "EE", "PP"):
        inner = (NODES[name] >= 30) & (NODES[name] <= 3000)
        ours = spectra[name].to_numpy()[NODES[name][inner] - 2]
        np.testing.assert_allclose(ours, camb[PLACES[name]][inner], rtol=4e-3)


def test_the_emulator_never_extrapolates_silently():
    post = wde.Posterior(wde.LCDM(), ["planck2018"])
    points = np.tile([POINT[name] for name in post.names], (100, 1))
    with np.testing.assert_no_warnings():
        post(points)
    points[57, post.names.index("ns")] = 0.85
    for call in (post, post.gradient, lambda _: post.chi2(**POINT | {"ns": 0.85})):
        with pytest.warns(wde.ExtrapolationWarning):
            call(points)
    assert np.isfinite(post.core.ln_posterior(points)[0]).all()  # its limits are no prior


def test_no_result_rests_on_an_extrapolated_emulator():
    post = wde.Posterior(wde.LCDM(), ["planck2018"])
    tilted = post.replace(parameters={"ns": 0.85})
    for call in (
        tilted.best_fit,
        tilted.replace(cmb="camb").best_fit,
        lambda: post.profile("ns", [0.85]),
        lambda: post.mock(1, **POINT | {"ns": 0.85}),
        lambda: post.spectra(**POINT | {"ns": 0.85}),
    ):
        with pytest.raises(wde.ExtrapolationError, match=r'beyond .* cmb = "camb"'):
            call()
    with pytest.raises((wde.ExtrapolationError, wde.NotConvergedError), match='cmb = "camb"'):
        tilted.sample()


def test_mock_bundles_scatter_as_the_posterior_is_wide():
    post = wde.Posterior(wde.LCDM(), ["cmb-planck-lensing"])
    truth, samples = post.best_fit().params, post.sample(seed=1).samples
    fits = [post.mock(seed, **truth).best_fit().params for seed in range(40)]
    for name in ("omch2", "ns", "tau"):
        pulls = (np.array([fit[name] for fit in fits]) - truth[name]) / samples[name].std()
        # Both are 3σ of what 40 draws allow.
        assert abs(pulls.mean()) < 0.5, name
        assert pulls.std() == pytest.approx(1, abs=0.35), name


@pytest.fixture
def toy_camb(monkeypatch):
    """A quick stand-in for CAMB: the emulator's spectra, 1% too high, and none for a high n_s."""
    post = wde.Posterior(wde.LCDM(), ["planck2018"])
    polynomial = emulator.shipped("spectra", frozenset())

    def spectra(point):
        if point.values["ns"] > 0.99:
            return "ns is too high"
        inputs = post.observe(polynomial.emulator.inputs, [[point.values[n] for n in post.names]])
        return boltzmann.Spectra(1.01 * polynomial.outputs(inputs)[0], 0.8)

    monkeypatch.setattr(boltzmann, "spectra", spectra)
    with ThreadPoolExecutor(1) as executor:
        yield executor


@pytest.mark.filterwarnings("ignore::wde_rs.CambWarning")
def test_sampling_through_camb_resumes_and_counts_its_failures(toy_camb, tmp_path):
    parameters = {name: value for name, value in POINT.items() if name not in ("logA", "ns")}
    post = wde.Posterior(wde.LCDM(), ["planck2018"], None, parameters, "camb", executor=toy_camb)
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


def test_resuming_cannot_clear_a_failed_check(toy_camb, tmp_path):
    post = wde.Posterior(wde.LCDM(), ["planck2018"], executor=toy_camb)
    run = post.sample(seed=1, method="nuts", folder=tmp_path / "run")
    assert not run.verify().passed
    with pytest.raises(ValueError, match="failed its check"):
        wde.load(run.folder).evidence()
    with pytest.raises(wde.NotConvergedError, match="failed its check"):
        post.sample(folder=run.folder, resume=True)


def test_a_check_fails_on_an_offset_alone(monkeypatch):
    run = wde.Posterior.from_preset("planck2018-lcdm").sample()

    def offset(camb, points, *_):
        ln_p = run.posterior(points) - camb.core.ln_posterior(points)[0]
        return -2 * ln_p[:, None] - 25, []

    monkeypatch.setattr(backends.Camb, "spectra_chi2", offset)
    check = run.verify(5)
    assert check.errors["chi2"] < 1e-6
    assert not check.passed


def test_camb_fits_a_mocks_own_spectra():
    mock = wde.Posterior(wde.LCDM(), ["planck2018"]).mock(1, **POINT | {"ns": 0.955})
    best = mock.best_fit()
    assert best.params["ns"] == pytest.approx(0.955, abs=0.012)
    assert mock.replace(cmb="camb").chi2(**best.params) == pytest.approx(best.chi2, abs=0.15)


@pytest.mark.parametrize("seed", range(12))
def test_the_emulators_inputs_do_not_depend_on_the_grid(seed):
    rng = np.random.default_rng(seed)
    model = [wde.LCDM(), wde.WCDM(), wde.W0WA()][seed] if seed < 3 else random_bins(rng)
    post, polynomial = (
        wde.Posterior(model, ["planck2018"]),
        emulator.shipped("spectra", frozenset()),
    )
    inputs = polynomial.emulator.inputs
    point = [[*POINT.values(), *rng.uniform(-1.3, -0.7, len(model.names))]]
    finer = post.observe([*inputs, wde.Observable("DM", 5), wde.Observable("H", 0.4)], point)
    variables = polynomial.variables(post.observe(inputs, point))
    # The variables are in units of their spread over all the posteriors.
    np.testing.assert_allclose(variables, polynomial.variables(finer[:, :-2]), atol=0.01)


def test_hmcode_gets_the_w0wa_that_fits_rough_bins():
    model = wde.Bins(n=30, z_max=2.5, join="step")
    # From the last two points of this table, CAMB would take w0 = 0.9.
    values = dict(zip(model.names, -1 + 1.9 * (-1.0) ** np.arange(30), strict=True))
    dark = boltzmann.settings_of(boltzmann.Point(model, POINT | values)).DarkEnergy
    assert dark.w + dark.wa / 3 == pytest.approx(-1, abs=0.05)  # w at a = 2/3
    assert np.isfinite(boltzmann.spectra(boltzmann.Point(model, POINT | values)).nodes).all()


def test_an_export_with_spectra_gives_the_same_value(tmp_path):
    post = wde.Posterior.from_preset("desi-cmb-mnu")
    post.export(tmp_path / "posterior.json")
    core = _core.Posterior((tmp_path / "posterior.json").read_bytes())
    assert core.ln_posterior(post.guess)[0][0] == post(post.guess)
