"""Reconstruct the dark-energy equation of state w(z) without assuming its form.

>>> import wde_rs as wde
>>> post = wde.Posterior(wde.Bins(n=6, z_max=2.5), ["pantheon-plus", "desi-dr2", "cmb-early"])
>>> post.sample(seed=1).converged
True
"""

import lazy_loader

from wde_rs._core import VERSION

__version__ = VERSION
# Each name of the stub beside this file is imported on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
