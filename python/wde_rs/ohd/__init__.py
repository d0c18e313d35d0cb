"""w(z) from measurements of H(z), by principal components (Yu, Yuan & Zhang, arXiv:1310.0870).

>>> from wde_rs import ohd
>>> fit = ohd.reconstruct(ohd.load("ohd-2013"))
>>> fit.N, fit.M
(10, 4)
"""

from wde_rs.ohd.bands import Band, Bands
from wde_rs.ohd.calibration import Coverage, coverage
from wde_rs.ohd.cosmology import Cosmology, DarkEnergy
from wde_rs.ohd.gp import GaussianProcess, gaussian_process
from wde_rs.ohd.measurements import Goodness, Measurements, load
from wde_rs.ohd.modes import DerivativePrior, Modes
from wde_rs.ohd.plots import plot, plot_comparison
from wde_rs.ohd.reconstruction import Comparison, Reconstruction, forecast, reconstruct
from wde_rs.ohd.report import save
from wde_rs.ohd.surveys import Nakagami, Survey, bao, chronometers, sandage_loeb

__all__ = [
    "Band",
    "Bands",
    "Comparison",
    "Cosmology",
    "Coverage",
    "DarkEnergy",
    "DerivativePrior",
    "GaussianProcess",
    "Goodness",
    "Measurements",
    "Modes",
    "Nakagami",
    "Reconstruction",
    "Survey",
    "bao",
    "chronometers",
    "coverage",
    "forecast",
    "gaussian_process",
    "load",
    "plot",
    "plot_comparison",
    "reconstruct",
    "sandage_loeb",
    "save",
]
