//! Recombination: z* and z_drag from fits to CAMB, and the sound horizons
//! r = ∫ c_s da/(a² H) with the model's own H(a).
//!
//! Fixed nodes carry the integrals to a reference epoch. A parabola through three nodes around it
//! carries them the short way on to each walker's z* and z_drag.

use super::densities::{C, PHOTONS};
use super::recombination_fit::{DRAG, KINK, PIVOT, STAR};
use super::slots::{OMBCH2, OMBH2, RDRAG, RSTAR, SHARESTAR, Slots, ZDRAG, ZSTAR};
use crate::numerics::quadrature::gauss;
use crate::numerics::real::Real;

/// ln(1 + z) of the reference epoch, z = 1089.
pub const REFERENCE: f64 = 6.994;
const SPACING: f64 = 0.06;
/// The three nodes around the reference epoch, then those before it.
pub const NODES: usize = 3 + 8;

/// The integral of the parabola from the reference to δ is Σ ℓ_i(δ) g_i; these are the ℓ_i.
const REACH: [[f64; 4]; 3] = [
    [0.0, 0.0, -0.25 / SPACING, 1.0 / (6.0 * SPACING * SPACING)],
    [0.0, 1.0, 0.0, -1.0 / (3.0 * SPACING * SPACING)],
    [0.0, 0.0, 0.25 / SPACING, 1.0 / (6.0 * SPACING * SPACING)],
];

/// ln(1 + z) = Σ smooth_ij u^i v^j + k (bend_0 + bend_1 u + bend_2 v), where u and v are the
/// logarithms of ω_b and ω_bc over their pivots, and k = max(0, ln(ω_b/KINK)).
pub struct Fit {
    pub smooth: [&'static [f64]; 6],
    pub bend: [f64; 3],
}

/// Each epoch's fit, the rise of its ln z with dark energy's share, and its slots.
const EPOCHS: [(&Fit, f64, usize, usize); 2] =
    [(&STAR, 0.0159, ZSTAR, RSTAR), (&DRAG, 0.0134, ZDRAG, RDRAG)];

impl Fit {
    /// The fit, and its derivatives by u and v.
    #[inline(always)]
    fn at<T: Real>(&self, u: T, v: T) -> [T; 3] {
        let zero = u.splat(0.0);
        let [mut value, mut by_u, mut by_v] = [zero; 3];
        for i in (0..self.smooth.len()).rev() {
            by_u = by_u.fma(u, value);
            by_v = by_v.fma(u, v.polynomial_slope(self.smooth[i]));
            value = value.fma(u, v.polynomial(self.smooth[i]));
        }
        let past = u - (KINK / PIVOT.0).ln();
        let k = past.below(zero, zero, past);
        let bend = u * self.bend[1] + v * self.bend[2] + self.bend[0];
        let by_u = by_u + k * self.bend[1] + past.below(zero, zero, bend);
        [value + k * bend, by_u, by_v + k * self.bend[2]]
    }
}

#[derive(Clone)]
pub struct Recombination {
    /// The first of its nodes among the background's.
    first: usize,
    /// The stop at the reference epoch.
    stop: usize,
    /// R/ω_b at each node.
    loading: [f64; NODES],
    /// What turns 100/H into Mpc: per unit x at the first three nodes, and in all at the rest.
    length: [f64; NODES],
}

impl Recombination {
    /// Appends its nodes to `x`.
    pub fn new(x: &mut Vec<f64>, stop: usize) -> Self {
        let around = [-SPACING, 0.0, SPACING].map(|shift| (REFERENCE + shift, 1.0));
        // Earlier times are smooth in t = √(a/a_ref).
        let before =
            gauss(NODES - 3, 0.0, 1.0).map(|(t, dt)| (REFERENCE - 2.0 * t.ln(), 2.0 * dt / t));
        let mut this = Self { first: x.len(), stop, loading: [0.0; NODES], length: [0.0; NODES] };
        for (i, (node, dx)) in around.into_iter().chain(before).enumerate() {
            x.push(node);
            this.loading[i] = 0.75 / PHOTONS * (-node).exp();
            this.length[i] = dx * node.exp() * C / 100.0;
        }
        this
    }

    /// c_s/c = 1/√(3 (1 + R)) at each node.
    #[inline(always)]
    fn sound_speeds<T: Real>(&self, ombh2: T) -> [T; NODES] {
        let mut speeds = [ombh2; NODES];
        for i in 0..NODES {
            speeds[i] = (ombh2 * (3.0 * self.loading[i]) + 3.0).root().inverse();
        }
        speeds
    }

    /// For each epoch, ln(1 + z) − REFERENCE and its derivatives by u and v.
    #[inline(always)]
    fn epochs<T: Real>(scalars: &[T]) -> [[T; 3]; 2] {
        let u = (scalars[OMBH2] * (1.0 / PIVOT.0)).logarithm();
        let v = (scalars[OMBCH2] * (1.0 / PIVOT.1)).logarithm();
        let mut epochs = [EPOCHS[0].0.at(u, v), EPOCHS[1].0.at(u, v)];
        for e in 0..2 {
            epochs[e][0] += scalars[SHARESTAR] * EPOCHS[e].1 - REFERENCE;
        }
        epochs
    }

    #[inline(always)]
    pub fn forward<T: Real>(&self, v: &mut Slots<T>) {
        let inverse = &v.inverse_hubble[self.first..][..NODES];
        v.scalars[SHARESTAR] = v.dark[self.first + 1] * inverse[1] * inverse[1];
        let speeds = self.sound_speeds(v.scalars[OMBH2]);
        let epochs = Self::epochs(v.scalars);
        let mut horizon = speeds[0].splat(0.0);
        for i in 3..NODES {
            horizon += speeds[i] * inverse[i] * self.length[i];
        }
        let star = v.radial.len() - 1;
        v.radial[star] = v.radial[self.stop];
        for e in 0..2 {
            let (shift, (_, _, z, r)) = (epochs[e][0], EPOCHS[e]);
            v.scalars[z] = (shift + REFERENCE).exponential() - 1.0;
            v.scalars[r] = horizon;
            for i in 0..3 {
                let distance = shift.polynomial(&REACH[i]) * inverse[i] * self.length[i];
                v.scalars[r] = v.scalars[r] - distance * speeds[i];
                if z == ZSTAR {
                    v.radial[star] += distance;
                }
            }
        }
    }

    /// Carries the slopes `s` back through [`Recombination::forward`].
    #[inline(always)]
    pub fn backward<T: Real>(&self, v: &Slots<T>, s: &mut Slots<T>) {
        let inverse = &v.inverse_hubble[self.first..][..NODES];
        let by_inverse = &mut s.inverse_hubble[self.first..][..NODES];
        let speeds = self.sound_speeds(v.scalars[OMBH2]);
        let epochs = Self::epochs(v.scalars);
        let zero = speeds[0].splat(0.0);
        let by_star = s.radial[s.radial.len() - 1];
        s.radial[self.stop] += by_star;

        // The slope with respect to c_s/H at each node.
        let mut by_sound = [s.scalars[RSTAR] + s.scalars[RDRAG]; NODES];
        by_sound[..3].fill(zero);
        for e in 0..2 {
            let ([shift, by_u, by_v], (_, rise, z, r)) = (epochs[e], EPOCHS[e]);
            let by_distance = if z == ZSTAR { by_star } else { zero };
            let mut by_shift = s.scalars[z] * (v.scalars[z] + 1.0);
            for i in 0..3 {
                let reach = shift.polynomial(&REACH[i]);
                by_sound[i] = by_sound[i] - s.scalars[r] * reach;
                by_inverse[i] += by_distance * reach * self.length[i];
                by_shift += (by_distance - s.scalars[r] * speeds[i])
                    * shift.polynomial_slope(&REACH[i])
                    * (inverse[i] * self.length[i]);
            }
            s.scalars[OMBH2] += by_shift * by_u / v.scalars[OMBH2];
            s.scalars[OMBCH2] += by_shift * by_v / v.scalars[OMBCH2];
            s.scalars[SHARESTAR] += by_shift * rise;
        }
        for i in 0..NODES {
            let slope = by_sound[i] * speeds[i] * self.length[i];
            by_inverse[i] += slope;
            s.scalars[OMBH2] +=
                slope * inverse[i] * speeds[i] * speeds[i] * (-1.5 * self.loading[i]);
        }
        let by_share = s.scalars[SHARESTAR] * inverse[1];
        s.dark[self.first + 1] += by_share * inverse[1];
        by_inverse[1] += by_share * v.dark[self.first + 1] * 2.0;
    }
}
