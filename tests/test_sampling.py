import numpy as np
import pytest
from emcee.autocorr import integrated_time
from scipy.signal import lfilter

import wde_rs as wde
from tests import calibration, independent
from tests.test_reference_values import cases
from wde_rs.engine.fits import best_point
from wde_rs.sampling import convergence
from wde_rs.sampling.trace import Step, Trace
from wde_rs.spec import presets

METHODS = ["emcee", "nuts"]


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_the_same_chain_on_any_threads(method):
    post = wde.Posterior.from_preset("desi-w0wa")
    first = post.sample(method=method, seed=7)
    wde.set_threads(3)
    again, other = post.sample(method=method, seed=7), post.sample(method=method, seed=8)
    wde.set_threads(None)
    assert first.samples.equals(again.samples)
    assert not np.array_equal(first.chain[0], other.chain[0])


def test_a_drawn_seed_is_recorded():
    post = wde.Posterior(wde.LCDM(), ["jla"])
    run = post.sample()
    assert post.sample(seed=run.posterior.settings.sampler.seed).samples.equals(run.samples)


@pytest.mark.parametrize("method", METHODS)
def test_the_asked_ess_is_reached_by_emcees_own_estimate(method):
    run = wde.Posterior.from_preset("desi-w0wa").sample(method=method, ess=10_000)
    steps, walkers, _ = run.chain.shape
    assert min(run.convergence.ess.values()) >= 10_000
    assert steps * walkers / integrated_time(run.chain[..., :-1], tol=0).max() > 9000


@pytest.mark.parametrize("method", METHODS)
def test_the_step_limit_is_an_error_that_keeps_the_samples(method):
    with pytest.raises(wde.NotConvergedError, match="stopped at 40 steps and needs about") as error:
        wde.Posterior.from_preset("desi-bins").sample(method=method, max_steps=40)
    assert not error.value.run.converged
    assert len(error.value.run.summary()) == len(error.value.run.names)


@pytest.mark.parametrize("method", METHODS)
def test_a_best_fit_on_a_bound_gives_the_exact_posterior(method):
    post = wde.Posterior(wde.LCDM(), ["pantheon-plus"], parameters={"omegam": (0.4, 0.9)})
    grid = np.linspace(0.4, 0.5, 20_001)
    weight = np.exp(post(grid[:, None]) - post([0.4]))
    mean = np.average(grid, weights=weight)
    run = post.sample(method=method, seed=1, ess=5000)
    assert post.best_fit().params == {"omegam": 0.4}
    assert run.samples["omegam"].mean() - 0.4 == pytest.approx(mean - 0.4, rel=0.05)
    assert run.summary()["68%"][0].startswith("< 0.40")


@pytest.mark.parametrize("name", sorted({*presets.names()} - cases("posteriors.json").keys()))
def test_the_samplers_agree(name):
    """On the other presets, each is held to outside values."""
    post = wde.Posterior.from_preset(name)
    one, other = (post.sample(method=method).summary() for method in METHODS)
    error = (one["std"] ** 2 / one["ess"] + other["std"] ** 2 / other["ess"]).sqrt()
    # Over some 300 means, 4 standard errors is the 2% tail.
    assert ((one["mean"] - other["mean"]) / error).abs().max() < 4
    assert (one["std"] / other["std"] - 1).abs().max() < 0.15


@pytest.mark.parametrize(
    ("n", "prior"),
    [(100, ("horndeski", "exp")), (29, ("quintessence", "exp")), (29, ("quintessence", "cpz"))],
)
def test_many_bins_converge(n, prior):
    base = wde.Posterior.from_preset("desi-horndeski")
    run = base.replace(
        model=wde.Bins(n=n, z_max=2.5), prior=wde.CorrelationPrior(*prior), parameters={}
    ).sample()
    assert run.convergence.method == "nuts"
    assert run.convergence.rhat < 1.01
    assert run.convergence.divergences < 0.01 * len(run.points)


def test_a_posterior_that_is_zero_everywhere_says_so():
    post = wde.Posterior(wde.LCDM(), ["bbn"], parameters={"H0": (40, 45), "omch2": (0.5, 0.9)})
    with pytest.raises(ValueError, match="room for dark energy"):
        post.sample()


@pytest.mark.parametrize(("method", "runs"), [("emcee", 25), ("nuts", 60)])
def test_ranks_are_uniform(method, runs):
    assert min(calibration.uniformity(calibration.ranks(method, runs)).values()) > 0.002


def test_a_halved_chi2_fails_the_calibration():
    assert min(calibration.uniformity(calibration.ranks("nuts", 60, halved=True)).values()) < 1e-3


@pytest.mark.parametrize(("model", "data"), [(wde.LCDM(), "bbn"), (wde.W0WA(), "chronometers")])
def test_nuts_is_right_against_walls_that_are_not_bounds(model, data):
    runs = [wde.Posterior(model, [data]).sample(method=m, seed=1) for m in METHODS]
    # At the samplers' ESS of 1000 and 3000, 0.15σ is four standard errors.
    assert (
        abs((runs[0].points.mean(0) - runs[1].points.mean(0)) / runs[0].points.std(0)).max() < 0.15
    )
    assert runs[1].convergence.divergences < 20


@pytest.fixture(scope="module")
def tailed():
    """A posterior with a thin tail to low Ω_m, and its σ(Ω_m) and P(w2 > −1) on a grid."""
    post = wde.Posterior(wde.Bins(z_edges=[0.8, 2.5], join="step"), ["union3", "desi-dr2"])
    spans = [(0.01, 0.4, 78), (94, 105, 18), (-1.2, -0.4, 50), (-3, 0, 150)]
    axes = [low + (high - low) * (np.arange(n) + 0.5) / n for low, high, n in spans]
    ln_p = post(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 4))
    weight = np.exp(ln_p - ln_p.max()).reshape([len(axis) for axis in axes])
    sigma = np.sqrt(np.cov(axes[0], aweights=weight.sum(axis=(1, 2, 3)), ddof=0))
    return post, sigma, weight[..., axes[3] > -1].sum() / weight.sum()


@pytest.mark.parametrize("method", METHODS)
def test_a_thin_tail_is_covered_whatever_the_seed(tailed, method):
    post, sigma, chance = tailed
    assert (sigma, chance) == pytest.approx((0.0217, 0.043), rel=0.03)
    for seed in range(1, 6):
        samples = post.sample(method=method, seed=seed).samples
        assert samples["omegam"].std() == pytest.approx(sigma, rel=0.12)
        assert (samples["w2"] > -1).mean() == pytest.approx(chance, abs=0.008)


def test_a_chain_that_has_missed_the_tail_is_not_converged(tailed):
    run = tailed[0].sample(method="nuts", seed=1, ess=20_000)
    rows = run.chain[..., [0, 1, 2, 3, -1]].reshape(-1, 5)
    bulk = rows[rows[:, 0] > 0.28][:20_000].reshape(-1, 4, 5)
    trace = Trace(list(bulk), Step(bulk[-1]), steps=len(bulk))
    post = tailed[0].with_sampler(method="nuts")
    widths = convergence.importance_widths(post, post.core.proposal(best_point(post), 1))
    assert not convergence.assess(post, trace, None)[1].problem
    assert "finds a tail of omega" in convergence.assess(post, trace, widths)[1].problem


@pytest.mark.parametrize("seed", [0, 27])
def test_random_posteriors_match_tempering(seed):
    post = independent.random_analysis(seed)
    expected = independent.tempered_samples(post, 10_000)
    for method in METHODS:
        points = post.sample(method=method, seed=seed).points
        assert abs((points.mean(0) - expected.mean(0)) / expected.std(0)).max() < 0.15
        np.testing.assert_allclose(points.std(0), expected.std(0), rtol=0.15)


def test_autocorrelation_times_are_emcees():
    noise = np.random.default_rng(0).standard_normal((700, 6, 4))
    chain = np.stack(
        [lfilter([1], [1, -r], noise[..., k], axis=0) for k, r in enumerate([0.3, 0.9, 0.999])], -1
    )
    joined = np.concatenate(chain.transpose(1, 0, 2))
    expected = integrated_time(joined, tol=0, has_walkers=False)
    assert convergence._times(np.dstack([chain, np.ones((700, 6))])) == pytest.approx(
        [*expected, 1]
    )
