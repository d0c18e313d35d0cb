"""Files that released versions wrote, less their figures and bands. They are never made again."""

import shutil
from pathlib import Path

FORMAT1, FORMAT2 = (Path(__file__).parent / name for name in ("format1", "format2"))


def copied(name, parent):
    """A copy of a stored run, which a test may change."""
    return Path(shutil.copytree(FORMAT1 / name, parent / name))
