"""Questions put to a posterior: is w = −1, and how much of the answer is the prior?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
