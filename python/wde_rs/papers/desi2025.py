"""DESI DR2: the fits of arXiv:2503.14738, and the extended models of arXiv:2503.14743.

The published values were read where other papers and codes quote them.
"""

from pathlib import Path
from typing import Any, NamedTuple

from wde_rs._util.files import write
from wde_rs._util.workers import side_by_side
from wde_rs.analysis.results import Results
from wde_rs.api.cells import Cell, Work, laid_out
from wde_rs.api.grid import quoted
from wde_rs.output import contours, curves, latex
from wde_rs.spec.settings import Sampler, Settings

_DESI, _CMB = "desi-dr2", "cmb-planck-lensing"
_BOTH = f"{_DESI}+{_CMB}"
_PLUS, _UNION, _DES = (f"{_BOTH}+{name}" for name in ("pantheon-plus", "union3", "des-dovekie"))
_EXTRA: dict[str, Any] = {"": {}, "omk": {"omk": (-0.3, 0.3)}, "mnu": {"mnu": (0, 5)}}
_BINS = {"kind": "bins", "z_edges": [0.525, 1.05, 1.575, 2.1], "name": "4 bins"}


class _Row(NamedTuple):
    """`published` names each value, as "H0 68.17 ± 0.28; Δχ² -1.0". A bare name has none."""

    model: Any
    data: str
    published: str
    extra: str = ""


_TABLES = {
    "ΛCDM and wCDM, arXiv:2503.14738": [
        _Row("lcdm", _DESI, "omegam 0.2975 ± 0.0086; hrd 101.54 ± 0.73"),
        _Row("lcdm", f"{_DESI}+bbn", "omegam 0.2977 ± 0.0086; H0 68.51 ± 0.58"),
        _Row("lcdm", _CMB, "omegam 0.3169 ± 0.0065; H0 67.14 ± 0.47"),
        _Row("lcdm", _BOTH, "omegam 0.3027 ± 0.0036; H0 68.17 ± 0.28"),
        _Row("lcdm", _DESI, "omk 0.025 ± 0.041", "omk"),
        _Row("lcdm", _BOTH, "omegam 0.3034 ± 0.0037; H0 68.50 ± 0.33; omk 0.0023 ± 0.0011", "omk"),
        _Row("lcdm", _BOTH, "mnu < 0.064", "mnu"),
        _Row("wcdm", _DESI, "omegam 0.2969 ± 0.0089; w0 -0.916 ± 0.078"),
        _Row("wcdm", _BOTH, "omegam 0.2927 ± 0.0073; H0 69.51 ± 0.92; w0 -1.055 ± 0.036"),
        _Row("wcdm", _PLUS, "omegam 0.3047 ± 0.0051; w0 -0.995 ± 0.023"),
        _Row("wcdm", _UNION, "w0 -0.997 ± 0.027"),
        _Row("wcdm", _BOTH, "mnu < 0.085", "mnu"),
    ],
    "w0waCDM, arXiv:2503.14738": [
        _Row("w0wa", _DESI, "w0 -0.48 +0.35 -0.17; Δχ² -4.7"),
        _Row(
            "w0wa", f"{_DESI}+pantheon-plus", "w0 -0.888 +0.055 -0.064; wa -0.17 ± 0.46; Δχ² -4.9"
        ),
        _Row("w0wa", f"{_DESI}+union3", "w0 -0.70 ± 0.11; wa -0.99 ± 0.57; Δχ² -10.1"),
        _Row("w0wa", f"{_DESI}+cmb-early", "w0 -0.43 ± 0.22; wa -1.72 ± 0.64; Δχ² -8.0"),
        _Row("w0wa", _BOTH, "omegam 0.353 ± 0.021; w0 -0.42 ± 0.21; wa -1.75 ± 0.58; Δχ² -12.5"),
        _Row("w0wa", _PLUS, "H0 67.51 ± 0.59; w0 -0.838 ± 0.055; wa -0.62 +0.22 -0.19; Δχ² -10.7"),
        _Row("w0wa", _UNION, "H0 65.91 ± 0.84; w0 -0.667 ± 0.088; wa -1.09 +0.31 -0.27; Δχ² -17.4"),
        _Row("w0wa", _DES, "H0; w0; wa; Δχ²"),
        _Row("w0wa", _PLUS, "omk 0.0011 ± 0.0013; w0 -0.853 ± 0.057; wa -0.54 ± 0.22", "omk"),
        _Row("w0wa", _BOTH, "mnu < 0.163", "mnu"),
        _Row("w0wa", _PLUS, "mnu < 0.117", "mnu"),
        _Row("w0wa", _UNION, "mnu < 0.139", "mnu"),
    ],
    "Other models, arXiv:2503.14743": [
        _Row("ba", _UNION, "Δχ² -17.3"),
        _Row("exp", _UNION, "Δχ² -17.5"),
        _Row("log", _UNION, "Δχ² -17.6"),
        _Row("jbp", _UNION, "Δχ² -13.6"),
        _Row("mirage", _UNION, "Δχ² -16.2"),
        _Row("algebraic-thawing", _UNION, "Δχ² -6.9"),
        _Row("calibrated-thawing", _UNION, "Δχ² -2.5"),
        _Row(_BINS, _UNION, "w1; w2; w3; w4; Δχ²"),
        _Row("gp", _UNION, "sigma_f"),
    ],
}
_REASONS = """\
Limits are 68%, and one-sided ones 95%. Why ours differ:

- DESI's CMB has Planck's CamSpec spectra and Commander, which we lack. Ours has plik_lite, whose
  errors are wider, and a table for low-ℓ TT. Every row with the CMB differs for that reason: its
  means by under σ, and its Δχ² by under 2. The rows without it differ by sampling noise.
- DESI's third supernova sample is DES-SN5YR, with Δχ² = −21.0. Ours is DES-Dovekie, its later
  recalibration, so that row has no published twin.
- The neutrino limits beyond ΛCDM's are those of the companion paper, arXiv:2503.14744.
- Our last bin holds to a = 0, and our Gaussian process has priors of its own on its amplitude and
  length. We found no published numbers for either: compare their figures.
"""


def _lines(row: _Row, cell: Cell) -> list[list[str]]:
    """The model, the data, a quantity, our value and the published one."""
    assert cell.run
    lines = []
    for k, item in enumerate(row.published.split("; ")):
        name, _, published = item.partition(" ")
        ours = f"{cell.delta_chi2:.1f}" if name == "Δχ²" else quoted(cell.run.statistics[name])
        titles = ["", ""] if k else [cell.model_title, cell.data_title]
        lines.append([*titles, name, ours, published])
    return lines


def _figures(runs: dict[tuple[str, str, str], Results], folder: Path) -> None:
    samples = {"DESI + CMB": _BOTH, "+ Pantheon+": _PLUS, "+ Union3": _UNION, "+ DES-Dovekie": _DES}
    shown = {name: runs["w0wa", data, ""] for name, data in samples.items()}
    figures = {"w0wa": contours.contours(shown, "w0", "wa")}
    models = {"w0waCDM": "w0wa", "4 bins": "4 bins", "Gaussian process": "gp"}
    found = {name: runs[model, _UNION, ""].quantiles("w") for name, model in models.items()}
    figures["w"] = curves.overlay(found, None)
    for name, figure in figures.items():
        write(folder / f"{name}.png", figure)
        write(folder / f"{name}.pdf", figure)


def reproduce(folder: Path) -> str:
    """Write the tables and the figures into `folder`, and return the tables."""
    base = Settings([], sampler=Sampler(seed=1))
    rows = [row for table in _TABLES.values() for row in table]

    def filled(row: _Row) -> Cell:
        (cell,) = laid_out(base, [row.model], [row.data], [_EXTRA[row.extra]])
        return Work(mocks=0, evidence=False, contest="Δχ²" in row.published)(cell)

    cells = side_by_side(filled, rows)
    for cell in cells:
        if cell.error:
            raise ValueError(f"{cell.model_title} on {cell.data_title}: {cell.error}")
    runs: dict[tuple[str, str, str], Results] = {
        (cell.model, cell.data, cell.extra): cell.run for cell in cells if cell.run
    }
    _figures(runs, folder)

    labels = {name: f"${run.posterior.label(name)}$" for run in runs.values() for name in run.names}
    heads, pages, tabulars, done = ["Model", "Data", "", "Ours", "Published"], [], [], iter(cells)
    for paper, table in _TABLES.items():
        lines = [line for row in table for line in _lines(row, next(done))]
        markdown = (f"| {' | '.join(line)} |" for line in [heads, ["---"] * len(heads), *lines])
        pages.append("\n".join([f"### {paper}\n", *markdown]))
        typeset = [
            [
                *map(latex.escaped, line[:2]),
                labels.get(line[2], r"$\Delta\chi^2$"),
                *map(latex.number, line[3:]),
            ]
            for line in lines
        ]
        tabulars.append(latex.tabular(heads, typeset, 3))
    tables = "\n\n".join([*pages, _REASONS])
    write(folder / "tables.md", tables)
    write(folder / "tables.tex", "\n".join(tabulars))
    citations = dict.fromkeys(citation for run in runs.values() for citation in run.citations)
    write(folder / "references.bib", latex.bibtex(citations))
    return tables.rstrip()
