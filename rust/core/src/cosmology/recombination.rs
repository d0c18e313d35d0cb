//! Recombination: z* and z_drag from fits to CAMB, and the sound horizons
//! r = ∫ c_s da/(a² H) with the model's own H(a).
//!
//! Fixed nodes carry the integrals to a reference epoch. A parabola through three nodes around it
//! carries them the short way on to each walker's z* and z_drag.

use super::densities::{C, PHOTONS};
use super::recombination_fit::{DRAG, KINK, PIVOT, PROBE, STAR};
use super::slots::{OMBCH2, OMBH2, OMCH2, RDRAG, RSTAR, SHARESTAR, Slots, ZDRAG, ZSTAR};
use crate::numerics::quadrature::gauss;
use crate::numerics::real::Real;

/// ln(1 + z) of the reference epoch, z = 1089.
pub const REFERENCE: f64 = 6.994;
/// The ranges of ω_b and ω_c over which the epochs are fitted. Beyond them they are NaN.
pub const FITTED: [(f64, f64); 2] = [(0.005, 0.1), (0.001, 0.99)];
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
pub struct Fit {
    pub smooth: [&'static [f64]; 6],
    pub bend: [f64; 3],
    pub rise: [f64; 3],
}

/// The slots of each epoch's redshift and sound horizon.
const EPOCHS: [(usize, usize); 2] = [(ZSTAR, RSTAR), (ZDRAG, RDRAG)];

impl Fit {
    /// The fit less [`REFERENCE`], and its derivatives by u, v and g.
    #[inline(always)]
    fn at<T: Real>(&self, u: T, v: T, g: T) -> [T; 4] {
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
        let rise = u * self.rise[1] + v * self.rise[2] + self.rise[0];
        [
            value + k * bend + g * rise - REFERENCE,
            by_u + k * self.bend[1] + g * self.rise[1] + past.below(zero, zero, bend),
            by_v + k * self.bend[2] + g * self.rise[2],
            rise,
        ]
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
        x.push(PROBE);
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

    /// Ω_DE at one of its nodes.
    #[inline(always)]
    fn share<T: Real>(&self, v: &Slots<T>, node: usize) -> T {
        let inverse = v.inverse_hubble[self.first + node];
        v.dark[self.first + node] * inverse * inverse
    }

    /// [`Fit::at`] for each epoch.
    #[inline(always)]
    fn epochs<T: Real>(&self, slots: &Slots<T>) -> [[T; 4]; 2] {
        let (ombh2, omch2) = (slots.scalars[OMBH2], slots.scalars[OMCH2]);
        let nan = ombh2.splat(f64::NAN);
        let ombh2 = omch2.within(FITTED[1], ombh2.within(FITTED[0], ombh2, nan), nan);
        let u = (ombh2 * (1.0 / PIVOT.0)).logarithm();
        let v = (slots.scalars[OMBCH2] * (1.0 / PIVOT.1)).logarithm();
        let g = (u.splat(WHOLE) - self.share(slots, NODES)).logarithm() * -1.0;
        [STAR.at(u, v, g), DRAG.at(u, v, g)]
    }

    #[inline(always)]
    pub fn forward<T: Real>(&self, v: &mut Slots<T>) {
        let inverse = &v.inverse_hubble[self.first..][..NODES];
        v.scalars[SHARESTAR] = self.share(v, 1);
        let speeds = self.sound_speeds(v.scalars[OMBH2]);
        let epochs = self.epochs(v);
        let mut horizon = speeds[0].splat(0.0);
        for i in 3..NODES {
            horizon += speeds[i] * inverse[i] * self.length[i];
        }
        let star = v.radial.len() - 1;
        v.radial[star] = v.radial[self.stop];
        for e in 0..2 {
            let (shift, (z, r)) = (epochs[e][0], EPOCHS[e]);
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
        let epochs = self.epochs(v);
        let zero = speeds[0].splat(0.0);
        let by_star = s.radial[s.radial.len() - 1];
        s.radial[self.stop] += by_star;

        // The slope with respect to c_s/H at each node.
        let mut by_sound = [s.scalars[RSTAR] + s.scalars[RDRAG]; NODES];
        by_sound[..3].fill(zero);
        let mut by_probe = zero;
        for e in 0..2 {
            let ([shift, by_u, by_v, by_g], (z, r)) = (epochs[e], EPOCHS[e]);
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
            by_probe += by_shift * by_g / (zero.splat(WHOLE) - self.share(v, NODES));
        }
        for i in 0..NODES {
            let slope = by_sound[i] * speeds[i] * self.length[i];
            by_inverse[i] += slope;
            s.scalars[OMBH2] +=
                slope * inverse[i] * speeds[i] * speeds[i] * (-1.5 * self.loading[i]);
        }
        for (node, by_share) in [(1, s.scalars[SHARESTAR]), (NODES, by_probe)] {
            let (j, inverse) = (self.first + node, v.inverse_hubble[self.first + node]);
            s.dark[j] += by_share * inverse * inverse;
            s.inverse_hubble[j] += by_share * inverse * v.dark[j] * 2.0;
        }
    }
}
