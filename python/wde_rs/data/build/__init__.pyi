from . import nodes as nodes
from .sets import changed as changed
from .sets import own as own
from .sets import rebuild as rebuild
