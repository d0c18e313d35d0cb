from . import data as data
from . import models as models
from . import ohd as ohd
from . import report as report
from ._core import get_threads as get_threads
from ._core import set_threads as set_threads
from ._util.errors import CambWarning as CambWarning
from ._util.errors import ExtrapolationError as ExtrapolationError
from ._util.errors import ExtrapolationWarning as ExtrapolationWarning
from ._util.errors import NotConvergedError as NotConvergedError
from .api.comparison import compare as compare
from .api.posterior import Posterior as Posterior
from .api.posterior import load as load
from .api.run import Run as Run
from .spec.description import Observable as Observable
from .spec.formulas import Formula as Formula
from .spec.models import LCDM as LCDM
from .spec.models import W0WA as W0WA
from .spec.models import WCDM as WCDM
from .spec.models import Bins as Bins
from .spec.settings import CorrelationPrior as CorrelationPrior
from .spec.settings import Model as Model
from .spec.settings import Sampler as Sampler

__version__: str
