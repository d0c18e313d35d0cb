//! Recombination: z* and z_drag from fits to CAMB, and the sound horizons
//! r = ∫ c_s da/(a² H) with the model's own H(a).
//!
//! Fixed nodes carry the integrals to a reference epoch. A parabola through three nodes around it
//! carries them the short way on to each walker's z* and z_drag.

use super::densities::{C, N_EFF, PHOTONS, one_species, radiation};
use super::expansion::Expansion;
use super::neutrino_fit;
use super::neutrinos::Neutrinos;
use super::parameters::{Parameters, cosmological_parameters};
use super::recombination_fit::{DRAG, KINK, PIVOT, PROBE, STAR};
use super::stage::{Cosmology, Stage};
use super::today::Today;
use crate::error::Result;
use crate::numerics::quadrature::gauss;
use crate::numerics::real::Real;

/// ln(1 + z) of the reference epoch, z = 1089.
pub const REFERENCE: f64 = 6.994;
/// 1, and enough more to keep g finite where dark energy is all there is.
const WHOLE: f64 = 1.0 + 1e-12;
const SPACING: f64 = 0.06;
/// The three nodes around the reference epoch, then those before it. One at [`PROBE`] follows.
const NODES: usize = 3 + 8;

/// The integral of the parabola from the reference to δ is Σ ℓ_i(δ) g_i; these are the ℓ_i.
const REACH: [[f64; 4]; 3] = [
    [0.0, 0.0, -0.25 / SPACING, 1.0 / (6.0 * SPACING * SPACING)],
    [0.0, 1.0, 0.0, -1.0 / (3.0 * SPACING * SPACING)],
    [0.0, 0.0, 0.25 / SPACING, 1.0 / (6.0 * SPACING * SPACING)],
];

/// ln(1 + z) = Σ smooth_ij u^i v^j + k bend·(1, u, v) + g rise·(1, u, v), where u and v are the
/// logarithms of ω_b and ω_bc over their pivots, k = max(0, ln(ω_b/KINK)), and g = −ln(1 − Ω_DE)
/// at the probe.
///
/// Other neutrinos than the default add the terms of [`neutrino_fit`], which are
/// monomials in u, v, n = N_eff − 3.044 and e = ln(1 + E/10). E is what their mass adds to the
/// density at the probe, beyond the default's, in massless species.
pub struct Fit {
    pub smooth: [&'static [f64]; 6],
    pub bend: [f64; 3],
    pub rise: [f64; 3],
}

/// u, v, n, e and g, or the derivatives by them.
#[derive(Clone, Copy)]
struct Variables<T> {
    monomial: [T; 4],
    g: T,
}

impl Fit {
    /// The fit less [`REFERENCE`], and its derivatives but for those of the `neutrinos`' terms.
    #[inline(always)]
    fn at<T: Real>(&self, at: Variables<T>, neutrinos: &[f64]) -> (T, Variables<T>) {
        let Variables { monomial: [u, v, ..], g } = at;
        let zero = u.splat(0.0);
        let (mut value, mut by_u, mut by_v) = (zero, zero, zero);
        for i in (0..self.smooth.len()).rev() {
            by_u = by_u.fma(u, value);
            by_v = by_v.fma(u, v.polynomial_slope(self.smooth[i]));
            value = value.fma(u, v.polynomial(self.smooth[i]));
        }
        let past = u - (KINK / PIVOT.0).ln();
        let k = past.below(zero, zero, past);
        let bend = u * self.bend[1] + v * self.bend[2] + self.bend[0];
        let rise = u * self.rise[1] + v * self.rise[2] + self.rise[0];
        value = value + k * bend + g * rise - REFERENCE;
        by_u = by_u + k * self.bend[1] + g * self.rise[1] + past.below(zero, zero, bend);
        by_v = by_v + k * self.bend[2] + g * self.rise[2];

        for (term, &coefficient) in neutrino_fit::TERMS.iter().zip(neutrinos) {
            let mut product = zero.splat(coefficient);
            for &variable in *term {
                product = product * at.monomial[variable];
            }
            value += product;
        }
        (value, Variables { monomial: [by_u, by_v, zero, zero], g: rise })
    }
}

/// Adds the derivatives of the terms of [`neutrino_fit`] to `slopes`.
#[inline(always)]
fn add_neutrino_slopes<T: Real>(coefficients: &[f64], at: [T; 4], slopes: &mut [T; 4]) {
    for (term, &coefficient) in neutrino_fit::TERMS.iter().zip(coefficients) {
        let mut product = at[0].splat(coefficient);
        for (place, &variable) in term.iter().enumerate() {
            let mut others = product;
            for &later in &term[place + 1..] {
                others = others * at[later];
            }
            slopes[variable] += others;
            product = product * at[variable];
        }
    }
}

/// The slots of an epoch's redshift and sound horizon.
#[derive(Clone, Copy)]
pub struct Epoch {
    pub redshift: usize,
    pub horizon: usize,
}

/// The stages that it reads.
pub struct Sources<'a> {
    pub today: &'a Today,
    pub expansion: &'a Expansion,
    pub neutrinos: Option<&'a Neutrinos>,
}

#[derive(Clone)]
pub struct Recombination {
    ombh2: usize,
    cold: usize,
    /// ω_b and ω_c, each with the range over which the epochs are fitted. Beyond it they are NaN.
    fitted: Vec<(usize, (f64, f64))>,
    /// ω_DE and 100/H at its first node, and χ at the reference epoch.
    dark: usize,
    inverse: usize,
    reference: usize,
    /// N_eff, and radiation at the probe, unless the neutrinos are the default.
    neutrinos: Option<(usize, usize)>,
    /// One massless species, and the default radiation, at the probe.
    species: f64,
    default_radiation: f64,
    /// R/ω_b at each node.
    loading: [f64; NODES],
    /// What turns 100/H into Mpc: per unit x at the first three nodes, and in all at the rest.
    length: [f64; NODES],
    pub star: Epoch,
    pub drag: Epoch,
    /// Dark energy's share at the reference epoch, and χ at last scattering.
    pub share: usize,
    pub radial: usize,
}

/// The ln(1 + z) of each node but the probe, and its weight.
fn rule() -> impl Iterator<Item = (f64, f64)> {
    let around = [-SPACING, 0.0, SPACING].map(|shift| (REFERENCE + shift, 1.0));
    // Earlier times are smooth in t = √(a/a_ref).
    let before = gauss(NODES - 3, 0.0, 1.0).map(|(t, dt)| (REFERENCE - 2.0 * t.ln(), 2.0 * dt / t));
    around.into_iter().chain(before)
}

/// The ln(1 + z) at which it needs H.
pub fn nodes() -> impl Iterator<Item = f64> {
    rule().map(|(x, _)| x).chain([PROBE])
}

impl Recombination {
    /// Its [`nodes`] begin at the expansion's `first`. `reference` is the slot of χ there.
    pub fn new(
        cosmology: &mut Cosmology,
        parameters: &Parameters,
        sources: &Sources,
        first: usize,
        reference: usize,
    ) -> Result<Self> {
        let (mut loading, mut length, mut fitted) = ([0.0; NODES], [0.0; NODES], vec![]);
        for (i, (x, dx)) in rule().enumerate() {
            loading[i] = 0.75 / PHOTONS * (-x).exp();
            length[i] = dx * x.exp() * C / 100.0;
        }
        for declared in cosmological_parameters() {
            if matches!(&*declared.name, "ombh2" | "omch2") {
                fitted.push((parameters.slot(&declared.name)?, declared.limits));
            }
        }
        Ok(Self {
            ombh2: parameters.slot("ombh2")?,
            cold: sources.today.cold,
            fitted,
            dark: sources.expansion.dark.start + first,
            inverse: sources.expansion.inverse.start + first,
            reference,
            neutrinos: sources
                .neutrinos
                .map(|stage| (stage.nnu, stage.radiation.start + first + NODES)),
            species: one_species() * (4.0 * PROBE).exp(),
            default_radiation: radiation((-PROBE).exp()),
            loading,
            length,
            star: Epoch { redshift: cosmology.reserve_one(), horizon: cosmology.reserve_one() },
            drag: Epoch { redshift: cosmology.reserve_one(), horizon: cosmology.reserve_one() },
            share: cosmology.reserve_one(),
            radial: cosmology.reserve_one(),
        })
    }

    /// c_s/c = 1/√(3 (1 + R)) at each node.
    #[inline(always)]
    fn sound_speeds<T: Real>(&self, ombh2: T) -> [T; NODES] {
        let mut speeds = [ombh2; NODES];
        for i in 0..NODES {
            speeds[i] = (ombh2 * (3.0 * self.loading[i]) + 3.0).inverse_root();
        }
        speeds
    }

    /// Ω_DE at one of its nodes.
    #[inline(always)]
    fn share_at<T: Real>(&self, values: &[T], node: usize) -> T {
        values[self.dark + node] * values[self.inverse + node] * values[self.inverse + node]
    }

    /// The fit for last scattering or for drag, and its neutrinos' coefficients.
    fn fit(&self, star: bool) -> (&'static Fit, &'static [f64]) {
        let (fit, neutrinos) =
            if star { (&STAR, &neutrino_fit::STAR) } else { (&DRAG, &neutrino_fit::DRAG) };
        (fit, if self.neutrinos.is_some() { neutrinos } else { &[] })
    }

    #[inline(always)]
    fn shift<T: Real>(&self, at: Variables<T>, star: bool) -> (T, Variables<T>) {
        let (fit, neutrinos) = self.fit(star);
        fit.at(at, neutrinos)
    }

    /// 1 + E/10.
    #[inline(always)]
    fn mass_excess<T: Real>(&self, nnu: T, radiation: T) -> T {
        ((radiation - self.default_radiation) * (1.0 / self.species) - (nnu - N_EFF)) * 0.1 + 1.0
    }

    #[inline(always)]
    fn variables<T: Real>(&self, values: &[T]) -> Variables<T> {
        let (mut ombh2, zero) = (values[self.ombh2], values[0].splat(0.0));
        for &(slot, range) in &self.fitted {
            ombh2 = values[slot].within(range, ombh2, zero.splat(f64::NAN));
        }
        let u = (ombh2 * (1.0 / PIVOT.0)).logarithm();
        let v = (values[self.cold] * (1.0 / PIVOT.1)).logarithm();
        let g = (zero.splat(WHOLE) - self.share_at(values, NODES)).logarithm() * -1.0;
        let (mut n, mut e) = (zero, zero);
        if let Some((nnu, radiation)) = self.neutrinos {
            n = values[nnu] - N_EFF;
            e = self.mass_excess(values[nnu], values[radiation]).logarithm();
        }
        Variables { monomial: [u, v, n, e], g }
    }

    /// Carries an epoch's slopes back to the fit's variables and to c_s/H at the first nodes.
    #[inline(always)]
    fn epoch_backward<T: Real>(
        &self,
        values: &[T],
        slopes: &mut [T],
        by: &mut Slopes<T>,
        star: bool,
    ) {
        let epoch = if star { self.star } else { self.drag };
        let (shift, mut by_variables) = self.shift(by.at, star);
        add_neutrino_slopes(self.fit(star).1, by.at.monomial, &mut by_variables.monomial);
        let by_distance = if star { slopes[self.radial] } else { shift.splat(0.0) };
        let by_horizon = slopes[epoch.horizon];
        let mut by_shift = slopes[epoch.redshift] * (values[epoch.redshift] + 1.0);
        for i in 0..3 {
            let reach = shift.polynomial(&REACH[i]);
            by.sound[i] -= by_horizon * reach;
            slopes[self.inverse + i] += by_distance * reach * self.length[i];
            by_shift += (by_distance - by_horizon * by.speeds[i])
                * shift.polynomial_slope(&REACH[i])
                * (values[self.inverse + i] * self.length[i]);
        }
        for k in 0..4 {
            by.variables.monomial[k] += by_shift * by_variables.monomial[k];
        }
        by.variables.g += by_shift * by_variables.g;
    }
}

/// What the two epochs share on the way back: their variables and c_s, and the slopes by the
/// variables and by c_s/H.
struct Slopes<T> {
    at: Variables<T>,
    speeds: [T; NODES],
    variables: Variables<T>,
    sound: [T; NODES],
}

impl Stage for Recombination {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let (at, speeds) = (self.variables(values), self.sound_speeds(values[self.ombh2]));
        let shifts = [self.shift(at, true).0, self.shift(at, false).0];
        let mut horizon = at.g.splat(0.0);
        for i in 3..NODES {
            horizon += speeds[i] * values[self.inverse + i] * self.length[i];
        }
        values[self.share] = self.share_at(values, 1);
        values[self.radial] = values[self.reference];
        for (k, epoch) in [self.star, self.drag].into_iter().enumerate() {
            values[epoch.redshift] = (shifts[k] + REFERENCE).exponential() - 1.0;
            values[epoch.horizon] = horizon;
            for i in 0..3 {
                let distance =
                    shifts[k].polynomial(&REACH[i]) * values[self.inverse + i] * self.length[i];
                values[epoch.horizon] -= distance * speeds[i];
                if k == 0 {
                    values[self.radial] += distance;
                }
            }
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], _: &mut [T]) {
        let zero = values[0].splat(0.0);
        let mut by = Slopes {
            at: self.variables(values),
            speeds: self.sound_speeds(values[self.ombh2]),
            variables: Variables { monomial: [zero; 4], g: zero },
            sound: [slopes[self.star.horizon] + slopes[self.drag.horizon]; NODES],
        };
        by.sound[..3].fill(zero);
        self.epoch_backward(values, slopes, &mut by, true);
        self.epoch_backward(values, slopes, &mut by, false);
        slopes[self.reference] += slopes[self.radial];

        let [by_u, by_v, by_n, by_e] = by.variables.monomial;
        slopes[self.ombh2] += by_u / values[self.ombh2];
        slopes[self.cold] += by_v / values[self.cold];
        if let Some((nnu, radiation)) = self.neutrinos {
            let by_excess = by_e * 0.1 / self.mass_excess(values[nnu], values[radiation]);
            slopes[nnu] += by_n - by_excess;
            slopes[radiation] += by_excess * (1.0 / self.species);
        }
        for i in 0..NODES {
            let (speed, slope) = (by.speeds[i], by.sound[i] * by.speeds[i] * self.length[i]);
            slopes[self.inverse + i] += slope;
            slopes[self.ombh2] +=
                slope * values[self.inverse + i] * speed * speed * (-1.5 * self.loading[i]);
        }
        let by_probe = by.variables.g / (zero.splat(WHOLE) - self.share_at(values, NODES));
        for (node, by_share) in [(1, slopes[self.share]), (NODES, by_probe)] {
            let inverse = values[self.inverse + node];
            slopes[self.dark + node] += by_share * inverse * inverse;
            slopes[self.inverse + node] += by_share * inverse * values[self.dark + node] * 2.0;
        }
    }

    fn cost(&self) -> usize {
        400
    }
}
