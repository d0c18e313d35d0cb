"""What data sets assume of the parameters beside them."""

from wde_rs.data.records import Record, catalogue
from wde_rs.spec.description import DataSet
from wde_rs.spec.parameters import Parameter, cosmological


def compressed_cmb(data: list[DataSet]) -> list[str]:
    """The sets that stand for the CMB by a few numbers, and assume no early dark energy."""
    early = {"thetastar", "lA", "R", "rdrag", "omch2", "ombch2"}
    return [dataset.name for dataset in data if dataset.quantities() & early]


def _records(data: list[DataSet]) -> dict[str, Record]:
    return {each.name: catalogue()[each.name] for each in data if each.name in catalogue()}


def check(data: list[DataSet], sampled: list[Parameter], fixed: dict[str, float]) -> None:
    """Refuse parameters that break a set's assumptions, or repeat its measurement."""
    values = {parameter.name: None for parameter in sampled} | fixed
    for name, record in _records(data).items():
        for assumed in record.assumes:
            default = cosmological()[assumed].start
            if values.get(assumed, default) != default:
                raise ValueError(
                    f"{name} holds only at {assumed} = {default}: leave out {assumed}, or use the "
                    "CMB's spectra"
                )
        for parameter in sampled:
            if parameter.normal and parameter.name in record.replaces_prior:
                raise ValueError(
                    f"a prior on {parameter.name} would count the measurement of {name} twice"
                )


def caveats(data: list[DataSet], named: frozenset[str]) -> list[str]:
    """What must be said of the sets when these optional parameters are `named`."""
    return [
        f"{name} beside {parameter}: {caveat}."
        for name, record in _records(data).items()
        for parameter, caveat in record.caveats.items()
        if parameter in named
    ]


def require_optical_depth(data: list[DataSet], sampled: list[Parameter]) -> None:
    """Refuse spectra whose τ is left to its range: their amplitude would be a prior's."""
    free = any(p.name == "tau" and not p.normal for p in sampled)
    if free and not any(s.has_low_ell_polarisation() or "tau" in s.quantities() for s in data):
        raise ValueError(
            "nothing here constrains tau: add planck-lowe or planck-sroll2, or under [parameters] "
            "tau = { mean = 0.051, sigma = 0.006 }"
        )
