import numpy as np
import pytest

import wde_rs as wde
from tests.reference import PAPER_EDGES, random_bins, w_of_a

A = np.linspace(0.005, 1, 4001)


def gain(model):
    n = len(model.names)
    return abs(model.w(1 / A - 1, np.eye(n) - 1) + 1).sum(axis=0).max()


@pytest.mark.parametrize("seed", range(40))
def test_curves_match_their_formulae_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    model = random_bins(rng)
    values, a = rng.uniform(-3, 1, len(model.names)), rng.uniform(0.001, 1, 300)
    np.testing.assert_allclose(model.w(1 / a - 1, values), w_of_a(model, values, a), atol=1e-6)
    if model.join == "gp":
        assert gain(model) < 3.02


def test_w0wa_has_its_closed_form():
    z = np.array([0, 0.5, 3, 1100])
    w0, wa, a = -0.8, -0.7, 1 / (1 + z)
    np.testing.assert_allclose(wde.W0WA().w(z, [w0, wa]), w0 + wa * (1 - a))
    rho = a ** (-3 * (1 + w0 + wa)) * np.exp(-3 * wa * (1 - a))
    np.testing.assert_allclose(wde.W0WA().rho(z, [w0, wa]), rho, rtol=1e-12)
    assert wde.LCDM().rho(z, []).tolist() == [1, 1, 1, 1]


def test_the_default_length_is_the_longest_safe_one():
    z_edges = np.linspace(0, 2.4, 9)[1:]
    chosen = wde.Bins(z_edges=z_edges, join="gp").resolved()
    assert (
        gain(chosen)
        < 3.01
        < gain(wde.Bins(z_edges=z_edges, join="gp", length=1.02 * chosen.length))
    )
    assert gain(wde.Bins(PAPER_EDGES, join="gp", length=0.6)) == pytest.approx(2.9, abs=0.1)


def test_three_ways_to_give_the_same_bins():
    models = [wde.Bins([0.75, 0.5]), wde.Bins(z_edges=[1 / 3, 1]), wde.Bins(n=2, z_max=1)]
    for model in models:
        np.testing.assert_allclose(model.lower_edges, [0.75, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of"),
        ({"edges": [0.5], "n": 3, "z_max": 1}, "one of"),
        ({"edges": []}, "1 to 200 bins"),
        ({"n": 10**9, "z_max": 2}, "1 to 200"),
        ({"edges": [0.3, 0.6]}, "must fall"),
        ({"edges": [1, 0.5]}, "must fall"),
        ({"edges": [0.5, np.nan]}, "finite"),
        ({"z_edges": [0, 1]}, "upper ends"),
        ({"edges": [0.5], "join": "tan"}, "did you mean 'tanh'"),
        ({"edges": [0.5], "length": 0.3}, "belongs to"),
        ({"edges": [0.5], "join": "gp", "length": 0}, "positive"),
        ({"z_edges": np.linspace(0.3, 2.4, 8), "join": "gp", "length": 0.18}, "swings|misses"),
        ({"n": 30, "z_max": 2, "join": "gp", "length": 0.6}, "misses its own nodes"),
    ],
)
def test_bad_bins_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        wde.Bins(**options)


def test_a_result_too_large_to_hold_is_refused():
    with pytest.raises(ValueError, match="over the limit"):
        wde.WCDM().w(np.zeros(10**5), np.zeros((10**7, 1)))
