"""What data sets assume of the parameters beside them."""

from collections.abc import Mapping

import numpy as np

from wde_rs._util.arrays import Array
from wde_rs.data.records import Record, catalogue
from wde_rs.spec.description import DataSet
from wde_rs.spec.models import Bins, DarkEnergyModel
from wde_rs.spec.parameters import MUST_BE_HELD, Parameter, cosmological

LADDER = 0.023  # the redshift from which SH0ES measures H0
FALLACY = (
    f"the model has an edge or a step below z = {LADDER}, where it could meet a prior on H0 and "
    "yet miss the supernovae that measured it (arXiv:2101.08641). Drop that prior, and use "
    "pantheon-plus-shoes, or under [parameters] M_B = { mean = -19.253, sigma = 0.027 }"
)


def compressed_cmb(data: list[DataSet]) -> list[str]:
    """The sets that stand for the CMB by a few numbers, and assume no early dark energy."""
    early = {"thetastar", "lA", "R", "rdrag", "omch2", "ombch2"}
    return [dataset.name for dataset in data if dataset.quantities() & early]


def _records(data: list[DataSet]) -> dict[str, Record]:
    return {each.name: catalogue()[each.name] for each in data if each.name in catalogue()}


def check(data: list[DataSet], values: Mapping[str, float | None], priors: list[str]) -> None:
    """Refuse parameters that break a set's assumptions, or `priors` that repeat its measurement.

    A sampled parameter's value is None.
    """
    for name, record in _records(data).items():
        for assumed in record.assumes:
            default = cosmological()[assumed].start
            if values.get(assumed, default) != default:
                raise ValueError(
                    f"{name} holds only at {assumed} = {default}: leave out {assumed}, or use the "
                    "CMB's spectra"
                )
        for parameter in record.replaces_prior.keys() & priors:
            raise ValueError(f"a prior on {parameter} would count the measurement of {name} twice")


def is_planned(entry: object) -> bool:
    """Whether an entry of `data` is a survey that has errors, but no measurements yet."""
    if isinstance(entry, Mapping):
        entry = entry.get("kind") or entry.get("name")
    return isinstance(entry, str) and (
        entry == "errors" or (entry in catalogue() and catalogue()[entry].planned)
    )


def require_measured(entries: list[object]) -> None:
    for entry in filter(is_planned, entries):
        raise ValueError(f"{entry} has errors but no measurements: use it in a forecast")


def is_ladder(data: list[DataSet], priors: list[str]) -> bool:
    """Whether a value of H0 stands beside supernovae, in place of their calibration."""
    measured = "H0" in priors or any("H0" in dataset.quantities() for dataset in data)
    return measured and any(dataset.has_supernovae() for dataset in data)


def is_abrupt(model: DarkEnergyModel, draws: Array) -> bool:
    """Whether the model can change H0 alone, below where any ladder measures it."""
    if isinstance(model, Bins):
        return bool((model.lower_edges[:-1] > 1 / (1 + LADDER)).any())
    z = np.linspace(0, LADDER, 47)
    with np.errstate(divide="ignore"):
        curves = np.log(abs(model.rho(z, draws))).T
    curves, powers = curves[:, np.isfinite(curves).all(axis=0)], np.vander(z / LADDER, 6)
    kinks = abs(curves - powers @ np.linalg.pinv(powers) @ curves).max(axis=0)
    return bool((kinks > 1e-4 + 0.002 * np.ptp(curves, axis=0)).any())


def caveats(data: list[DataSet], named: frozenset[str]) -> list[str]:
    """What must be said of the sets when these optional parameters are `named`."""
    return [
        f"{name} beside {parameter}: {caveat}."
        for name, record in _records(data).items()
        for parameter, caveat in record.caveats.items()
        if parameter in named
    ] + [
        f"{name}: {record.caveats['always']}."
        for name, record in _records(data).items()
        if "always" in record.caveats
    ]


def require_held(data: list[DataSet], sampled: list[Parameter]) -> None:
    """Refuse a parameter that is left to its range, though results would depend on that."""
    held = {name for dataset in data for name in dataset.holds()}
    for each in sampled:
        if each.name in MUST_BE_HELD.keys() - held and not each.normal:
            raise ValueError(f"nothing here constrains {each.name}: {MUST_BE_HELD[each.name]}")
