"""Stock CAMB, for any of our w(a)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wde_rs._util.arrays import Array
from wde_rs.spec.models import Bins, DarkEnergyModel
from wde_rs.spec.multipoles import LAST, NODES


class Point(NamedTuple):
    """A model, and the values of its parameters and of the cosmology's, by name.

    CAMB's `thetastar`, which is θ* itself, may stand in place of H0.
    """

    model: DarkEnergyModel
    values: dict[str, float]


class Spectra(NamedTuple):
    """The spectra at the `multipoles` nodes, and σ8."""

    nodes: Array
    sigma8: float


def require_camb_takes(model: DarkEnergyModel, values: ArrayLike) -> None:
    """Refuse a density that jumps, or reaches 0 for any row of `values`: w has a pole there."""
    jumps = isinstance(model, Bins) and model.join == "step"
    if model.shown == "rho" and (
        jumps or (model.rho(np.geomspace(1e-3, 1e4, 300), values) <= 0).any()
    ):
        raise ValueError(
            "CAMB cannot take a density that jumps or passes 0, so neither can the CMB's spectra: "
            "use cmb-early, or keep the density smooth and positive over the whole of its ranges"
        )


def w_table(model: DarkEnergyModel, values: dict[str, float]) -> tuple[Array, Array]:
    """a and w(a), dense enough for CAMB's spline to give our H(z) to 1e-5."""
    require_camb_takes(model, [values[name] for name in model.names])
    a = [np.geomspace(1e-9, 0.1, 400, endpoint=False), np.linspace(0.1, 1, 1500)]
    if isinstance(model, Bins):
        edges, widths = model.lower_edges, model.widths
        if model.join == "linear":
            edges = edges + widths / 2
        if length := model.resolved().length:
            around, offsets = edges + widths / 2, np.linspace(0, 6 * min(length, 0.01), 40)
        else:
            # Points crowd towards each edge from both sides, so that even a step is placed exactly.
            around, offsets = (
                edges,
                np.minimum(edges, widths)[:, None] * np.geomspace(1e-6, 0.5, 40),
            )
        a += [(around[:, None] + sign * offsets).ravel().clip(1e-9, 1) for sign in (-1, 1)]
    table = np.unique(np.concatenate(a))
    table = table[np.r_[np.diff(table) > 1e-13 * table[1:], True]]
    return table, model.w(1 / table - 1, [values[name] for name in model.names])


def set_dark_energy(settings: Any, model: DarkEnergyModel, values: dict[str, float]) -> None:
    """Give CAMB's `settings` the model's w(a), with PPF perturbations.

    HMcode reads only w0 and wa, which CAMB would take from the table's last two points. It gets the
    w0wa whose ln ρ best fits the model's since a = 0.25, kept clear of w = 0 at early times.
    """
    settings.set_classes(dark_energy_model="ppf")
    settings.DarkEnergy.set_w_a_table(*w_table(model, values))
    a = np.linspace(0.25, 1, 200)
    ln_rho = np.log(model.rho(1 / a - 1, [values[name] for name in model.names]))
    design = -3 * np.column_stack([np.log(a), np.log(a) + 1 - a])
    above, wa = np.linalg.lstsq(design, ln_rho)[0]
    w0 = above - 1
    settings.DarkEnergy.w, settings.DarkEnergy.wa = w0, min(wa, -w0 - 0.1)


def settings_of(point: Point) -> Any:
    import camb

    # It warns of a mismatch in integrated times for many w(a); the error is 2e-10 in θ*.
    camb.config.print_fortran_warnings = False
    model, values = point
    settings = camb.CAMBparams()
    set_dark_energy(settings, model, values)
    cosmology = ("H0", "ombh2", "omch2", "omk", "tau", "mnu", "nnu", "thetastar")
    settings.set_cosmology(
        **{name: values[name] for name in cosmology if name in values},
        num_massive_neutrinos=3 if "mnu" in values else 1,
        theta_H0_range=(36, 112),
    )
    return settings


def spectra(point: Point) -> Spectra | str:
    """The spectra, or CAMB's reason for failing."""
    import camb

    try:
        settings = settings_of(point)
        settings.InitPower.set_params(
            As=1e-10 * np.exp(point.values["logA"]), ns=point.values["ns"]
        )
        settings.set_for_lmax(LAST, lens_potential_accuracy=8, lens_output_margin=1250)
        settings.WantTransfer = True
        results = camb.get_results(settings)
        TT, EE, _, TE = results.get_lensed_scalar_cls(LAST, "muK").T
        full = {"TT": TT, "TE": TE, "EE": EE, "PP": results.get_lens_potential_cls(LAST)[:, 0]}
    except (camb.CAMBError, camb.CAMBValueError) as error:
        return str(error)
    nodes = np.concatenate([full[name][ell] for name, ell in NODES.items()])
    if not np.isfinite(nodes).all():
        return "the spectra are not finite"
    return Spectra(nodes, float(results.get_sigma8_0()))


def background(task: tuple[Point, Array]) -> Array | str:
    """D_M and then H at each redshift, then θ* and r_d; or CAMB's reason for failing."""
    import camb

    point, z = task
    try:
        results = camb.get_background(settings_of(point))
    except (camb.CAMBError, camb.CAMBValueError) as error:
        return str(error)
    derived = results.get_derived_params()
    # CAMB's own transverse distances are integrated only to 1e-4.
    radial = results.comoving_radial_distance(z, tol=1e-8)
    distances = radial * np.sinc(np.sqrt(complex(results.curv)) * radial / np.pi).real
    return np.hstack(
        [distances, results.hubble_parameter(z), derived["thetastar"], derived["rdrag"]]
    )
