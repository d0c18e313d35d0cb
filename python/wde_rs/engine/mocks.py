"""Mock data: what the sets might have measured, with their real errors, if some point were true."""

from typing import TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from wde_rs._util.arrays import Array
from wde_rs._util.errors import ExtrapolationError
from wde_rs.engine import predictions
from wde_rs.engine.backends import predicted
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec.description import Bandpowers, FoldedLowEll, Gaussian, LowEll, Term
from wde_rs.spec.parameters import Parameter

Kind = TypeVar("Kind", bound=LogPosterior)


class _Drawn(msgspec.Struct):
    terms: list[Term]


def _bandpowers(
    term: Bandpowers, expected: Array, unmoved: int, rng: np.random.Generator
) -> Bandpowers:
    """`unmoved` counts the combinations that no smooth spectrum moves, which add only noise."""
    target = expected + rng.standard_normal(len(expected))
    pulls = replace(term.pulls, measured=(term.pulls.response @ target).tolist())
    return replace(
        term,
        target=target.tolist(),
        constant=float(np.sum(rng.standard_normal(unmoved) ** 2)),
        pulls=pulls,
    )


def mock(posterior: Kind, seed: int, truth: dict[str, float]) -> Kind:
    """The `posterior` of data drawn around the parameters `truth`."""
    source, point = posterior.at(truth)
    if source.spectra_sets:
        source = source.from_settings(source.settings, source.unfolded())
        spectra = predictions.spectra(source, point, "the mock's truth").nodes
        values = source.camb_points(point[None])[0].values
    drawn = msgspec.json.decode(source.core.mock(point, seed), type=list[_Drawn])
    rng, data = np.random.default_rng(seed), []
    for dataset, cores in zip(source.data, drawn, strict=True):
        terms: list[Term] = []
        for real, fake in zip(dataset.terms, cores.terms, strict=True):
            if isinstance(real, Bandpowers):
                others = sum(len(t.mean) for t in dataset.terms if isinstance(t, Gaussian))
                unmoved = max(dataset.points - others - len(real.target), 0)
                fake = _bandpowers(real, predicted(real.windows, spectra, values), unmoved, rng)
            elif isinstance(real, LowEll) and isinstance(fake, FoldedLowEll):
                if source.chi2_terms(point)[1]:
                    raise ExtrapolationError("the mock's truth")
                fake = replace(real, coefficients=fake.coefficients)
            terms.append(fake)
        data.append(replace(dataset, terms=terms, worst=[]))

    priors = msgspec.json.decode(source.core.mock_parameters(point, seed), type=list[Parameter])
    redrawn = {prior.name: prior.setting() for prior in priors if prior.normal}
    return posterior.replace(data=data, parameters=posterior.settings.parameters | redrawn)
