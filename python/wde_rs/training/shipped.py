"""The shipped emulator, trained around a mix of the posteriors that people sample."""

from typing import Any

import msgspec
import numpy as np

from wde_rs.data import catalogue
from wde_rs.engine import planck
from wde_rs.engine.compiled import LogPosterior
from wde_rs.sampling.chain import converge
from wde_rs.spec.description import DataSet, Gaussian, Observable
from wde_rs.spec.models import W0WA, WCDM, Bins
from wde_rs.spec.presets import preset
from wde_rs.spec.settings import Sampler
from wde_rs.training.train import Cloud, train

# A preset, what to change in it, and the CAMB calls spent around it.
_MIX: list[tuple[str, dict[str, Any], int]] = [
    ("quintessence-tanh", {}, 130),
    ("quintessence-gp", {}, 90),
    ("generalized-tanh", {}, 170),
    ("generalized-gp", {}, 170),
    ("desi-planck-bins", {}, 170),
    ("desi-planck-bins", {"model": Bins(z_edges=[0.3, 0.6, 1, 2], join="step")}, 60),
    ("desi-horndeski", {"data": ["union3", "desi-dr2", "planck2018"]}, 80),
    ("planck2018-lcdm", {}, 50),
    ("planck2018-lcdm", {"model": WCDM(), "data": ["jla", "planck2018"]}, 40),
    ("planck2018-lcdm", {"model": W0WA(), "data": ["desi-dr2", "planck2018"]}, 90),
    ("planck2018-lcdm", {"model": W0WA(), "data": ["union3", "boss-dr12", "planck2018"]}, 50),
]


def _stand_in() -> DataSet:
    """A Gaussian that spans both Planck releases. It only places the training points."""
    rough = {
        "thetastar": (1.0411, 0.00045),
        "ombh2": (0.0223, 0.00022),
        "omch2": (0.1195, 0.002),
        "ns": (0.966, 0.006),
        "A_planck": (1, 0.0025),
        "sharestar": (0, 0.008),
        "tau": (0.068, 0.018),
        "logA": (3.073, 0.007),
    }
    mean, sigma = np.array(list(rough.values())).T
    root = np.diag(sigma)
    root[-1, -2] = 2 * sigma[-2]  # the spectra fix ln A_s − 2τ
    term = Gaussian([*map(Observable, rough)], mean.tolist(), (root @ root.T).tolist())
    return DataSet("planck", "spectra", [term])


def clouds() -> list[Cloud]:
    found = []
    for name, changes, calls in _MIX:
        settings = msgspec.structs.replace(
            preset(name), sampler=Sampler("nuts", 1, 2000), **changes
        )
        data = [_stand_in() if entry in planck.RELEASES else entry for entry in settings.data]
        posterior = LogPosterior.from_settings(msgspec.structs.replace(settings, data=data))
        chain, _ = converge(posterior)
        found.append(
            Cloud(
                posterior,
                chain[..., : len(posterior.names)].reshape(-1, len(posterior.names)),
                calls,
            )
        )
    return found


def rebuild() -> list[DataSet]:
    """Both Planck sets, from one run of CAMB."""
    terms = train(clouds(), list(planck.RELEASES))
    return [
        DataSet(
            name,
            "spectra",
            [term, planck.priors(name)],
            catalogue()[name].citations,
            points=planck.points(name),
        )
        for name, term in zip(planck.RELEASES, terms, strict=True)
    ]
