//! Dark energy's density at each node, from any formula.

use std::ops::Range;

use faer::Mat;

use super::stage::{Cosmology, Stage};
use crate::dark::{Machine, Program, SLACK, early_efolds, most_growth};
use crate::numerics::linear::Linear;
use crate::numerics::panels::Grid;
use crate::numerics::real::Real;
use crate::spec::Quantity;

/// The early times, which come after the other nodes.
const EARLY: usize = 4;

/// How the part of w that is no sum of terms is integrated, from each node to the next in x.
#[derive(Clone)]
struct Integration {
    order: Vec<usize>,
    steps: Linear,
    inner: usize,
}

#[derive(Clone)]
pub struct FormulaDensity {
    today: usize,
    machine: Machine,
    quantity: Quantity,
    /// 3x at each node, and the most that ρ may grow between the early times.
    dilution: Vec<f64>,
    growth: [f64; EARLY - 1],
    /// From the coefficients to the `sums`.
    terms: Linear,
    integration: Option<Integration>,
    /// At each node, 3 ∫ w dx or else ρ. Then w or ρ at the early times, and today.
    sums: Range<usize>,
    /// 0, or NaN beyond the wall and where there is no room for dark energy today.
    pub barrier: usize,
    pub density: Range<usize>,
}

impl FormulaDensity {
    /// `today` is the slot of ω_DE, and `x` holds the nodes' ln(1 + z). w is integrated on `inner`.
    pub fn new(
        cosmology: &mut Cosmology,
        program: &Program,
        parameters: &[usize],
        today: usize,
        x: &[f64],
        inner: &Grid,
    ) -> Self {
        let (quantity, n) = (program.quantity, x.len());
        let nodes = if quantity == Quantity::W { &inner.x } else { x };
        let machine = program.machine(
            &[nodes, &early_efolds(), &[0.0]].concat(),
            parameters,
            cosmology.slots,
        );
        cosmology.adopt(machine.end, &machine.constants);

        let (mut terms, mut integration) = (machine.shapes.clone(), None);
        if quantity == Quantity::W {
            let (inside, ends) = machine.shapes.as_ref().split_at_row(nodes.len());
            let integrals = inner.running(x) * inside * 3.0;
            terms = Mat::from_fn(n + ends.nrows(), ends.ncols(), |j, k| {
                if j < n { integrals[(j, k)] } else { ends[(j - n, k)] }
            });
            let mut order: Vec<usize> = (0..n).collect();
            order.sort_by(|&i, &j| x[i].total_cmp(&x[j]));
            let stops: Vec<f64> = order.iter().map(|&j| x[j]).collect();
            let steps = Linear::new((inner.between(&stops) * 3.0).as_ref());
            integration = Some(Integration { order, steps, inner: nodes.len() });
        }
        let room = machine.coefficients.len().max(n + nodes.len());
        cosmology.scratch = cosmology.scratch.max(room);
        Self {
            today,
            quantity,
            dilution: x.iter().map(|x| 3.0 * x).collect(),
            growth: most_growth(),
            terms: Linear::new(terms.as_ref()),
            integration,
            machine,
            sums: cosmology.reserve(n + EARLY + 1),
            barrier: cosmology.reserve_one(),
            density: cosmology.reserve(n),
        }
    }

    #[inline(always)]
    fn add_rest<T: Real>(&self, rest: &[T], sums: &mut [T], steps: &mut [T]) {
        let (mut rest, mut first) = (rest, 0);
        if let Some(integration) = &self.integration {
            let mut integral = rest[0].splat(0.0);
            integration.steps.apply(integral, rest, &mut steps[..integration.order.len()]);
            for (&j, &step) in integration.order.iter().zip(&*steps) {
                integral += step;
                sums[j] += integral;
            }
            (rest, first) = (&rest[integration.inner..], integration.order.len());
        }
        for (sum, &value) in sums[first..].iter_mut().zip(rest) {
            *sum += value;
        }
    }

    /// 0 if dark energy does not outgrow matter into the past, and else NaN.
    #[inline(always)]
    fn wall<T: Real>(&self, early: &[T]) -> T {
        let (zero, nan) = (early[0].splat(0.0), early[0].splat(f64::NAN));
        let mut barrier = early[EARLY] * 0.0;
        for k in 0..EARLY {
            let excess = match self.quantity {
                Quantity::W => early[k],
                Quantity::Rho if k == 0 => continue,
                Quantity::Rho => {
                    early[k].magnitude() - early[k - 1].magnitude() * self.growth[k - 1]
                }
            };
            barrier += excess.below(zero + SLACK, zero, nan);
        }
        barrier
    }
}

impl Stage for FormulaDensity {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], scratch: &mut [T]) {
        self.machine.forward(values);
        for (coefficient, &slot) in scratch.iter_mut().zip(&self.machine.coefficients) {
            *coefficient = values[slot];
        }
        let (inputs, outputs) = values.split_at_mut(self.sums.start);
        let (sums, outputs) = outputs.split_at_mut(self.sums.len());
        let (today, n) = (inputs[self.today], self.density.len());
        let zero = today.splat(0.0);
        self.terms.apply(zero, scratch, sums);
        if let Some(rest) = self.machine.rest {
            self.add_rest(&inputs[rest..], sums, scratch);
        }
        outputs[0] = zero.below(today, self.wall(&sums[n..]), zero.splat(f64::NAN));
        let density = &mut outputs[1..=n];
        if self.quantity == Quantity::W {
            for j in 0..n {
                density[j] = (sums[j] + self.dilution[j]).exponential() * today;
            }
        } else {
            let scale = today / sums[n + EARLY];
            for j in 0..n {
                density[j] = sums[j] * scale;
            }
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let (today, n) = (values[self.today], self.density.len());
        let (zero, now) = (today.splat(0.0), values[self.sums.end - 1]);
        let (by_inputs, by_outputs) = slopes.split_at_mut(self.sums.start);
        let (by_sums, by_outputs) = by_outputs.split_at_mut(self.sums.len());
        let (density, mut by_ln_scale) = (&values[self.density.clone()], zero);
        let scale = today / now;
        for j in 0..n {
            let slope = by_outputs[1 + j];
            by_ln_scale += slope * density[j];
            by_sums[j] += slope * if self.quantity == Quantity::W { density[j] } else { scale };
        }
        by_inputs[self.today] += by_ln_scale / today;
        if self.quantity == Quantity::Rho {
            by_sums[n + EARLY] -= by_ln_scale / now;
        }

        let by_coefficients = &mut scratch[..self.machine.coefficients.len()];
        self.terms.transposed(zero, by_sums, by_coefficients);
        for (&slope, &slot) in by_coefficients.iter().zip(&self.machine.coefficients) {
            by_inputs[slot] += slope;
        }
        if let Some(rest) = self.machine.rest {
            let (mut by_rest, mut first) = (&mut by_inputs[rest..], 0);
            if let Some(integration) = &self.integration {
                let (by_steps, by_w) = scratch[..n + integration.inner].split_at_mut(n);
                let mut later = zero;
                for (by_step, &j) in by_steps.iter_mut().zip(&integration.order).rev() {
                    later += by_sums[j];
                    *by_step = later;
                }
                integration.steps.transposed(zero, by_steps, by_w);
                for (slope, &part) in by_rest.iter_mut().zip(&*by_w) {
                    *slope += part;
                }
                (by_rest, first) = (&mut by_rest[integration.inner..], n);
            }
            for (slope, &part) in by_rest.iter_mut().zip(&by_sums[first..]) {
                *slope += part;
            }
        }
        self.machine.backward(values, slopes);
    }

    fn cost(&self) -> usize {
        self.machine.cost() + self.terms.cost() + 30 * self.density.len()
    }
}
