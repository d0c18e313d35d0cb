"""How well would these surveys measure w(z), if the truth were w0 = −0.85 and wa = −0.55?"""

import wde_rs as wde

truth = {"H0": 67.6, "ombh2": 0.0223, "omch2": 0.119, "w0": -0.85, "wa": -0.55}

# Bins, fitted to mock data with the redshifts and errors of real surveys.
mock = wde.Posterior(wde.W0WA(), ["des-dovekie", "desi-dr2", "cmb-early"]).mock(seed=1, **truth)
run = mock.replace(model=wde.Bins(n=5, z_max=2.5)).sample(seed=1)
_, median, low, high, *_ = run.band("w", [0.5]).row(0)
print(f"Bins: w(0.5) = {median:.2f}, from {low:.2f} to {high:.2f}")

# Principal components, fitted to a future survey of H(z).
survey = wde.ohd.chronometers(100) + wde.ohd.bao(20_000)
w = wde.ohd.forecast(survey, wde.ohd.DarkEnergy.of(wde.W0WA(), [-0.85, -0.55])).bands([0.5]).w
print(f"H(z): w(0.5) = {w.median[0]:.2f}, from {w.lo68[0]:.2f} to {w.hi68[0]:.2f}")
