//! Comoving distances: along the line of sight, and across it.

use std::ops::Range;

use super::densities::C;
use super::grid::Grid;
use super::stage::{Cosmology, Stage};
use crate::numerics::linear::{Linear, accumulate};
use crate::numerics::real::{Real, inverse_factorials};

/// sinh(√q)/√q as a series in q, which is sin(√−q)/√−q for a closed universe.
const SINH: [f64; 14] = inverse_factorials(1, 2);
/// q = ω_k χ² × this.
const BY_HUBBLE_SQUARED: f64 = (100.0 / C) * (100.0 / C);

/// χ = ∫ c dz/H, in Mpc, to each of some increasing stops.
#[derive(Clone)]
pub struct Distances {
    /// 100/H at the grid's nodes.
    inverse: Range<usize>,
    /// From those to the distance between each stop and the one before.
    steps: Linear,
    pub radial: Range<usize>,
}

impl Distances {
    /// `inverse` is the slot of 100/H at the first node, and `stops` are in ln(1 + z).
    pub fn new(cosmology: &mut Cosmology, inverse: usize, grid: &Grid, stops: &[f64]) -> Self {
        Self {
            inverse: inverse..inverse + grid.x.len(),
            steps: Linear::new(grid.steps(stops).as_ref()),
            radial: cosmology.reserve(stops.len()),
        }
    }
}

impl Stage for Distances {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let (inputs, outputs) = values.split_at_mut(self.radial.start);
        let (radial, zero) = (&mut outputs[..self.radial.len()], inputs[0].splat(0.0));
        self.steps.apply(zero, &inputs[self.inverse.clone()], radial);
        accumulate(zero, radial.iter_mut());
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let (by_steps, zero) = (&mut slopes[self.radial.clone()], values[0].splat(0.0));
        accumulate(zero, by_steps.iter_mut().rev());
        self.steps.transposed(zero, by_steps, &mut scratch[..self.inverse.len()]);
        for (by_inverse, &slope) in slopes[self.inverse.clone()].iter_mut().zip(&*scratch) {
            *by_inverse += slope;
        }
    }

    fn cost(&self) -> usize {
        self.steps.cost()
    }
}

/// D_M from χ, in a curved universe.
#[derive(Clone)]
pub struct Curvature {
    curvature: usize,
    radial: Vec<usize>,
    pub transverse: Range<usize>,
}

impl Curvature {
    /// `curvature` is the slot of ω_k.
    pub fn new(cosmology: &mut Cosmology, curvature: usize, radial: Vec<usize>) -> Self {
        Self { curvature, transverse: cosmology.reserve(radial.len()), radial }
    }
}

impl Stage for Curvature {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let k = values[self.curvature] * BY_HUBBLE_SQUARED;
        for (transverse, &slot) in self.transverse.clone().zip(&self.radial) {
            let radial = values[slot];
            values[transverse] = radial * (k * radial * radial).polynomial(&SINH);
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], _: &mut [T]) {
        let k = values[self.curvature] * BY_HUBBLE_SQUARED;
        for (transverse, &slot) in self.transverse.clone().zip(&self.radial) {
            let (radial, slope) = (values[slot], slopes[transverse]);
            let q = k * radial * radial;
            let bend = q.polynomial_slope(&SINH);
            slopes[slot] += slope * (q.polynomial(&SINH) + q * bend * 2.0);
            slopes[self.curvature] += slope * bend * (radial * radial * radial * BY_HUBBLE_SQUARED);
        }
    }

    fn cost(&self) -> usize {
        20 * self.radial.len()
    }
}
