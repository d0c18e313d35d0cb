"""Simulation-based calibration (Talts et al. 2018): truths from the prior, then mock data."""

import msgspec
import numpy as np
from scipy import stats

import wde_rs as wde


def _with_halved_chi2(dataset):
    (term,) = dataset.terms
    if dataset.kind == "sn":
        root, target = (np.array(part) / np.sqrt(2) for part in (term.root, term.target))
        term = msgspec.structs.replace(term, root=root.tolist(), target=target.tolist())
    else:
        term = msgspec.structs.replace(term, covariance=(2 * np.array(term.covariance)).tolist())
    return msgspec.structs.replace(dataset, terms=[term])


def _truths(post, count, rng):
    """Exact draws from the prior, by rejection from the ranges."""
    points = rng.uniform(*post.bounds, (400 * count, len(post.names)))
    chi2 = post.chi2_terms(points)[0][:, -1]
    return points[rng.random(len(points)) < np.exp(-chi2 / 2)][:count]


def ranks(method, runs, halved=False):
    """For each run, the share of the samples below the truth in each parameter and in ln P."""
    post = wde.Posterior(
        wde.Bins([0.75, 0.5, 0.25]),
        ["union3", "desi-dr2"],
        wde.CorrelationPrior("horndeski"),
        {"omegam": (0.2, 0.4), "hrd": (90, 110), "w": (-2, -0.3)},
    )
    found = []
    for seed, truth in enumerate(_truths(post, runs, np.random.default_rng(0))):
        mock = post.mock(seed, **dict(zip(post.names, truth, strict=True)))
        if halved:
            mock = mock.replace(data=[*map(_with_halved_chi2, mock.data)])
        samples = mock.sample(method=method, seed=seed, ess=200).samples
        found.append(
            np.mean(samples[[*post.names, "logpost"]].to_numpy() < [*truth, mock(truth)], axis=0)
        )
    assert len(found) == runs
    return dict(zip([*post.names, "ln P"], np.transpose(found), strict=True))


def uniformity(ranks):
    """Kolmogorov–Smirnov p-values."""
    return {name: stats.kstest(values, "uniform").pvalue for name, values in ranks.items()}
