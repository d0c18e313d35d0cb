//! The terms of χ², each with its gradient and its mock data.

mod quadratic;
mod spectra;
pub mod supernovae;
mod table;

use faer::Mat;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

pub use self::quadratic::Quadratic;
use self::spectra::Polynomial;
use self::table::Table;
use crate::cosmology::{Plan, Product, Quadrature};
use crate::error::{Result, ensure};
use crate::numerics::dense::{cholesky, times};
use crate::numerics::real::Real;
use crate::{Observable, Term};

/// A χ² as a function of its observables.
#[derive(Clone)]
pub enum Shape {
    Gaussian(Quadratic),
    /// 1/z at the nodes, and the form in ln(D_M/z).
    Supernovae(Vec<f64>, Quadratic),
    Table(Table),
    Spectra(Polynomial, Quadratic),
}

/// A [`Shape`] bound to the slots of its observables.
#[derive(Clone)]
pub struct Likelihood {
    shape: Shape,
    products: Vec<Product>,
    /// The slots of the supernova nodes' distances, which take the place of `products`.
    distances: Vec<usize>,
}

/// Room for one term's intermediate values. Each is at least [`Likelihood::room`] long.
pub struct Scratch<'a, T> {
    pub observed: &'a mut [T],
    pub variables: &'a mut [T],
    pub f: &'a mut [T],
    pub residual: &'a mut [T],
    pub by_f: &'a mut [T],
}

impl Term {
    /// What the term is a function of.
    pub(crate) fn observables(&self) -> Vec<Observable> {
        match self {
            Self::Gaussian { observables, .. } | Self::Table { observables, .. } => {
                observables.clone()
            }
            Self::Supernovae { z, .. } => distances(z),
            Self::Spectra { emulator, .. } => {
                let amplitude = ["logA", "tau", "A_planck"].map(Observable::named);
                [&emulator.inputs[..], &amplitude].concat()
            }
        }
    }

    /// The term's shape, and the observables that it takes.
    pub(crate) fn prepare(&self, quadrature: &Quadrature) -> Result<(Shape, Vec<Observable>)> {
        let shape = match self {
            Self::Gaussian { observables, mean, covariance } => {
                let n = observables.len();
                ensure!(mean.len() == n, "there are {n} observables but {} means", mean.len());
                let mut root = Mat::identity(n, n);
                cholesky(covariance, n)?.solve_lower_triangular_in_place(&mut root);
                Shape::Gaussian(Quadratic::new(&root, &times(root.as_ref(), mean))?)
            }
            Self::Supernovae { z, form } => {
                let (z, form) = supernovae::thin(z, form, quadrature)?;
                let shape = Shape::Supernovae(z.iter().map(|z| 1.0 / z).collect(), form);
                return Ok((shape, distances(&z)));
            }
            Self::Table { observables, ranges, coefficients } => {
                Shape::Table(Table::new(observables.len(), ranges, coefficients)?)
            }
            Self::Spectra { emulator, form } => {
                let polynomial = Polynomial::new(emulator)?;
                let root = form.matrix(polynomial.terms())?;
                Shape::Spectra(
                    polynomial,
                    Quadratic::triangulated(&root, &form.target, form.constant)?,
                )
            }
        };
        Ok((shape, self.observables()))
    }

    /// Replaces the published measurements by the `data` of [`Likelihood::draw`].
    pub(crate) fn observe(&mut self, data: Vec<f64>) -> Result<()> {
        match self {
            Self::Gaussian { mean, covariance, .. } => {
                *mean = times(cholesky(covariance, data.len())?.as_ref(), &data);
            }
            Self::Supernovae { form, .. } | Self::Spectra { form, .. } => form.target = data,
            Self::Table { ranges, .. } => {
                for (range, shift) in ranges.iter_mut().zip(data) {
                    *range = (range.0 + shift, range.1 + shift);
                }
            }
        }
        Ok(())
    }
}

fn distances(z: &[f64]) -> Vec<Observable> {
    z.iter().map(|&z| Observable::at("DM", z)).collect()
}

impl Likelihood {
    pub fn new(shape: Shape, observables: &[Observable], plan: &Plan) -> Result<Self> {
        let (products, distances) = match shape {
            Shape::Supernovae(..) => {
                (vec![], observables.iter().map(|o| plan.distance(o.z)).collect())
            }
            _ => (plan.products(observables)?, vec![]),
        };
        Ok(Self { shape, products, distances })
    }

    pub fn room(&self) -> usize {
        let observed = self.products.len() + self.distances.len();
        match &self.shape {
            Shape::Spectra(p, form) => observed.max(p.terms()).max(p.variables()).max(form.rows()),
            _ => observed.max(2),
        }
    }

    /// Roughly the operations in one χ².
    pub fn cost(&self) -> usize {
        20 * self.room()
            + match &self.shape {
                Shape::Gaussian(form) | Shape::Supernovae(_, form) | Shape::Spectra(_, form) => {
                    form.cost()
                }
                Shape::Table(table) => table.cost(),
            }
    }

    /// Fills `s.f`. Returns 1 where an emulator is beyond its limits, and 0 elsewhere.
    #[inline(always)]
    fn predict<T: Real>(&self, values: &[T], s: &mut Scratch<T>) -> T {
        for (k, product) in self.products.iter().enumerate() {
            s.observed[k] = product.value(values);
            s.f[k] = s.observed[k];
        }
        match &self.shape {
            Shape::Spectra(polynomial, _) => {
                return polynomial.forward(values, s.observed, s.variables, s.f);
            }
            Shape::Supernovae(inverse_z, _) => {
                for (observed, &slot) in s.observed.iter_mut().zip(&self.distances) {
                    *observed = values[slot];
                }
                for ((f, &distance), &inverse_z) in s.f.iter_mut().zip(&*s.observed).zip(inverse_z)
                {
                    *f = (distance * inverse_z).logarithm();
                }
            }
            Shape::Gaussian(_) | Shape::Table(_) => {}
        }
        values[0].splat(0.0)
    }

    /// χ², and whether an emulator was beyond its limits. Adds χ²'s slopes to any `slopes`.
    #[inline(always)]
    pub fn chi2<T: Real>(
        &self,
        values: &[T],
        slopes: Option<&mut [T]>,
        s: &mut Scratch<T>,
    ) -> (T, T) {
        let outside = self.predict(values, s);
        let chi2 = match (&self.shape, slopes.is_some()) {
            (Shape::Table(table), false) => table.chi2(s.f).0,
            (Shape::Table(table), true) => {
                let (chi2, by_f) = table.chi2(s.f);
                s.by_f[..2].copy_from_slice(&by_f);
                chi2
            }
            (
                Shape::Gaussian(form) | Shape::Supernovae(_, form) | Shape::Spectra(_, form),
                wanted,
            ) => {
                let chi2 = form.chi2(s.f, s.residual);
                if wanted {
                    form.slopes(s.residual, s.by_f);
                }
                chi2
            }
        };
        if let Some(slopes) = slopes {
            if let Shape::Spectra(polynomial, _) = &self.shape {
                polynomial.backward((values, s.variables, s.f), (slopes, s.residual, s.by_f));
                // The amplitude's parameters follow the inputs, and have had their slopes.
                s.by_f[self.products.len() - 3..self.products.len()].fill(chi2.splat(0.0));
            }
            for (k, product) in self.products.iter().enumerate() {
                product.backward(values, s.observed[k], s.by_f[k], slopes);
            }
            for (by_f, &distance) in s.by_f[..self.distances.len()].iter_mut().zip(&*s.observed) {
                *by_f = *by_f / distance;
            }
            for (&slot, &slope) in self.distances.iter().zip(&*s.by_f) {
                slopes[slot] += slope;
            }
        }
        (chi2, outside)
    }

    /// What the term predicts for the walker in `values`.
    pub fn truth(&self, values: &[f64], s: &mut Scratch<f64>) -> Vec<f64> {
        self.predict(values, s);
        match &self.shape {
            Shape::Table(_) => s.f[..self.products.len()].to_vec(),
            Shape::Gaussian(form) | Shape::Supernovae(_, form) | Shape::Spectra(_, form) => {
                form.expected(s.f)
            }
        }
    }

    /// Mock data around a [`Likelihood::truth`]: a whitened y, or a table's shift.
    pub fn draw(&mut self, truth: &[f64], rng: &mut impl Rng) -> Result<Vec<f64>> {
        match &mut self.shape {
            Shape::Table(table) => table.draw(truth, rng),
            _ => Ok(truth.iter().map(|y| y + rng.sample::<f64, _>(StandardNormal)).collect()),
        }
    }

    /// Takes the `data` of [`Likelihood::draw`] as the measurements.
    pub fn observe(&mut self, data: &[f64]) {
        match &mut self.shape {
            Shape::Table(table) => table.shift = data.to_vec(),
            Shape::Gaussian(form) | Shape::Supernovae(_, form) | Shape::Spectra(_, form) => {
                form.observe(data);
            }
        }
    }
}
