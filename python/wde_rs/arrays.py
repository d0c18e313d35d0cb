"""The array type that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
