import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import wde_rs as wde
from wde_rs._util import workers


@pytest.mark.parametrize(
    "name", ["desi-w0wa", "desi-bins", "quintessence-tanh-cpz", "horndeski-gp"]
)
@pytest.mark.filterwarnings("ignore::wde_rs.ExtrapolationWarning")
def test_scipy_cannot_improve_the_best_fit(name):
    post = wde.Posterior.from_preset(name)
    fit = post.best_fit()
    best = np.array(list(fit.params.values()))
    polished = optimize.minimize(
        lambda x: -2 * post(x), best, method="Nelder-Mead", bounds=post.bounds.T
    )
    assert fit.total == pytest.approx(-2 * post(best))
    assert fit.total < polished.fun + 1e-3


def test_a_profile_matches_refitting_with_the_parameter_fixed():
    post, values = wde.Posterior.from_preset("desi-w0wa"), [0.0, -1.2, -0.5]
    profile = post.profile("wa", values)
    fixed = [post.replace(parameters={"wa": value}).best_fit().total for value in values]
    assert profile["wa"].to_list() == values
    np.testing.assert_allclose(
        profile["delta_chi2"], np.array(fixed) - post.best_fit().total, atol=1e-3
    )


def test_mocks_agree_with_wilks_where_he_holds():
    result = wde.Posterior.from_preset("desi-w0wa").significance()
    assert result.wilks_sigma == pytest.approx(2.3, abs=0.05)
    assert result.sigma == pytest.approx(result.wilks_sigma, abs=0.15)
    assert 0.01 < result.sigma_error < 0.05


def test_a_bound_halves_the_p_value():
    """Chernoff 1954: with ΛCDM on the bound, half of the mocks fit no better."""
    post = wde.Posterior(wde.WCDM(), ["pantheon-plus", "desi-dr2"], parameters={"w": (-1, 0)})
    result = post.significance(mocks=20_000)
    assert result.wilks_sigma is None
    assert result.p == pytest.approx(
        stats.chi2.sf(-result.delta_chi2, 1) / 2, abs=4 * result.p_error
    )


def test_no_exceeding_mock_gives_a_bound():
    result = wde.Posterior(wde.W0WA(), ["union3", "desi-dr2", "cmb-early"]).significance(mocks=30)
    assert result.bound
    assert "p < 0.095" in str(result)


def test_mocks_do_not_depend_on_who_fits_them():
    post = wde.Posterior(wde.Bins([0.7, 0.4]), ["jla", "eboss-dr16"])
    serial = post.significance(mocks=1200, seed=3)
    post.executor = workers.processes(2)
    assert post.significance(mocks=1200, seed=3) == serial


def test_mock_tables_scatter_as_their_likelihood():
    post = wde.Posterior(wde.LCDM(), ["sdss-mgs"], parameters={"omegam": 0.3})
    hrd = np.linspace(50, 200, 1501)
    ranks = []
    for seed in range(300):
        weight = np.exp(post.mock(seed, hrd=100.0)(hrd[:, None])) / hrd**2  # flat in D_V/r_d
        ranks.append(weight[hrd < 100].sum() / weight.sum())
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


@pytest.mark.parametrize("parameters", [{"w0": (-0.8, 0)}, {"w0": -0.8}])
def test_a_model_that_excludes_lcdm_has_a_significance_but_not_wilks(parameters):
    found = wde.Posterior(wde.WCDM(), ["desi-dr2"], parameters=parameters).significance(10)
    assert found.delta_chi2 > 0
    assert found.wilks_sigma is None


@pytest.mark.parametrize(("model", "parameters"), [(wde.LCDM(), {}), (wde.WCDM(), {"w0": -1})])
def test_lcdm_has_no_significance_against_itself(model, parameters):
    with pytest.raises(ValueError, match="no free dark-energy"):
        wde.Posterior(model, ["jla"], parameters=parameters).significance(10)


def on_a_grid(spans, count):
    axes = [low + (high - low) * (np.arange(count) + 0.5) / count for low, high in spans]
    cell = np.prod([(high - low) / count for low, high in spans])
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(spans)), np.log(cell)


def test_evidence_of_lcdm_matches_quadrature():
    post = wde.Posterior(wde.LCDM(), ["pantheon-plus", "desi-dr2", "cmb-early"])
    points, ln_cell = on_a_grid([(66, 70.5), (0.0216, 0.0231), (0.113, 0.122)], 100)
    expected = special.logsumexp(post(points)) + ln_cell - np.log(np.ptp(post.bounds, axis=0)).sum()
    evidence = post.sample(seed=1).evidence()
    assert evidence.ln_z == pytest.approx(expected, abs=0.05)
    assert evidence.ln_bayes == 0


def test_evidence_with_a_correlation_prior_matches_quadrature():
    parameters = {"H0": {"mean": 70, "sigma": 2}}
    post = wde.Posterior(
        wde.Bins([0.7, 0.3]), ["jla"], wde.CorrelationPrior("horndeski"), parameters
    )
    points, _ = on_a_grid(post.bounds.T[[0, 2, 3]], 100)
    points = np.insert(points, 1, 70, axis=1)  # the supernovae do not see H0
    ln_prior = -post.chi2_terms(points)[0][:, -1] / 2
    expected = special.logsumexp(post(points)) - special.logsumexp(ln_prior)
    assert post.sample(seed=1).evidence().ln_z == pytest.approx(expected, abs=0.05)


def test_the_bayes_factor_matches_savage_dickey():
    run = wde.Posterior(wde.W0WA(), ["jla", "eboss-dr16", "cmb-early"]).sample(seed=1, ess=20_000)
    density = stats.gaussian_kde(run.samples["w0", "wa"].to_numpy().T, 0.15)([-1, 0])[0]
    area = integrate.quad(lambda w0: min(2, -w0) + 3, -3, 1)[0]
    evidence = run.evidence()
    assert evidence.ln_bayes == pytest.approx(-np.log(density * area), abs=0.3)
    assert evidence.ln_bayes_error < 0.05


def test_modes_tell_data_from_prior():
    """Supernovae that end at z = 1.3 measure the first bin, and say nothing of one beyond z = 2."""
    post = wde.Posterior(wde.Bins(z_edges=[2, 4], join="step"), ["jla"], parameters={"omegam": 0.3})
    modes = post.sample(seed=1).modes
    assert modes.constrained == 1
    assert modes.effective == pytest.approx(1, abs=0.1)
    assert modes.prior_dominates == [(pytest.approx(2, abs=0.03), modes.z[-1])]
    assert modes.shapes[0][0] > 0.5 > abs(modes.shapes[0][-1])


def test_the_crossing_of_w0wa_is_where_algebra_puts_it():
    run = wde.Posterior(wde.W0WA(), ["union3", "desi-dr2", "cmb-early"]).sample(seed=1, ess=4000)
    w0, wa = run.samples["w0", "wa"].to_numpy().T
    z = 1 / (1 + (1 + w0) / wa) - 1
    z = z[(z > 0) & (z < 2.33)]
    assert run.modes.crossing == pytest.approx(len(z) / len(w0), abs=2e-3)
    np.testing.assert_allclose(run.modes.crossing_z, np.quantile(z, [0.16, 0.5, 0.84]), atol=5e-3)


def crossings(model, truth, count):
    source = wde.Posterior.from_preset("desi-w0wa")
    truth |= {"H0": 66.5, "ombh2": 0.0223, "omch2": 0.119}
    mocks = (source.mock(seed, **truth).replace(model=model) for seed in range(count))
    return [
        mock.replace(parameters={"w3": (-3, -0.3)}).sample(method="nuts", ess=300).modes.crossing_z
        for mock in mocks
    ]


def test_a_crossing_is_reported_only_where_there_is_one_and_its_error_holds():
    model = wde.Bins(n=3, z_max=2.5)
    assert sum(map(bool, crossings(model, {"w0": -1, "wa": 0}, 20))) <= 2
    found = np.array([*filter(None, crossings(model, {"w0": -0.6, "wa": -1.5}, 20))])
    truth = 1 / (1 - 0.4 / 1.5) - 1
    assert len(found) > 12
    assert np.mean((found[:, 0] < truth) & (truth < found[:, 2])) > 0.6


def test_a_smooth_prior_dominates_beyond_the_data():
    post = wde.Posterior.from_preset("desi-horndeski").replace(data=["des-dovekie"])
    spans = post.replace(parameters={"omegam": 0.3}).sample().modes.prior_dominates
    assert 0.4 < spans[-1][0] < 1.15  # the supernovae end at z = 1.15
    assert spans[-1][1] > 2


def test_the_bayes_factor_of_a_fixed_w_is_its_ratio_of_evidences():
    post = wde.Posterior(wde.WCDM(), ["jla"], parameters={"w0": -0.6})
    grid, _ = on_a_grid(post.bounds.T, 2000)
    lcdm = wde.Posterior(wde.LCDM(), ["jla"])
    expected = special.logsumexp(post(grid)) - special.logsumexp(lcdm(grid))
    assert post.sample(seed=1).evidence().ln_bayes == pytest.approx(expected, abs=0.02)


def test_dropping_goes_by_name_and_not_by_kind():
    own = {"z": [0.1], "value": [3.0], "error": [0.2], "quantity": ["DV/rd"]}
    post = wde.Posterior(wde.LCDM(), ["desi-dr2", {"kind": "bao", "table": own}, "jla"])
    run = wde.compare(post.with_sampler(method="nuts", seed=1), drop=True).runs["without bao"]
    assert [dataset.name for dataset in run.posterior.data] == ["desi-dr2", "jla"]
