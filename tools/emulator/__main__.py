"""Call CAMB at both designs, keeping each call in FOLDER, and write the emulator into the package.

It takes about an hour of CPU, and picks up where it was stopped.
"""

import hashlib
import io
import json
import sys
from collections import defaultdict
from pathlib import Path

import camb
import msgspec
import numpy as np

import wde_rs as wde
from tools.emulator import design, fit
from wde_rs._util.workers import spread
from wde_rs.data.records import SHIPPED
from wde_rs.engine import boltzmann, emulator
from wde_rs.spec.settings import checked

CALLS = {design.first: 3800, design.second: 400}
CURVED_WEIGHT = 0.5  # CAMB's own noise is larger there


def call(task):
    """Keep CAMB's spectra at a point, unless they are there or it fails."""
    point, path = task
    if path.exists():
        return
    try:
        values = point.values | {"H0": boltzmann.settings_of(point).H0}
    except camb.CAMBError:  # no H0 gives this θ*
        return
    values.pop("thetastar")
    if not isinstance(result := boltzmann.spectra(boltzmann.Point(point.model, values)), str):
        described = json.dumps({"model": point.model.section(), "values": values})
        np.savez(path, point=described, nodes=result.nodes, sigma8=result.sigma8)


def training(folder):
    """Every kept call, with the inputs that the core gives for it."""
    groups, rows = defaultdict(list), []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as kept:
            point = json.loads(str(kept["point"]))
            free = tuple(name for name in emulator.OPTIONAL if name in point["values"])
            groups[json.dumps(point["model"]), free].append((point["values"], dict(kept)))
    for (model, free), calls in groups.items():
        model = checked({"data": [], "model": json.loads(model)}).model
        ranges = {"ombh2": (0.005, 0.1)} | {name: design.RANGES[name] for name in free}
        post = wde.Posterior(model, ["jla"], parameters=ranges)
        for values, kept in calls:
            known = {"mnu": 0.06, "nnu": 3.044, emulator.DEGENERATE: "mnu" in free} | values
            late = [each for each in fit.INPUTS if each.quantity not in known]
            found = iter(post.observe(late, [values[name] for name in post.names]))
            inputs = [
                known[each.quantity] if each.quantity in known else next(found)
                for each in fit.INPUTS
            ]
            if np.isfinite(inputs).all():
                rows.append(
                    (inputs, kept["nodes"], kept["sigma8"], CURVED_WEIGHT if "omk" in free else 1)
                )
    return fit.Training(*map(np.array, zip(*rows, strict=True)))


def write(polynomials):
    arrays = {}
    for name, polynomial in polynomials.items():
        arrays[name] = np.frombuffer(msgspec.json.encode(polynomial.emulator), np.uint8)
        arrays[f"{name}_weights"] = polynomial.weights.astype(np.float32)
        arrays[f"{name}_points"] = polynomial.points.astype(np.float32)
    np.savez(content := io.BytesIO(), **arrays)
    for old in SHIPPED.glob("emulator-*.npz"):
        old.unlink()
    digest = hashlib.sha256(content.getvalue()).hexdigest()[:12]
    (SHIPPED / f"emulator-{digest}.npz").write_bytes(content.getvalue())
    emulator.shipped.cache_clear()


def refit(folder):
    kept = training(folder)
    polynomials, errors, sigma8 = fit.fit(kept)
    write(polynomials)
    for name, own in (("flat", kept.weights == 1), ("curved", kept.weights < 1)):
        spectra = np.quantile(errors[own], [0.5, 0.9]).round(3)
        print(
            f"{own.sum()} {name} calls, left out in turn: 50% and 90% are within {spectra}σ,",
            end=" ",
        )
        print(f"and 90% of σ8 within {np.quantile(abs(sigma8[own]), 0.9):.1e}")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for points, count in CALLS.items():
        tasks = [
            (point, folder / f"{points.__name__}-{k}.npz") for k, point in enumerate(points(count))
        ]
        spread(call, tasks, None, points.__name__)
        refit(folder)


if __name__ == "__main__":
    main()
