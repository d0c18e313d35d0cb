//! An [`Emulator`]: monomials in a few variables, times an amplitude, times a matrix.

use std::ops::Range;

use super::observable::Product;
use super::stage::{Cosmology, Stage};
use crate::error::{Error, Result, ensure};
use crate::numerics::dense::from_rows;
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;
use crate::spec::Emulator;

#[derive(Clone)]
pub struct Polynomial {
    products: Vec<Product>,
    centre: Vec<f64>,
    amplitude: Vec<f64>,
    transform: Linear,
    limits: Vec<(f64, f64)>,
    /// For each term after the first, the earlier term and the variable whose product it is.
    factors: Vec<(usize, usize)>,
    basis: Linear,
    inputs: Range<usize>,
    variables: Range<usize>,
    terms: Range<usize>,
    /// 1 beyond the limits, and 0 within them.
    pub outside: usize,
    pub outputs: Range<usize>,
}

impl Polynomial {
    /// `products` are the emulator's inputs.
    pub fn new(
        cosmology: &mut Cosmology,
        emulator: &Emulator,
        products: Vec<Product>,
    ) -> Result<Self> {
        let Emulator { inputs, centre, transform, limits, monomials, amplitude, basis } = emulator;
        let transform = from_rows("transform", transform, (limits.len(), inputs.len()))?;
        let basis = from_rows("basis", basis, (basis.len().max(1), monomials.len()))?;
        ensure!(
            centre.len() == inputs.len() && amplitude.len() == inputs.len(),
            "the emulator needs a centre and a power of its amplitude for each input"
        );
        ensure!(monomials.first().is_some_and(Vec::is_empty), "the first monomial must be 1");
        let factors = |k: usize| {
            let (&variable, rest) = monomials[k].split_last()?;
            let earlier = monomials[..k].iter().position(|monomial| monomial == rest)?;
            (variable < limits.len()).then_some((earlier, variable))
        };
        let factors = (1..monomials.len()).map(factors).collect::<Option<_>>();
        cosmology.scratch = cosmology.scratch.max(inputs.len()).max(monomials.len());
        Ok(Self {
            products,
            centre: centre.clone(),
            amplitude: amplitude.clone(),
            transform: Linear::new(transform.as_ref()),
            limits: limits.clone(),
            factors: factors
                .ok_or(Error::Invalid("each monomial must extend an earlier one".into()))?,
            basis: Linear::new(basis.as_ref()),
            inputs: cosmology.reserve(inputs.len()),
            variables: cosmology.reserve(limits.len()),
            terms: cosmology.reserve(monomials.len()),
            outside: cosmology.reserve_one(),
            outputs: cosmology.reserve(basis.nrows()),
        })
    }
}

impl Stage for Polynomial {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], centred: &mut [T]) {
        let zero = values[0].splat(0.0);
        let (mut ln_amplitude, mut outside) = (zero, zero);
        for (i, product) in self.products.iter().enumerate() {
            let input = product.value(values);
            values[self.inputs.start + i] = input;
            centred[i] = input - self.centre[i];
            ln_amplitude += input * self.amplitude[i];
        }
        let (variables, rest) = values[self.variables.start..].split_at_mut(self.variables.len());
        let (terms, rest) = rest.split_at_mut(self.terms.len());
        self.transform.apply(zero, centred, variables);
        for (variable, &limits) in variables.iter().zip(&self.limits) {
            outside = variable.within(limits, outside, zero.splat(1.0));
        }
        terms[0] = ln_amplitude.exponential();
        for (k, &(earlier, variable)) in self.factors.iter().enumerate() {
            terms[k + 1] = terms[earlier] * variables[variable];
        }
        rest[0] = outside;
        self.basis.apply(zero, terms, &mut rest[1..=self.outputs.len()]);
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let zero = values[0].splat(0.0);
        let (variables, terms) = (&values[self.variables.clone()], &values[self.terms.clone()]);
        let by_terms = &mut scratch[..terms.len()];
        self.basis.transposed(zero, &slopes[self.outputs.clone()], by_terms);
        let (by_variables, rest) = slopes[self.variables.start..].split_at_mut(variables.len());
        for (k, &(earlier, variable)) in self.factors.iter().enumerate().rev() {
            let slope = by_terms[k + 1] + rest[k + 1];
            by_terms[earlier] += slope * variables[variable];
            by_variables[variable] += slope * terms[earlier];
        }
        let by_ln_amplitude = (by_terms[0] + rest[0]) * terms[0];
        self.transform.transposed(zero, by_variables, &mut scratch[..self.inputs.len()]);
        for (i, product) in self.products.iter().enumerate() {
            let slot = self.inputs.start + i;
            let slope = scratch[i] + by_ln_amplitude * self.amplitude[i] + slopes[slot];
            product.backward(values, values[slot], slope, slopes);
        }
    }

    fn cost(&self) -> usize {
        self.transform.cost() + self.basis.cost() + 4 * self.terms.len() + 20 * self.inputs.len()
    }
}
