"""Building data sets from tables, the same way for users' and for shipped ones."""

import lazy_loader

# Each name of the stub is imported on first use, so shipped sets load without polars or SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
