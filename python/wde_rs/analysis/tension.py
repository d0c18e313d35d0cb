"""Do two parts of the data agree, in this model?"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import special

from wde_rs._util.errors import unknown
from wde_rs.analysis.chance import Chance, chance, in_sigma
from wde_rs.analysis.goodness import independent_groups, require_sound
from wde_rs.analysis.results import Results
from wde_rs.data import catalogue
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import search, trusted
from wde_rs.engine.mocks import Refits
from wde_rs.sampling.chain import converge, decided
from wde_rs.spec.parameters import declarations

ESS = 8000  # which gives the dimensions of a CMB posterior to about 0.2


class Suspiciousness(msgspec.Struct, frozen=True):
    """ln S = ½ (⟨χ²⟩_A + ⟨χ²⟩_B − ⟨χ²⟩_AB), over each one's posterior (arXiv:1902.04029).

    Both parts constrain d `dimensions`, and d − 2 ln S is taken as a χ² with that many.
    """

    ln_s: float
    dimensions: float
    p: float
    sigma: float

    def __str__(self) -> str:
        return (
            f"The suspiciousness is ln S = {self.ln_s:.2f} in {self.dimensions:.1f} dimensions, or "
            f"{self.sigma:.1f}σ if the posteriors are Gaussian."
        )


class Split(NamedTuple):
    """Some sets and the rest: what each is called, and its posterior alone."""

    titles: tuple[str, str]
    parts: tuple[LogPosterior, LogPosterior]


def splits(posterior: LogPosterior, sets: Sequence[str] | None) -> list[Split]:
    """These `sets` against the rest or, without any, each set against the rest."""
    groups, names = independent_groups(posterior), [each.name for each in posterior.data]
    if len(groups) < 2:
        raise ValueError("tension needs two data sets, and those of CMB spectra count as one")
    if sets is None:
        return [_split(posterior, own) for own in groups.values()][
            : 1 if len(groups) == 2 else None
        ]
    chosen = []
    for name in [sets] if isinstance(sets, str) else sets:
        bundle = catalogue()[name].sets if name in catalogue() and name not in names else []
        if not set(bundle or [name]) <= set(names):
            raise unknown("data set of this posterior,", name, names)
        chosen += bundle or [name]
    if set(chosen) & {*posterior.spectra_sets} and not {*posterior.spectra_sets} <= set(chosen):
        raise ValueError(f"the CMB's sets count as one: name all of {posterior.spectra_sets}")
    if not chosen or set(chosen) == set(names):
        raise ValueError("name some of the data sets, and leave some to set them against")
    return [_split(posterior, chosen)]


def _split(posterior: LogPosterior, chosen: list[str]) -> Split:
    rest = [each.name for each in posterior.data if each.name not in chosen]
    first, second = (
        " + ".join(title for title, own in posterior.titles.items() if set(own) & set(names))
        for names in (chosen, rest)
    )
    return Split((first, second), (posterior.part(chosen), posterior.part(rest)))


class Disagreement(Chance, frozen=True):
    """`q_dmap` = χ²_AB − χ²_A − χ²_B at the best fits (arXiv:1806.04649), and its calibration.

    `p` is the share of mocks of the joint best fit whose Q is as high.
    """

    q_dmap: float

    def __str__(self) -> str:
        return (
            f"Fitting them together costs Q_DMAP = {self.q_dmap:z.2f}. In {self.exceeding:,} of "
            f"{self.mocks:,} consistent mocks it costs as much or more: {self.stated()}."
        )


def disagreement(posterior: LogPosterior, split: Split, mocks: int, seed: int) -> Disagreement:
    require_sound(posterior)
    fitted = [posterior, *split.parts]
    places = ["the joint best fit", *(f"the best fit of {title} alone" for title in split.titles)]
    joint, first, second = (
        trusted(own, search(own), place) for own, place in zip(fitted, places, strict=True)
    )
    observed = joint.chi2 - first.chi2 - second.chi2
    batches = Refits(posterior, joint.point, fitted, seed).batches(mocks)
    found = chance((chi2 @ [1, -1, -1] for chi2 in batches), observed)
    return Disagreement(observed, **msgspec.structs.asdict(found))


def sampled(posterior: LogPosterior, seed: int) -> Results:
    """Enough samples for the `suspiciousness`. They are the emulator's, as the fits are."""
    emulated = posterior if posterior.backend.quick else posterior.replace(cmb="emulator")
    asked = decided(emulated.with_sampler(seed=seed, ess=ESS, max_steps=100_000))
    return Results(asked, *converge(asked))


def suspiciousness(joint: Results, first: Results, second: Results) -> Suspiciousness:
    means, dimensions = [], []
    for run in (joint, first, second):
        posterior = run.posterior
        of_data = np.isin(posterior.core.labels(), [each.name for each in posterior.data])
        chi2 = posterior.chi2_terms(run.points)[0][:, of_data].sum(axis=1)
        means.append(chi2.mean())
        dimensions.append(chi2.var() / 2)
    ln_s, shared = np.dot([-1, 1, 1], means) / 2, np.dot([-1, 1, 1], dimensions)
    # Parts that share under one dimension are not Gaussian, and one is the cautious count.
    counted = max(float(shared), 1.0)
    p = float(special.chdtrc(counted, max(counted - 2 * ln_s, 0)))
    return Suspiciousness(float(ln_s), float(shared), p, in_sigma(max(p, 1e-300)))


def telling_pair(first: Results, second: Results) -> tuple[str, str]:
    """The most usual two parameters in whose plane the posteriors are about furthest apart."""
    usual = ["omegam", "hrd", "H0", "S8", "sigma8", "omk", "mnu", "nnu"]
    usual += first.posterior.model.names
    for part in (first.posterior, second.posterior):
        # Of a parameter that it cannot measure, a part would show only the range.
        idle = part.declared.keys() - declarations(part.resolved, part.data, part.optional).keys()
        usual = [name for name in usual if name not in idle]
    shared = [name for name in usual if name in first.names and name in second.names][:12]
    if len(shared) < 2:
        shared = [name for name in first.names if name in second.names]
    if len(shared) < 2:
        raise ValueError("the two parts share fewer than two parameters to draw")

    def distance(pair: tuple[str, str]) -> float:
        one, other = (run.drawn.values[:, [*map(run.names.index, pair)]] for run in (first, second))
        shift = one.mean(axis=0) - other.mean(axis=0)
        return float(shift @ np.linalg.pinv(np.cov(one.T) + np.cov(other.T)) @ shift)

    distances = {pair: distance(pair) for pair in itertools.combinations(shared, 2)}
    return next(pair for pair in distances if distances[pair] >= 0.7 * max(distances.values()))
