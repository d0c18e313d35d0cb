"""Your own supernovae, here made up and saved as a CSV file, beside a shipped set."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import wde_rs as wde

rng = np.random.default_rng(1)
z = rng.uniform(0.02, 1.2, 2000)
distance = wde.Posterior(wde.WCDM(), ["jla"]).predict("DM", z, omegam=0.3, w0=-0.9)
mu = 5 * np.log10((1 + z) * distance) + 25 + rng.normal(0, 0.12, len(z))

with tempfile.TemporaryDirectory() as folder:
    table = Path(folder, "my.csv")
    pl.DataFrame({"z": z, "mu": mu, "mu_err": 0.12}).write_csv(table)
    post = wde.Posterior(wde.WCDM(), data=[{"kind": "sn", "table": table}, "desi-dr2"])

print(post.sample(seed=1))
