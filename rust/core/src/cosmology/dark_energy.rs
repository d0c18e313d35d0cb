//! Dark energy's density at each node, where its logarithm is linear in the parameters.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::Range;

use faer::Mat;

use super::stage::{Cosmology, Stage};
use crate::dark::LinearModel;
use crate::numerics::linear::{Linear, accumulate};
use crate::numerics::real::Real;

const ROUNDING: f64 = 1e-14;

#[derive(Clone)]
pub struct DarkEnergy {
    today: usize,
    /// The slot of each of the model's parameters p, and its value λ in ΛCDM.
    parameters: Vec<(usize, f64)>,
    /// From (ln ω_DE today, p − λ) to log₂ ω_DE at each node. If `stepwise`, to its change from
    /// the node before, which only the nearest of many bins affect.
    basis: Linear,
    stepwise: bool,
    /// ln ω_DE today, which is NaN where there is no room for it.
    pub ln_today: usize,
    pub density: Range<usize>,
}

impl DarkEnergy {
    /// `today` is the slot of ω_DE, and `x` holds the nodes' ln(1 + z).
    pub fn new(
        cosmology: &mut Cosmology,
        model: &LinearModel,
        slots: Vec<usize>,
        today: usize,
        x: &[f64],
    ) -> Self {
        let own = model.ln_rho_basis(x);
        let whole = Mat::from_fn(x.len(), 1 + slots.len(), |j, i| {
            LOG2_E * if i == 0 { 1.0 } else { own[(i - 1, j)] }
        });
        let steps = Mat::from_fn(x.len(), whole.ncols(), |j, i| {
            let step = whole[(j, i)] - if j == 0 { 0.0 } else { whole[(j - 1, i)] };
            if step.abs() < ROUNDING { 0.0 } else { step }
        });
        cosmology.scratch = cosmology.scratch.max(whole.ncols());
        let (whole, steps) = (Linear::new(whole.as_ref()), Linear::new(steps.as_ref()));
        let stepwise = steps.cost() + 4 * x.len() < whole.cost();
        Self {
            today,
            parameters: slots.into_iter().zip(model.lcdm.clone()).collect(),
            basis: if stepwise { steps } else { whole },
            stepwise,
            ln_today: cosmology.reserve_one(),
            density: cosmology.reserve(x.len()),
        }
    }
}

impl Stage for DarkEnergy {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], shifts: &mut [T]) {
        values[self.ln_today] = values[self.today].logarithm();
        shifts[0] = values[self.ln_today];
        for (shift, &(slot, lcdm)) in shifts[1..].iter_mut().zip(&self.parameters) {
            *shift = values[slot] - lcdm;
        }
        let (density, zero) = (&mut values[self.density.clone()], shifts[0].splat(0.0));
        self.basis.apply(zero, shifts, density);
        if self.stepwise {
            accumulate(zero, density.iter_mut());
        }
        for value in density {
            *value = value.power_of_two();
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let by_logarithm = &mut slopes[self.density.clone()];
        for (slope, &density) in by_logarithm.iter_mut().zip(&values[self.density.clone()]) {
            *slope = *slope * density;
        }
        let (by_shifts, zero) = (&mut scratch[..=self.parameters.len()], values[0].splat(0.0));
        if self.stepwise {
            accumulate(zero, by_logarithm.iter_mut().rev());
        }
        self.basis.transposed(zero, by_logarithm, by_shifts);
        for (&slope, &(slot, _)) in by_shifts[1..].iter().zip(&self.parameters) {
            slopes[slot] += slope * LN_2;
        }
        slopes[self.today] += (by_shifts[0] * LN_2 + slopes[self.ln_today]) / values[self.today];
    }

    fn cost(&self) -> usize {
        self.basis.cost() + 20 * self.density.len()
    }
}
