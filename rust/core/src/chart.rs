//! Unbounded coordinates in which the posterior is roughly a unit Gaussian.
//!
//! u = centre + L x, and θ = low + s [softplus((u − low)/s) − softplus((u − high)/s)].
//! Unlike the logit, this leaves θ = u a few s inside the range, so the tight linear correlations
//! that a smooth prior gives the bins stay linear.

use faer::{Mat, Side};

use crate::error::{Error, Result};
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;
use crate::{Posterior, Threads};

#[derive(Clone)]
pub struct Chart {
    centre: Vec<f64>,
    linear: Linear,
    low: Vec<f64>,
    high: Vec<f64>,
    softness: Vec<f64>,
}

impl Posterior {
    /// The covariance of a Gaussian with the posterior's curvature at `point`, row by row.
    ///
    /// No direction is wider than the ranges allow. A parameter that is pressed against a bound
    /// gets the width of its exponential fall from there.
    pub fn covariance(&self, point: &[f64]) -> Result<Vec<f64>> {
        let (n, curvature) = (point.len(), self.curvature(point)?);
        let slopes = self.gradient(point, &Threads::ONE)?.values;
        let widths: Vec<f64> =
            self.parameters().iter().map(|p| (p.range.1 - p.range.0) / 12f64.sqrt()).collect();
        let scaled = Mat::from_fn(n, n, |i, j| {
            let fall = if i == j { slopes[1 + i].powi(2) } else { 0.0 };
            (curvature[i * n + j] + fall) * widths[i] * widths[j]
        });
        let modes = scaled.self_adjoint_eigen(Side::Lower);
        let modes =
            modes.map_err(|_| Error("the posterior is zero at the starting point".into()))?;
        let root = Mat::from_fn(n, n, |i, k| {
            widths[i] * modes.U()[(i, k)] / (1.0 + modes.S()[k].abs()).sqrt()
        });
        let covariance = &root * root.transpose();
        Ok((0..n * n).map(|k| covariance[(k / n, k % n)]).collect())
    }
}

impl Chart {
    /// The chart around `best`, the best fit.
    pub fn new(posterior: &Posterior, best: &[f64]) -> Result<Self> {
        let (n, covariance) = (best.len(), posterior.covariance(best)?);
        let covariance = Mat::from_fn(n, n, |i, j| covariance[i * n + j]);
        let factor = covariance
            .llt(Side::Lower)
            .map_err(|_| Error("the best fit has no curvature".into()))?;
        let linear = Linear::new(factor.L());
        let (low, high) = posterior.parameters().iter().map(|p| p.range).unzip();
        let factor: f64 = std::env::var("SOFT").map_or(0.3, |s| s.parse().unwrap());
        let softness = (0..n).map(|i| factor * covariance[(i, i)].sqrt()).collect();
        Ok(Self { centre: best.to_vec(), linear, low, high, softness })
    }

    /// Fills `at` for the coordinates `x`, and returns the logarithm of the Jacobian.
    #[inline(always)]
    pub fn locate(&self, x: &[f64], at: &mut Place) -> f64 {
        let n = x.len();
        let (point, stretch, pull, ln) =
            (&mut at.point[..n], &mut at.stretch[..n], &mut at.pull[..n], &mut at.ln[..n]);
        let (centre, low, high, softness) =
            (&self.centre[..n], &self.low[..n], &self.high[..n], &self.softness[..n]);
        self.linear.apply(0.0, x, point);
        for i in 0..n {
            let (u, s) = (centre[i] + point[i], softness[i]);
            let (under, over) = (softplus((low[i] - u) / s), softplus((u - high[i]) / s));
            point[i] = (u + s * (under.0 - over.0)).max(low[i]).min(high[i]);
            stretch[i] = 1.0 - under.1 - over.1;
            // ln dθ/du = constant − softplus((low − u)/s) − softplus((u − high)/s).
            ln[i] = -under.0 - over.0;
            pull[i] = (under.1 - over.1) / s;
        }
        ln.iter().sum()
    }

    /// The gradient by x of ln P plus the Jacobian's logarithm, from the gradient by θ.
    #[inline(always)]
    pub fn pull_back(&self, at: &mut Place, by_point: &[f64], by_x: &mut [f64]) {
        for ((pull, stretch), slope) in at.pull.iter_mut().zip(&at.stretch).zip(by_point) {
            *pull += slope * stretch;
        }
        self.linear.transposed(0.0, &at.pull, by_x);
    }
}

/// A point, with what its gradient needs.
pub struct Place {
    pub point: Vec<f64>,
    stretch: Vec<f64>,
    pull: Vec<f64>,
    ln: Vec<f64>,
}

impl Place {
    pub fn new(n: usize) -> Self {
        let [point, stretch, pull, ln] = [(); 4].map(|()| vec![0.0; n]);
        Self { point, stretch, pull, ln }
    }
}

/// ln(1 + e^t), and its derivative.
#[inline(always)]
fn softplus(t: f64) -> (f64, f64) {
    let small = (-t.abs()).exponential();
    (t.max(0.0) + (1.0 + small).logarithm(), if t < 0.0 { small } else { 1.0 } / (1.0 + small))
}
