"""The emulator against CAMB, on fresh samples of posteriors that span its domain."""

import numpy as np

import wde_rs as wde
from benchmarks.timing import table

RANGES = {"mnu": (0, 5), "nnu": (2, 4.5), "omk": (-0.1, 0.1)}
MODELS = {"ΛCDM": wde.LCDM(), "wCDM": wde.WCDM(), "w0wa": wde.W0WA()}
MODELS["Six bins"] = wde.Bins([0.85, 0.7, 0.55, 0.4, 0.25, 0.1])
PRESETS = [
    "quintessence-tanh",
    "generalized-gp",
    "desi-cmb-bins",
    "desi-spa-horndeski",
    "desi-cmb-mnu",
]
MIXES = [
    ("ΛCDM", "planck2018", ""),
    ("wCDM", "planck2018", ""),
    ("ΛCDM", "planck2018", "omk"),
    ("w0wa", "desi-dr2 cmb-planck-lensing", ""),
    ("w0wa", "desi-dr2 cmb-spa", "mnu"),
    ("w0wa", "desi-dr2 cmb-p-act", "omk"),
    ("Six bins", "desi-dr2 cmb-p-act", "nnu"),
    ("Six bins", "desi-dr2 cmb-spa", "omk"),
]


def posteriors():
    posts = {f"`{name}`": wde.Posterior.from_preset(name) for name in PRESETS}
    for model, data, free in MIXES:
        label = ", ".join([model, *(f"`{name}`" for name in f"{data} {free}".split())])
        ranges = {name: RANGES[name] for name in free.split()}
        posts[label] = wde.Posterior(MODELS[model], data.split(), parameters=ranges)
    return posts


def main():
    rows = []
    for name, post in posteriors().items():
        run = post.sample(seed=3)
        check = run.verify(60)
        rms, shift = np.hypot(*check.errors.values()), max(map(abs, check.shifts.values()))
        rows.append([name, f"{rms:.3f}", f"{shift:.3f}", f"{run.outside:.2%}"])
    table(["Posterior", "rms error in χ²", "Largest shift, σ", "Beyond the limits"], rows)


if __name__ == "__main__":
    main()
