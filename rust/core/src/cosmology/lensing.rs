//! Moments of the potential along the line of sight, through which the CMB sees the late universe.
//!
//! With x = χ/χ*, W = 1 − x and the potential u = D/a, they are, as sums over growth's epochs:
//!
//! - 0 to 5: ∫ W² u² x^p dx for p = 0, ½, 1, 1½, 2 and 3, which give linear lensing at any L;
//! - 6 and 7: ∫ W² u⁴ a² x^p dx for p = 0 and 1, for non-linear growth;
//! - 8 and 9: ∫ (du/dx)² x^p dx since reionisation, for p = 1 and 2, for the ISW effect.

use std::ops::Range;

use super::growth::EPOCHS;
use super::stage::{Cosmology, Stage};
use crate::numerics::real::Real;

pub const MOMENTS: usize = 10;
/// The first step after reionisation. Before it, the potential decays because of radiation.
const LATE: usize = 5;

type Slots = [usize; EPOCHS.len()];

#[derive(Clone)]
pub struct Lensing {
    /// The slots of u and of χ at each epoch.
    potential: Slots,
    radial: Slots,
    /// a² in the middle of each step.
    squares: Vec<f64>,
    pub moments: Range<usize>,
}

/// One step: x in its middle, its length in x, and u at its two ends.
struct Slice<T> {
    x: T,
    length: T,
    early: T,
    late: T,
}

impl Lensing {
    pub fn new(cosmology: &mut Cosmology, potential: Slots, radial: Slots) -> Self {
        let squares = EPOCHS.windows(2).map(|ends| (-ends[0] - ends[1]).exp()).collect();
        Self { potential, radial, squares, moments: cosmology.reserve(MOMENTS) }
    }

    /// `scale` is 1/χ*.
    #[inline(always)]
    fn slice<T: Real>(&self, values: &[T], k: usize, scale: T) -> Slice<T> {
        let (far, near) = (values[self.radial[k]] * scale, values[self.radial[k + 1]] * scale);
        let (early, late) = (values[self.potential[k]], values[self.potential[k + 1]]);
        Slice { x: (far + near) * 0.5, length: far - near, early, late }
    }
}

impl Stage for Lensing {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let scale = values[self.radial[0]].inverse();
        let mut sums = [scale.splat(0.0); MOMENTS];
        for (k, &a2) in self.squares.iter().enumerate() {
            let Slice { x, length, early, late } = self.slice(values, k, scale);
            let linear = (x - 1.0) * (x - 1.0) * length * (early * late);
            let (half, nonlinear) = (linear * x.root(), linear * (early * late) * a2);
            sums[0] += linear;
            sums[1] += half;
            sums[2] += linear * x;
            sums[3] += half * x;
            sums[4] += linear * (x * x);
            sums[5] += linear * (x * x * x);
            sums[6] += nonlinear;
            sums[7] += nonlinear * x;
            if k >= LATE {
                let isw = (early - late) * (early - late) * x / length;
                sums[8] += isw;
                sums[9] += isw * x;
            }
        }
        values[self.moments.clone()].copy_from_slice(&sums);
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], _: &mut [T]) {
        let scale = values[self.radial[0]].inverse();
        let mut s = [scale; MOMENTS];
        s.copy_from_slice(&slopes[self.moments.clone()]);
        for (k, &a2) in self.squares.iter().enumerate() {
            let Slice { x, length, early, late } = self.slice(values, k, scale);
            let (root, kernel, power) = (x.root(), (x - 1.0) * (x - 1.0), early * late);
            let linear = kernel * length * power;
            let by_nonlinear = (s[6] + s[7] * x) * a2;
            let by_linear = s[0]
                + (s[1] + s[3] * x) * root
                + (s[2] + (s[4] + s[5] * x) * x) * x
                + by_nonlinear * power;
            let bend = (s[1] + s[3] * x * 3.0) * 0.5 / root
                + s[2]
                + (s[4] * 2.0 + s[5] * x * 3.0) * x
                + s[7] * power * a2;
            let mut by_x = linear * bend + by_linear * (x - 1.0) * length * power * 2.0;
            let mut by_length = by_linear * kernel * power;
            let by_power = by_linear * kernel * length + by_nonlinear * linear;
            let mut by_fall = scale.splat(0.0);
            if k >= LATE {
                let (rate, weight) = ((early - late) / length, (s[8] + s[9] * x) * x);
                by_x += rate * (early - late) * (s[8] + s[9] * x * 2.0);
                by_length -= rate * rate * weight;
                by_fall = rate * weight * 2.0;
            }
            slopes[self.potential[k]] += by_power * late + by_fall;
            slopes[self.potential[k + 1]] += by_power * early - by_fall;
            slopes[self.radial[k]] += (by_x * 0.5 + by_length) * scale;
            slopes[self.radial[k + 1]] += (by_x * 0.5 - by_length) * scale;
            slopes[self.radial[0]] -= (by_x * x + by_length * length) * scale;
        }
    }

    fn cost(&self) -> usize {
        45 * self.squares.len()
    }
}
