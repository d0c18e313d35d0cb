"""Where CAMB is called: around the posteriors that people sample, and about twice as wide.

A first design needs no emulator. It draws dark energy from posteriors with a Gaussian in place of
the spectra, and the early universe from a rough model of them. A second draws from the real ones.
"""

import numpy as np

import wde_rs as wde
from wde_rs._util.arrays import reflected
from wde_rs.engine.boltzmann import Point
from wde_rs.sampling.chain import converge
from wde_rs.spec.description import DataSet, Gaussian, Observable

EDGES = [0.85, 0.7, 0.55, 0.4, 0.25, 0.1]
OLD, DESI, PLUS = ["jla", "6dfgs", "sdss-mgs"], ["desi-dr2"], ["pantheon-plus", "desi-dr2"]
PHANTOM, HORNDESKI = {"w": (-3, 0)}, wde.CorrelationPrior("horndeski")
# A model, the late-time data, a prior and ranges, and their share of the flat and the curved calls.
MIX = [
    (wde.LCDM(), [], None, {}, 12, 35),
    (wde.WCDM(), [], None, {}, 7, 10),
    (wde.W0WA(), [], None, {}, 3, 0),
    (wde.W0WA(), DESI, None, {}, 12, 12),
    (wde.W0WA(), PLUS, None, {}, 9, 9),
    (wde.Bins(EDGES), PLUS, None, {}, 11, 11),
    (wde.Bins(EDGES), DESI, None, {}, 7, 7),
    (wde.Bins(z_edges=[0.3, 0.6, 1, 2], join="step"), ["union3", *DESI], None, {}, 6, 6),
    (wde.Bins(n=12, z_max=2.5, join="step"), ["des-dovekie", *DESI], None, {}, 4, 4),
    (wde.Bins(n=29, z_max=2.5), PLUS, HORNDESKI, PHANTOM, 6, 6),
    (wde.Bins(EDGES), OLD, None, {"w": (-1, 0)}, 7, 7),
    (wde.Bins(EDGES, "gp", 0.6), OLD, None, PHANTOM, 9, 9),
    (wde.Bins(EDGES), OLD, None, PHANTOM, 4, 4),
    (wde.W0WA(), ["union3", "boss-dr12"], None, {}, 3, 3),
]
# The optional parameters that are free, and their share of the calls.
FREE = {(): 32, ("mnu",): 19, ("nnu",): 16, ("omk",): 23}
FREE |= {("mnu", "nnu"): 3, ("mnu", "omk"): 4, ("nnu", "omk"): 3}
RANGES = {"mnu": (0, 5), "nnu": (2, 4.5), "omk": (-0.1, 0.1)}
BUNDLES = ["cmb-planck-lensing", "cmb-p-act", "cmb-spa"]


def _stand_in():
    rough = {"thetastar": (1.0411, 0.00045), "ombh2": (0.0223, 0.00022)}
    rough |= {"omch2": (0.1195, 0.002), "sharestar": (0, 0.008)}
    mean, sigma = np.transpose([*rough.values()])
    term = Gaussian([*map(Observable, rough)], mean.tolist(), np.diag(sigma**2).tolist())
    return DataSet("stand-in", "early", [term])


def _samples(post):
    return converge(post.with_sampler(method="nuts", seed=1, max_steps=1500))[0].points


def _pushed(post, samples, rng, most):
    """A sample, pushed away from the mean and folded back a little outside the ranges."""
    mean, margin = samples.mean(axis=0), np.c_[[-0.15, 0.15]] * samples.std(axis=0)
    far = mean + rng.uniform(1, most) * (rng.choice(samples) - mean)
    values = dict(zip(post.names, reflected(far, *(post.bounds + margin)).tolist(), strict=True))
    early = post.model.w([1e3, 1e9], [values[name] for name in post.model.names])
    return values if early.max() < -0.03 else _pushed(post, samples, rng, most)


def _early_universe(rng, free, wide):
    """About Planck's posterior, 1 to 2.2 times as wide, and `wide` enough for its 2015 TT alone."""
    n = rng.standard_normal(6) * rng.uniform(1, 2.2) * (1.35 if wide else 1)
    extra = np.clip(rng.normal(0.02, 0.42 if wide else 0.33), -1.04, 1.4) if "nnu" in free else 0
    tau = rng.uniform(0.008, 0.15) if wide else abs(0.049 + 0.0085 * n[5]) + 0.008
    values = {
        "omch2": 0.1190 + 0.0015 * n[0] + 0.0155 * extra,
        "ombh2": 0.0224 + 0.00016 * (0.9 * n[1] - 0.45 * n[0]) + 0.0007 * extra,
        "ns": 0.969 + 0.0047 * (0.8 * n[2] - 0.6 * n[0]) + 0.036 * extra,
        "thetastar": (1.04115 + 0.00033 * (0.95 * n[3] - 0.3 * n[0]) - 0.0022 * extra) / 100,
        "logA": 2.934 + 0.007 * (0.85 * n[4] + 0.5 * n[0]) + 0.04 * extra + 2 * tau,
        "tau": tau,
    }
    if "nnu" in free:
        values["nnu"] = 3.044 + extra
    if "mnu" in free:
        values["mnu"] = (
            min(rng.exponential(0.13), 1.3) if rng.random() < 0.7 else 1.3 * rng.random() ** 1.4
        )
    return {name: float(value) for name, value in values.items()}


def _choices(rng, count):
    """Which optional parameters are free, and which of the `MIX`, for each call."""
    for choice in rng.choice(len(FREE), count, p=np.divide([*FREE.values()], 100)):
        free = [*FREE][choice]
        shares = np.array([row[5 if "omk" in free else 4] for row in MIX])
        yield free, int(rng.choice(len(MIX), p=shares / shares.sum()))


def first(count):
    rng, clouds = np.random.default_rng(0), {}
    for free, index in _choices(rng, count):
        model, data, prior, ranges = MIX[index][:4]
        if (key := (index, "omk" in free)) not in clouds:
            closed = {"mean": -0.035, "sigma": 0.025, "range": (-0.1, 0.03)}  # as Planck alone
            curved = {"omk": RANGES["omk"] if data else closed} if "omk" in free else {}
            post = wde.Posterior(model, [*data, _stand_in()], prior, ranges | curved)
            clouds[key] = post, _samples(post)
        pushed = _pushed(*clouds[key], rng, 2)
        late = {name: value for name, value in pushed.items() if name in (*model.names, "omk")}
        yield Point(model, late | _early_universe(rng, free, data is OLD or rng.random() < 0.12))


def second(count):
    rng, clouds = np.random.default_rng(1), {}
    for free, index in _choices(rng, count):
        model, data, prior, ranges = MIX[index][:4]
        free = free[:1]
        if (key := (index, free)) not in clouds:
            cmb = "planck2015-tt" if data is OLD else rng.choice(BUNDLES) if data else "planck2018"
            ranges = ranges | {name: RANGES[name] for name in free}
            post = wde.Posterior(model, [*data, str(cmb)], prior, ranges)
            clouds[key] = post, _samples(post)
        post, samples = clouds[key]
        values = _pushed(post, samples, rng, 1.6)
        values |= {name: float(np.clip(values[name], *RANGES[name])) for name in free}
        values["tau"] = max(values["tau"], 0.008)
        # H0 follows from θ*, which pushing along a curved valley would miss.
        angles = post.observe(
            [Observable("thetastar")], samples[rng.integers(len(samples), size=2)]
        )
        values["thetastar"] = (
            float(angles[0, 0] + 0.7 * (angles[1, 0] - angles[0, 0]) * rng.choice([-1, 1])) / 100
        )
        del values["H0"]
        yield Point(model, values)
