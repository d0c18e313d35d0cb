"""The rows that a user's set names as its worst."""

import re

import numpy as np
import polars as pl
import pytest

from tests.test_data_supernovae import survey
from wde_rs.data import load


def rows(data):
    return [int(re.search(r"row (\d+) \(\d+σ\)$", phrase)[1]) for phrase in data.worst]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("count", [20, 300])
def test_wild_supernovae_are_named_wherever_they_lie(count, dense):
    table, systematics = survey(count)
    entry = {"kind": "sn", "table": table}
    entry |= {"covariance": systematics, "add_errors": True} if dense else {}
    assert load([entry])[0].worst == []
    for i in np.argsort(table["zHD"])[[0, count // 2, -1]]:
        mu = np.where(np.arange(count) == i, -9, table["mu"])
        assert rows(load([entry | {"table": table | {"mu": mu}}])[0]) == [i + 1]


def test_the_three_worst_of_a_large_survey_come_in_order():
    table = survey(3000)[0]
    table["mu"] += 2 * (table["host_mass"] > 10)
    table["mu"][[5, 6, 7, 8]] += [10, -40, 20, 30] * table["mu_err"][[5, 6, 7, 8]]
    assert rows(load([{"kind": "sn", "table": table, "host_step": 10}])[0]) == [7, 9, 8]


def test_rows_are_those_of_the_file_after_a_cut_and_from_the_cache(tmp_path):
    table, systematics = survey(60)
    i = np.flatnonzero(table["zHD"] > 0.1)[-1]
    table["mu"][[i, table["zHD"].argmin()]] += 5
    entry = {"kind": "sn", "covariance": systematics, "add_errors": True, "z_min": 0.1}
    for name, title in (("a.csv", ""), ("b.csv", "# My survey\n")):
        (tmp_path / name).write_text(title + pl.DataFrame(table).write_csv())
        (data,) = load([entry | {"table": tmp_path / name}])
        assert data.points == np.sum(table["zHD"] >= 0.1)
        assert [phrase.split(" (")[0] for phrase in data.worst] == [
            f"{name}, row {i + 2 + bool(title)}"
        ]


@pytest.mark.parametrize("name", ["ohd-2013", "desi-dr2", "boss-dr12"])
def test_each_wild_distance_is_named_alone(name):
    (shipped,) = load([name])
    (term,) = shipped.terms
    z, sigma = np.array([each.z for each in term.observables]), np.diag(term.covariance) ** 0.5

    def loaded(values, **keys):
        table = {"z": z, "H": values, "value": values}
        table["quantity"] = [each.quantity for each in term.observables]
        entry = {"kind": shipped.kind, "table": table, "covariance": term.covariance}
        return load([entry | keys])[0]

    assert loaded(term.mean).worst == []
    for i in range(len(z)):
        wild = term.mean + 30 * sigma * (np.arange(len(z)) == i)
        assert rows(loaded(wild)) == [i + 1]
    cut = loaded(wild, z_max=z[-1] - 0.01)
    assert (cut.points, cut.worst) == (np.sum(z < z[-1]), [])
