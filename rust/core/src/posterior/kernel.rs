//! Evaluates rows of parameters, several to a SIMD register, with the instructions that the
//! processor turns out to have.

use fearless_simd::{Level, Simd, dispatch};

use super::bounds::Bounds;
use crate::cosmology::{Cosmology, Product};
use crate::likelihood::{Likelihood, Scratch};
use crate::numerics::real::{Real, Wide};

/// What to compute for each row.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    /// ln P.
    LnPosterior,
    /// ln P, then its gradient.
    Gradient,
    /// Each term's χ², then 1 if an emulator is beyond its limits. Ranges are not enforced.
    Terms,
    /// The kernel's `predictions`. Ranges are not enforced.
    Predictions,
}

/// Some rows of parameters, and the room for their results.
pub type Job<'a> = (&'a [f64], &'a mut [f64]);

#[derive(Clone)]
pub struct Kernel {
    pub bounds: Bounds,
    pub cosmology: Cosmology,
    pub terms: Vec<Likelihood>,
    pub predictions: Vec<Product>,
}

/// The memory in which one register of walkers is evaluated.
struct State<'a, T> {
    values: &'a mut [T],
    slopes: &'a mut [T],
    results: &'a mut [T],
    nodes: &'a mut [T],
    scratch: Scratch<'a, T>,
}

impl Kernel {
    /// The numbers that `output` has for each row.
    pub fn width(&self, output: Output) -> usize {
        match output {
            Output::LnPosterior => 1,
            Output::Gradient => 1 + self.dimension(),
            Output::Terms => self.terms.len() + 1,
            Output::Predictions => self.predictions.len(),
        }
    }

    /// Roughly the operations for one row.
    pub fn cost(&self) -> usize {
        let terms: usize = self.terms.iter().map(Likelihood::cost).sum();
        self.cosmology.cost() + terms + 20 * self.predictions.len()
    }

    /// The sampled parameters, which fill the first slots.
    pub fn dimension(&self) -> usize {
        self.bounds.ranges.len()
    }

    /// Runs the `jobs`. Returns how many rows took a finite ln P from beyond an emulator's limits.
    pub fn run(&self, output: Output, jobs: &mut dyn Iterator<Item = Job>) -> usize {
        dispatch!(Level::new(), simd => self.run_with(simd, output, jobs))
    }

    /// The same, a row at a time, on a processor that has no AVX2 or Neon.
    #[inline(never)]
    fn run_plainly(&self, output: Output, jobs: &mut dyn Iterator<Item = Job>) -> usize {
        let mut memory = vec![];
        jobs.map(|job| self.rows(0.0, &mut memory, output, job)).sum()
    }

    #[inline(always)]
    fn run_with<S: Simd>(
        &self,
        simd: S,
        output: Output,
        jobs: &mut dyn Iterator<Item = Job>,
    ) -> usize {
        if const { !cfg!(target_arch = "aarch64") && Wide::<S>::REGISTERS > 2 } {
            return self.run_plainly(output, jobs);
        }
        let (dimension, width) = (self.dimension(), self.width(output));
        let (mut wide, mut single, mut outside) = (vec![], vec![], 0);
        for (points, results) in jobs {
            // One or two rows are quicker alone than in a mostly empty register.
            let rows = results.len() / width;
            let together =
                if rows % Wide::<S>::LANES <= 2 { rows - rows % Wide::<S>::LANES } else { rows };
            let (points, results) =
                (points.split_at(together * dimension), results.split_at_mut(together * width));
            outside += self.rows(Wide::zero(simd), &mut wide, output, (points.0, results.0));
            outside += self.rows(0.0, &mut single, output, (points.1, results.1));
        }
        outside
    }

    #[inline(always)]
    fn state<'a, T: Real>(&self, zero: T, memory: &'a mut Vec<T>, output: Output) -> State<'a, T> {
        let Cosmology { slots, scratch: nodes, .. } = self.cosmology;
        let room = self.terms.iter().map(Likelihood::room).max().unwrap_or(0);
        let slopes = if output == Output::Gradient { slots } else { 0 };
        memory.resize(slots + slopes + self.width(output) + nodes + 3 * room, zero);
        let (values, rest) = memory.split_at_mut(slots);
        let (slopes, rest) = rest.split_at_mut(slopes);
        let (results, rest) = rest.split_at_mut(self.width(output));
        let (nodes, rest) = rest.split_at_mut(nodes);
        let (f, rest) = rest.split_at_mut(room);
        let (residual, by_f) = rest.split_at_mut(room);
        self.cosmology.prepare(values);
        State { values, slopes, results, nodes, scratch: Scratch { f, residual, by_f } }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rows<T: Real>(&self, zero: T, memory: &mut Vec<T>, output: Output, job: Job) -> usize {
        let ((points, results), dimension) = (job, self.dimension());
        if results.is_empty() {
            return 0;
        }
        let (mut state, width, mut outside) =
            (self.state(zero, memory, output), self.width(output), 0);
        for (group, results) in results.chunks_mut(T::LANES * width).enumerate() {
            let (rows, points) = (results.len() / width, &points[group * T::LANES * dimension..]);
            for i in 0..dimension {
                for (lane, value) in state.values[i].lanes().iter_mut().enumerate() {
                    *value = points[lane.min(rows - 1) * dimension + i];
                }
            }
            let mut beyond = self.evaluate(output, &mut state);
            for (lane, results) in results.chunks_mut(width).enumerate() {
                outside += usize::from(beyond.lanes()[lane] > 0.0);
                for (result, all) in results.iter_mut().zip(state.results.iter_mut()) {
                    *result = all.lanes()[lane];
                }
            }
        }
        outside
    }

    /// Whatever is undefined becomes NaN on the way, and an infinite χ² here.
    #[inline(always)]
    fn evaluate<T: Real>(&self, output: Output, state: &mut State<T>) -> T {
        let State { values, slopes, results, nodes, scratch } = state;
        let undefined = self.cosmology.forward(values, nodes);
        let (zero, infinity) = (undefined.splat(0.0), undefined.splat(f64::INFINITY));
        for (result, product) in results.iter_mut().zip(&self.predictions) {
            *result = product.value(values) + undefined;
        }
        slopes.fill(zero);
        let (mut total, mut outside) = (undefined + self.bounds.barrier(values), zero);
        for &flag in &self.cosmology.flags {
            outside += values[flag];
        }
        for (k, term) in self.terms.iter().enumerate() {
            let slopes = if output == Output::Gradient { Some(&mut **slopes) } else { None };
            let chi2 = term.chi2(values, slopes, scratch);
            total += chi2;
            if output == Output::Terms {
                results[k] = (chi2 + undefined).below(infinity, chi2, infinity);
                results[k + 1] = outside;
            }
        }
        if matches!(output, Output::LnPosterior | Output::Gradient) {
            results[0] = total.below(infinity, total, infinity) * -0.5;
        }
        if output == Output::Gradient {
            self.cosmology.backward(values, slopes, nodes);
            for (result, &slope) in results[1..].iter_mut().zip(&**slopes) {
                *result = total.below(infinity, slope * -0.5, zero.splat(f64::NAN));
            }
        }
        total.below(infinity, outside, zero)
    }

    /// What each term predicts at `point`.
    pub fn truths(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let mut memory = vec![];
        let state = self.state(0.0, &mut memory, Output::Terms);
        state.values[..point.len()].copy_from_slice(point);
        self.cosmology.forward(state.values, state.nodes);
        self.terms.iter().map(|term| term.truth(state.values)).collect()
    }
}
