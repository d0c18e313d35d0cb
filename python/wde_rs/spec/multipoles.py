"""The multipoles at which CMB spectra are kept. The emulator and CAMB both give these values.

TT, TE and EE are lensed D_ℓ = ℓ(ℓ+1)C_ℓ/2π in µK², and PP is [L(L+1)]² C_L^φφ/2π.
"""

import numpy as np

LAST = 6400
FIRST_SPLINED = 30  # every multipole below this is a node

_PRIMARY = np.r_[2:FIRST_SPLINED, FIRST_SPLINED:4000:30, 4050 : LAST + 1 : 94]
_LENSING = np.r_[2:FIRST_SPLINED, np.geomspace(FIRST_SPLINED, LAST, 44).round().astype(int)]
NODES = {"TT": _PRIMARY, "TE": _PRIMARY, "EE": _PRIMARY, "PP": _LENSING}

_ENDS = np.cumsum([len(ell) for ell in NODES.values()]).tolist()
# Where each spectrum lies in the vector of them all.
PLACES = {name: slice(end - len(NODES[name]), end) for name, end in zip(NODES, _ENDS, strict=True)}
COUNT = _ENDS[-1]
