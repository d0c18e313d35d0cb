//! The linear growth of cold matter, D″ + (2 + H′/H) D′ = (3/2) Ω_cb D, with ′ = d/d ln a.
//!
//! With ε = √(Ω_cb/ω_cb), the potential u = D/a and the velocity v = D′/(a ε) obey
//!
//! u′ = ε v − u, v′ = (3/2) (ω_cb ε u − v),
//!
//! and both are constant in a universe of matter alone. Each step is fourth-order Magnus, which
//! needs only ∫ ε and ∫ (ln a − middle) ε over it. The grid gives those for any w(a), so a few steps
//! suffice.

use std::ops::Range;

use faer::Mat;

use super::densities::radiation;
use super::grid::Grid;
use super::recombination::REFERENCE;
use super::stage::{Cosmology, Stage};
use crate::numerics::linear::Linear;
use crate::numerics::quadrature::sorted;
use crate::numerics::real::{Real, inverse_factorials};

/// Values of ln(1 + z) from recombination to today, which are close enough for a step.
pub const EPOCHS: [f64; 15] =
    [REFERENCE, 5.8, 4.6, 3.6, 2.8, 2.16, 1.7, 1.35, 1.05, 0.8, 0.6, 0.42, 0.26, 0.12, 0.0];

/// cosh √q and sinh(√q)/√q as series in q, which is under 3.
const COSH: [f64; 7] = inverse_factorials(0, 2);
const SINH: [f64; 7] = inverse_factorials(1, 2);
/// In a step of fewer e-folds, their first terms are right to 3e-9.
const SHORT: f64 = 0.26;

/// (u, v) → e^(−5h/4) exp [[h/4, b], [c, −h/4]] (u, v), over h e-folds.
#[derive(Clone)]
struct Step {
    quarter: f64,
    /// [`COSH`] and [`SINH`], times the decay.
    even: [f64; 7],
    odd: [f64; 7],
}

#[derive(Clone)]
pub struct Growth {
    cold: usize,
    inverse: Range<usize>,
    /// Radiation's ω/a at the first epoch, which over ω_cb is a_eq/a.
    equality: f64,
    steps: Vec<Step>,
    /// From 100/H at the nodes to each step's b and c/ω_cb.
    integrals: Linear,
    couplings: Range<usize>,
    /// From the same to 100/H at the times that are wanted.
    interpolation: Linear,
    pub interpolated: Range<usize>,
    /// The decreasing ln(1 + z) at which the steps begin and end, and u and v there.
    times: Vec<f64>,
    potential: Range<usize>,
    velocity: Range<usize>,
}

/// The `wanted` times, and the [`EPOCHS`] that keep the steps between them short.
fn times(wanted: &[f64]) -> Vec<f64> {
    let mut times = sorted(wanted.iter().copied().chain(EPOCHS));
    for epochs in EPOCHS[..EPOCHS.len() - 1].windows(2) {
        let k = times.partition_point(|&x| x < epochs[1]);
        if times[k + 1] - times[k - 1] <= epochs[0] - epochs[1] && !wanted.contains(&epochs[1]) {
            times.remove(k);
        }
    }
    times.reverse();
    times
}

impl Growth {
    /// `cold` is the slot of ω_cb, and `inverse` that of 100/H at the first node. Growth is `wanted`
    /// at some ln(1 + z) up to the first epoch's, and for `lensing` at every epoch.
    pub fn new(
        cosmology: &mut Cosmology,
        cold: usize,
        inverse: usize,
        grid: &Grid,
        wanted: &[f64],
        lensing: bool,
    ) -> Self {
        let times = times(&[wanted, if lensing { &EPOCHS } else { &[] }].concat());
        let (mut integrals, mut steps) = (Mat::zeros(2 * times.len() - 2, grid.x.len()), vec![]);
        for (k, &[start, end]) in times.array_windows().enumerate() {
            for (j, weight) in grid.integral(end, start) {
                let (weight, since) =
                    (weight * (1.5 * grid.x[j]).exp(), start.midpoint(end) - grid.x[j]);
                integrals[(2 * k, j)] = weight * (1.0 - since / 2.0);
                integrals[(2 * k + 1, j)] = weight * (1.0 + since / 2.0) * 1.5;
            }
            let quarter = (start - end) / 4.0;
            let decayed = |term: f64| term * (-5.0 * quarter).exp();
            steps.push(Step { quarter, even: COSH.map(decayed), odd: SINH.map(decayed) });
        }
        let first = (-REFERENCE).exp();
        Self {
            cold,
            inverse: inverse..inverse + grid.x.len(),
            equality: radiation(first) * first.powi(3),
            integrals: Linear::new(integrals.as_ref()),
            couplings: cosmology.reserve(2 * steps.len()),
            interpolation: Linear::new(grid.interpolation(wanted).as_ref()),
            interpolated: cosmology.reserve(wanted.len()),
            potential: cosmology.reserve(times.len()),
            velocity: cosmology.reserve(times.len()),
            steps,
            times,
        }
    }

    /// The slot of u at a wanted time, or today.
    pub fn potential(&self, x: f64) -> usize {
        self.potential.start + self.times.partition_point(|&time| time > x)
    }

    /// The same of v.
    pub fn velocity(&self, x: f64) -> usize {
        self.potential(x) + self.times.len()
    }
}

impl Stage for Growth {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let (inputs, outputs) = values.split_at_mut(self.couplings.start);
        let (couplings, outputs) = outputs.split_at_mut(self.couplings.len());
        let (interpolated, outputs) = outputs.split_at_mut(self.interpolated.len());
        let (cold, inverse) = (inputs[self.cold], &inputs[self.inverse.clone()]);
        self.integrals.apply(cold.splat(0.0), inverse, couplings);
        self.interpolation.apply(cold.splat(0.0), inverse, interpolated);

        // The growing mode beside radiation is D = a + (2/3) a_eq (Mészáros 1974).
        let mut u = cold.inverse() * (self.equality * 2.0 / 3.0) + 1.0;
        let mut v = (cold + self.equality).root();
        let (potential, velocity) = outputs.split_at_mut(self.potential.len());
        (potential[0], velocity[0]) = (u, v);
        for (k, (step, &[b, c])) in self.steps.iter().zip(couplings.as_chunks().0).enumerate() {
            let (quarter, c) = (step.quarter, c * cold);
            let q = b.fma(c, b.splat(quarter * quarter));
            let (even, odd) = if quarter < SHORT / 4.0 {
                (q.polynomial(&step.even[..4]), q.polynomial(&step.odd[..4]))
            } else {
                (q.polynomial(&step.even), q.polynomial(&step.odd))
            };
            let turn = odd * quarter;
            (u, v) = ((even + turn).fma(u, odd * b * v), (even - turn).fma(v, odd * c * u));
            (potential[k + 1], velocity[k + 1]) = (u, v);
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let (u, v, cold) = (self.potential.start, self.velocity.start, values[self.cold]);
        for (k, step) in self.steps.iter().enumerate().rev() {
            let (slot, quarter) = (self.couplings.start + 2 * k, step.quarter);
            let (b, c) = (values[slot], values[slot + 1] * cold);
            let q = b * c + quarter * quarter;
            let (even, odd) = (q.polynomial(&step.even), q.polynomial(&step.odd));
            let (u0, v0) = (values[u + k], values[v + k]);
            let (by_u, by_v) = (slopes[u + k + 1], slopes[v + k + 1]);
            slopes[u + k] += by_u * (even + odd * quarter) + by_v * odd * c;
            slopes[v + k] += by_v * (even - odd * quarter) + by_u * odd * b;
            let by_odd = by_u * (u0 * quarter + b * v0) + by_v * (c * u0 - v0 * quarter);
            let by_q = (by_u * u0 + by_v * v0) * q.polynomial_slope(&step.even)
                + by_odd * q.polynomial_slope(&step.odd);
            let (by_b, by_c) = (by_u * odd * v0 + by_q * c, by_v * odd * u0 + by_q * b);
            slopes[slot] += by_b;
            slopes[slot + 1] += by_c * cold;
            slopes[self.cold] += by_c * values[slot + 1];
        }
        slopes[self.cold] += slopes[v] * 0.5 / values[v] - slopes[u] * (values[u] - 1.0) / cold;

        let by_inverse = &mut scratch[..self.inverse.len()];
        for (matrix, outputs) in
            [(&self.integrals, &self.couplings), (&self.interpolation, &self.interpolated)]
        {
            if !outputs.is_empty() {
                matrix.transposed(cold.splat(0.0), &slopes[outputs.clone()], by_inverse);
                for (total, &slope) in slopes[self.inverse.clone()].iter_mut().zip(&*by_inverse) {
                    *total += slope;
                }
            }
        }
    }

    fn cost(&self) -> usize {
        self.integrals.cost() + 30 * self.steps.len()
    }
}
