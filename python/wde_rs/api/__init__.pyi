from . import drivers as drivers
from . import run as run
from . import running as running
from . import tension as tension
