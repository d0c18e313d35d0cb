"""What data sets assume of the parameters beside them."""

from wde_rs.spec.description import DataSet
from wde_rs.spec.parameters import Parameter, cosmological


def compressed_cmb(data: list[DataSet]) -> list[str]:
    """The sets that stand for the CMB by a few numbers.

    They assume the default N_eff, and no dark energy at recombination.
    """
    early = {"thetastar", "lA", "R", "rdrag", "omch2", "ombch2"}
    return [dataset.name for dataset in data if dataset.quantities() & early]


def check(data: list[DataSet], sampled: list[Parameter], fixed: dict[str, float]) -> None:
    """Refuse parameters that break a set's assumptions, or repeat its measurement."""
    default = cosmological()["nnu"].start
    other_nnu = fixed.get("nnu", default) != default or any(p.name == "nnu" for p in sampled)
    if other_nnu and (names := compressed_cmb(data)):
        raise ValueError(
            f"{names[0]} holds only at N_eff = {default}: leave out nnu, or use the CMB's spectra"
        )
    polarised = [dataset.name for dataset in data if dataset.has_low_ell_polarisation()]
    if polarised and any(p.name == "tau" and p.normal for p in sampled):
        raise ValueError(f"a prior on tau would count the measurement of {polarised[0]} twice")


def require_optical_depth(data: list[DataSet], sampled: list[Parameter]) -> None:
    """Refuse spectra whose τ is left to its range: their amplitude would be a prior's."""
    free = any(p.name == "tau" and not p.normal for p in sampled)
    if free and not any(s.has_low_ell_polarisation() or "tau" in s.quantities() for s in data):
        raise ValueError(
            "nothing here constrains tau: add planck-lowe or planck-sroll2, or under [parameters] "
            "tau = { mean = 0.051, sigma = 0.006 }"
        )
