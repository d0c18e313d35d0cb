//! The equation of state. Every model is affine in its parameters p:
//!
//! w(a) = −1 + Σ b_i(a) (p_i − λ_i), ln ρ(a)/ρ(1) = Σ B_i (p_i − λ_i), B_i = 3 ∫_a^1 b_i da/a,
//!
//! with λ the values that give ΛCDM.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};
use serde::{Deserialize, Serialize};

use crate::bins::{Curve, Join};
use crate::error::{Result, ensure, room};
use crate::numerics::quadrature::{gauss, sorted};

/// The highest redshift at which anything is predicted.
pub const MAX_REDSHIFT: f64 = 1e10;

/// The form of w(a).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Model {
    /// w = −1.
    #[default]
    Lcdm,
    /// w = `w0`.
    Wcdm,
    /// w = `w0` + `wa` (1 − a).
    W0wa,
    /// `w1` … `wN`, from today backwards. The last holds at all earlier times.
    Bins {
        /// The bins' lower edges in a, decreasing.
        edges: Vec<f64>,
        /// How the bins are joined.
        #[serde(flatten)]
        join: Join,
    },
}

/// A [`Model`], checked and ready to evaluate.
#[derive(Clone)]
pub struct Eos {
    names: Vec<String>,
    curve: Option<Curve>,
    /// Values of x = ln(1 + z) between which w is smooth, and the features' integrals up to each.
    knots: Vec<f64>,
    integrals: Vec<Vec<f64>>,
}

impl Eos {
    /// Checks the model.
    pub fn new(model: &Model) -> Result<Self> {
        let (names, curve) = match model {
            Model::Lcdm => (vec![], None),
            Model::Wcdm => (vec!["w0".into()], None),
            Model::W0wa => (vec!["w0".into(), "wa".into()], None),
            Model::Bins { edges, join } => {
                let curve = Curve::new(edges, *join)?;
                ((1..=edges.len()).map(|i| format!("w{i}")).collect(), Some(curve))
            }
        };
        let near = |(a, scale): (f64, f64)| {
            [0.0, 1.0, 2.5, 5.0, 10.0].into_iter().flat_map(move |k| [a - k * scale, a + k * scale])
        };
        let features = curve.iter().flat_map(Curve::scales).flat_map(near);
        let features = features.filter(|a| (1e-9..1.0).contains(a)).map(|a| -a.ln());
        let knots = sorted(features.chain((0..48).map(|k| 0.5 * f64::from(k))));
        let integrals = vec![vec![0.0; names.len()]];
        let mut eos = Self { names, curve, knots, integrals };
        for k in 1..eos.knots.len() {
            eos.integrals.push(eos.integral(k - 1, eos.knots[k]));
        }
        Ok(eos)
    }

    /// The model's parameters, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The parameters' values in ΛCDM.
    pub fn lcdm(&self) -> Vec<f64> {
        self.names.iter().map(|name| if name == "wa" { 0.0 } else { -1.0 }).collect()
    }

    /// The Gaussian process's ξ, whether given or chosen.
    pub fn length(&self) -> Option<f64> {
        self.curve.as_ref().and_then(Curve::length)
    }

    /// w at each redshift, for each of `count` rows of parameter values.
    pub fn w(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        let basis = self.columns(&efolds(z)?, |x, out| self.add_features(x, 1.0, out));
        Ok(self.combine(&basis, values, count)?.into_iter().map(|sum| sum - 1.0).collect())
    }

    /// ρ_DE over today's at each redshift, for each of `count` rows of parameter values.
    pub fn rho(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        let basis = self.ln_rho_basis(&efolds(z)?);
        Ok(self.combine(&basis, values, count)?.into_iter().map(f64::exp).collect())
    }

    /// Σ basis_i (p_i − λ_i) for each row p of `values` and each column of `basis`, row by row.
    pub(crate) fn combine(
        &self,
        basis: &Mat<f64>,
        values: &[f64],
        count: usize,
    ) -> Result<Vec<f64>> {
        let (n, lcdm) = (self.names.len(), self.lcdm());
        ensure!(values.len() == count * n, "the model takes {n} values: {:?}", self.names);
        let shifts = Mat::from_fn(n, count, |i, row| values[row * n + i] - lcdm[i]);
        let mut sums = room(count, basis.ncols())?;
        let out = MatMut::from_column_major_slice_mut(&mut sums, basis.ncols(), count);
        matmul(out, Accum::Replace, basis.transpose(), shifts, 1.0, Par::Seq);
        Ok(sums)
    }

    /// The B_i, in one column for each x = ln(1 + z).
    pub(crate) fn ln_rho_basis(&self, x: &[f64]) -> Mat<f64> {
        self.columns(x, |x, out| {
            let knot = self.knots.partition_point(|&knot| knot <= x) - 1;
            out.copy_from_slice(&self.integral(knot, x));
        })
    }

    /// The x at which the distance integrand is least smooth.
    pub(crate) fn breaks(&self) -> impl Iterator<Item = f64> {
        self.curve.iter().flat_map(Curve::breaks).map(|a| -a.ln())
    }

    /// The b_i (rows) at a = 0.001 and before it (columns), where w may not be positive.
    pub(crate) fn early_basis(&self) -> Mat<f64> {
        let x = [1e-3, 5e-4, 2e-4, 0.0].map(|a: f64| -a.ln());
        self.columns(&x, |x, out| self.add_features(x, 1.0, out))
    }

    /// The parameters whose sum is w at early times.
    pub(crate) fn early(&self) -> std::ops::Range<usize> {
        let n = self.names.len();
        if self.curve.is_some() { n - 1..n } else { 0..n }
    }

    fn add_features(&self, x: f64, weight: f64, out: &mut [f64]) {
        let a = (-x).exp();
        match &self.curve {
            Some(curve) => curve.add_features(a, weight, out),
            None => out.iter_mut().zip([1.0, 1.0 - a]).for_each(|(out, b)| *out += weight * b),
        }
    }

    /// 3 ∫ features dx from today to `x`, which lies just beyond the given knot.
    fn integral(&self, knot: usize, x: f64) -> Vec<f64> {
        let mut sum = self.integrals[knot].clone();
        for (x, weight) in gauss(8, self.knots[knot], x) {
            self.add_features(x, 3.0 * weight, &mut sum);
        }
        sum
    }

    fn columns(&self, x: &[f64], fill: impl Fn(f64, &mut [f64])) -> Mat<f64> {
        let mut out = Mat::zeros(self.names.len(), x.len());
        for (j, &x) in x.iter().enumerate() {
            fill(x, out.col_as_slice_mut(j));
        }
        if let Some(curve) = &self.curve {
            curve.mix(&mut out);
        }
        out
    }
}

/// ln(1 + z) of redshifts that are in range.
pub(crate) fn efolds(z: &[f64]) -> Result<Vec<f64>> {
    let efold = |&z: &f64| {
        ensure!((0.0..=MAX_REDSHIFT).contains(&z), "a redshift must be from 0 to 1e10, not {z}");
        Ok(z.ln_1p())
    };
    z.iter().map(efold).collect()
}
