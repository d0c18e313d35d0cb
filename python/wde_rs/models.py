"""The forms of w(a)."""

from wde_rs.spec.models import LCDM, W0WA, WCDM, Bins, Model

__all__ = ["LCDM", "W0WA", "WCDM", "Bins", "Model"]
