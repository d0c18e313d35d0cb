//! The terms of the CMB emulator: a polynomial in a few variables, times the spectra's amplitude.

use crate::cosmology::slots::{A_PLANCK, LOG_A, TAU};
use crate::description::Emulator;
use crate::error::{Error, Result, ensure};
use crate::numerics::dense::from_rows;
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;

#[derive(Clone)]
pub struct Polynomial {
    centre: Vec<f64>,
    transform: Linear,
    limits: Vec<(f64, f64)>,
    /// For each term after the first, the earlier term and the variable whose product it is.
    products: Vec<(usize, usize)>,
}

impl Polynomial {
    pub fn new(emulator: &Emulator) -> Result<Self> {
        let Emulator { inputs, centre, transform, limits, monomials } = emulator;
        let transform = from_rows("transform", transform, (limits.len(), inputs.len()))?;
        ensure!(centre.len() == inputs.len(), "the emulator needs one centre for each input");
        ensure!(monomials.first().is_some_and(Vec::is_empty), "the first monomial must be 1");
        let product = |k: usize| {
            let (&variable, rest) = monomials[k].split_last()?;
            let earlier = monomials[..k].iter().position(|monomial| monomial == rest)?;
            (variable < limits.len()).then_some((earlier, variable))
        };
        let products = (1..monomials.len()).map(product).collect::<Option<_>>();
        Ok(Self {
            products: products.ok_or(Error("each monomial must extend an earlier one".into()))?,
            centre: centre.clone(),
            transform: Linear::new(transform.as_ref()),
            limits: limits.clone(),
        })
    }

    pub fn terms(&self) -> usize {
        1 + self.products.len()
    }

    pub fn variables(&self) -> usize {
        self.limits.len()
    }

    /// Fills the `variables` and the terms `f`. Returns 1 beyond the limits, and 0 within them.
    #[inline(always)]
    pub fn forward<T: Real>(
        &self,
        values: &[T],
        inputs: &[T],
        variables: &mut [T],
        f: &mut [T],
    ) -> T {
        let zero = values[0].splat(0.0);
        for i in 0..self.centre.len() {
            f[i] = inputs[i] - self.centre[i];
        }
        self.transform.apply(zero, f, &mut variables[..self.variables()]);
        let mut outside = zero;
        for (variable, &limits) in variables.iter().zip(&self.limits) {
            outside = variable.within(limits, outside, zero.splat(1.0));
        }
        let calibration = values[A_PLANCK] * values[A_PLANCK];
        f[0] = (values[LOG_A] - values[TAU] * 2.0).exponential() / calibration;
        for (k, &(earlier, variable)) in self.products.iter().enumerate() {
            f[k + 1] = f[earlier] * variables[variable];
        }
        outside
    }

    /// Adds the amplitude's part of `by_f` to `slopes`, and leaves the inputs' slopes in `by_f`.
    #[inline(always)]
    pub fn backward<T: Real>(
        &self,
        (values, variables, f): (&[T], &[T], &[T]),
        (slopes, by_variables, by_f): (&mut [T], &mut [T], &mut [T]),
    ) {
        let zero = values[0].splat(0.0);
        by_variables[..self.variables()].fill(zero);
        for (k, &(earlier, variable)) in self.products.iter().enumerate().rev() {
            let slope = by_f[k + 1];
            by_f[earlier] += slope * variables[variable];
            by_variables[variable] += slope * f[earlier];
        }
        let by_logarithm = by_f[0] * f[0];
        slopes[LOG_A] += by_logarithm;
        slopes[TAU] += by_logarithm * -2.0;
        slopes[A_PLANCK] += by_logarithm * -2.0 / values[A_PLANCK];
        self.transform.transposed(zero, by_variables, &mut by_f[..self.centre.len()]);
    }
}
