from . import evidence as evidence
from . import significance as significance
from . import verification as verification
