"""The forms of w(a)."""

from wde_rs.spec.formulas import Formula
from wde_rs.spec.models import LCDM, W0WA, WCDM, Bins
from wde_rs.spec.settings import Model

__all__ = ["LCDM", "W0WA", "WCDM", "Bins", "Formula", "Model"]
