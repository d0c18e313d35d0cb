import numpy as np
import pytest

import wde_rs as wde
from tests.reference import PAPER_EDGES

HORNDESKI_EDGES = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]


def prior_chi2(model, prior, w):
    post = wde.Posterior(model, ["jla"], prior)
    return post.chi2(omegam=0.3, **dict(zip(model.names, w, strict=True)))["prior"]


@pytest.mark.parametrize(
    ("theory", "shape", "edges", "variance", "correlation"),
    [
        (
            "quintessence",
            "exp",
            PAPER_EDGES,
            (0.03, 0.3, 6.5),
            lambda d: np.exp(-((d / 0.7) ** 1.8)),
        ),
        ("quintessence", "cpz", PAPER_EDGES, (0.03, 0.3, 6.5), lambda d: 1 / (1 + (d / 0.6) ** 2)),
        (
            "horndeski",
            "exp",
            HORNDESKI_EDGES,
            (0.05, 0.8, 2),
            lambda d: np.exp(-((d / 0.3) ** 1.2)),
        ),
        ("horndeski", "cpz", HORNDESKI_EDGES, (0.05, 0.8, 2), lambda d: 1 / (1 + (d / 0.2) ** 2)),
        (
            "brans-dicke",
            "exp",
            HORNDESKI_EDGES,
            (0.05, 0.8, 1.8),
            lambda d: np.exp(-((d / 0.3) ** 1.3)),
        ),
    ],
)
def test_the_papers_grids_give_its_equations(theory, shape, edges, variance, correlation):
    centres = (np.r_[1, edges[:-1]] + edges) / 2
    x = centres - 1 if theory == "quintessence" else np.log(centres)
    sigma = np.sqrt(variance[0] + variance[1] * np.exp(variance[2] * x))
    covariance = np.outer(sigma, sigma) * correlation(abs(x[:, None] - x))
    w = np.random.default_rng(0).uniform(-1, 0, 6)
    floating = np.r_[(w[0] + w[1]) / 2, (w[:-2] + w[1:-1] + w[2:]) / 3, (w[4] + 2 * w[5]) / 3]
    for mean, options in ((floating, {}), (-0.9, {"mean": -0.9})):
        ours = prior_chi2(wde.Bins(edges), wde.CorrelationPrior(theory, shape, **options), w)
        assert ours == pytest.approx((w - mean) @ np.linalg.solve(covariance, w - mean), rel=1e-8)


@pytest.mark.parametrize("theory", ["quintessence", "horndeski"])
@pytest.mark.parametrize("n", [2, 29, 100])
def test_constant_w_is_free_and_nothing_else(theory, n):
    model, prior = wde.Bins(n=n, z_max=2.5), wde.CorrelationPrior(theory, "cpz")
    assert prior_chi2(model, prior, np.full(n, -0.7)) < 1e-10
    assert 1e-3 < prior_chi2(model, prior, np.linspace(-1, -0.5, n)) < np.inf


def test_own_coefficients_replace_the_theorys():
    model, w = wde.Bins(HORNDESKI_EDGES), np.linspace(-2, -0.5, 6)
    own = wde.CorrelationPrior("horndeski", gamma=1.8, power=1.3)
    assert prior_chi2(model, own, w) == prior_chi2(model, wde.CorrelationPrior("brans-dicke"), w)
