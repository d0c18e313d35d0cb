"""Only true near-misses are suggested."""

import pytest

from wde_rs._util.errors import unknown
from wde_rs.data import catalogue

OPTIONS = [*catalogue(), "H0", "ombh2", "omch2", "omegam", "omk", "ns", "w1", "w2", "wa", "wcdm"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("h0", "H0"),
        ("Omega_m", "omegam"),
        ("DESI_DR2", "desi-dr2"),
        ("pantheon+", "pantheon-plus"),
        ("panteon", "pantheon"),
        ("unoin3", "union3"),
        ("union", "union3"),
        ("wcdn", "wcdm"),
        ("chronometerss", "chronometers"),
    ],
)
def test_a_slip_is_corrected(name, meant):
    assert str(unknown("name", name, OPTIONS)).endswith(f"did you mean {meant!r}?")


@pytest.mark.parametrize(
    "name", ["MB", "des-y5", "w7", "w10", "w0", "desi-dr3", "desi-dr", "ommh2", "omega_b", ""]
)
def test_another_thing_gets_the_options(name):
    assert str(unknown("name", name, OPTIONS)).endswith(f"use {', '.join(OPTIONS)}")
