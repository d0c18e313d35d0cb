"""Building a data set from its files, the same way for users' and for shipped ones."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from wde_rs.data.build import gaussians, grids, supernovae
from wde_rs.data.entries import Bao, BaoGrid, Early, Hz, Own, Shipped, Sn, is_path, map_paths, parse
from wde_rs.data.publishers import publisher_file
from wde_rs.data.read import cosmomc
from wde_rs.data.records import record
from wde_rs.spec.description import DataSet, Gaussian, Table, Term


def own(entry: Own) -> DataSet:
    """A user's data set, named after its table unless it has a name."""
    path = Path(entry.table) if not isinstance(entry, Early) and is_path(entry.table) else None
    if path and path.suffix.lower() == ".dataset" and isinstance(entry, Sn | Bao):
        entry = cosmomc.expand(entry)
    name = entry.name or (Path(path.name.removesuffix(".gz")).stem if path else "")
    if name == "prior":
        raise ValueError(
            '"prior" names the χ² of the correlation prior: give the data another name'
        )
    match entry:
        case Sn():
            data = supernovae.dataset(entry, name or "sn")
        case Early():
            data = gaussians.early(entry, name or "early")
        case Hz():
            data = cut(gaussians.hz(entry, name or "hz"), entry)
        case Bao():
            data = cut(gaussians.bao(entry, name or "bao"), entry)
        case BaoGrid():
            data = cut(DataSet(name or "bao", "bao", [grids.term(entry)]), entry)
    return replace(data, citations=entry.citations)


def rebuilt(wanted: Shipped) -> DataSet:
    """A shipped set, from its publishers' files. Supernovae are cut as `wanted`."""
    known = record(wanted.name)
    for path in known.files:
        publisher_file(path)
    parts = []
    for part in known.parts:
        entry = parse({"kind": known.kind} | map_paths(part, publisher_file))
        assert isinstance(entry, Own)
        if isinstance(entry, Sn):
            entry = replace(
                entry,
                z_min=max(entry.z_min or 0, wanted.z_min or 0),
                z_max=min(entry.z_max, wanted.z_max),
                low_z_offset=wanted.low_z_offset,
            )
        parts.append(own(entry))
    terms = [term for data in parts for term in data.terms]
    points = sum(data.points for data in parts)
    return DataSet(wanted.name, known.kind, terms, list(known.citations), points)


def cut(data: DataSet, limits: Shipped | Hz | Bao | BaoGrid) -> DataSet:
    """BAO or H(z) `data` without the rows, and their covariances, outside `limits`."""
    if data.kind not in ("bao", "hz"):
        raise ValueError(f"{data.name} has no redshifts to cut")
    terms: list[Term] = []
    points = 0
    for term in data.terms:
        assert isinstance(term, Gaussian | Table)
        kept = [i for i, observable in enumerate(term.observables) if limits.keeps(observable.z)]
        points += len(kept)
        if kept and isinstance(term, Gaussian):
            covariance = np.array(term.covariance)[np.ix_(kept, kept)].tolist()
            observables = [term.observables[i] for i in kept]
            terms.append(Gaussian(observables, [term.mean[i] for i in kept], covariance))
        elif kept:
            terms.append(term)
    if not terms:
        raise ValueError(f"{data.name} has nothing in {limits.span}")
    return replace(data, terms=terms, points=points)
