//! Unbounded coordinates x in which the posterior is roughly a unit Gaussian.
//!
//! u = best + L x, with H0 measured from the floor of any [`Valley`] instead of from its tangent.
//! θ = u + s [softplus((low − u)/s) − softplus((u − high)/s)].
//! Unlike the logit, this leaves θ = u a few s inside the range, so the tight linear correlations
//! that a smooth prior gives the bins stay linear.

use faer::{Mat, Side};
use fearless_simd::{Level, dispatch};

use crate::error::{Error, Result};
use crate::numerics::dense::dot;
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;
use crate::{Posterior, Valley};

/// s, in units of each parameter's σ.
const SOFTNESS: f64 = 0.4;

pub struct Coordinates {
    best: Vec<f64>,
    spread: Linear,
    valley: Option<Valley>,
    low: Vec<f64>,
    high: Vec<f64>,
    softness: Vec<f64>,
}

/// A point, with what its gradient needs.
pub struct Transformed {
    pub point: Vec<f64>,
    u: Vec<f64>,
    /// dθ/du, its logarithm, and the derivative of that.
    stretch: Vec<f64>,
    ln_stretch: Vec<f64>,
    pull: Vec<f64>,
    /// The gradient of the valley's floor.
    bend: Vec<f64>,
}

impl Transformed {
    pub fn new(n: usize) -> Self {
        let zeros = || vec![0.0; n];
        Self {
            point: zeros(),
            u: zeros(),
            stretch: zeros(),
            ln_stretch: zeros(),
            pull: zeros(),
            bend: zeros(),
        }
    }
}

impl Coordinates {
    /// The coordinates around `best`, the best fit.
    pub fn new(posterior: &Posterior, best: &[f64]) -> Result<Self> {
        let (n, covariance) = (best.len(), posterior.covariance(best)?);
        let covariance = Mat::from_fn(n, n, |i, j| covariance[i * n + j]);
        let factor = covariance
            .llt(Side::Lower)
            .map_err(|_| Error::Failed("the best fit has no curvature".into()))?;
        let (low, high) = posterior.parameters().iter().map(|p| p.range).unzip();
        let softness = (0..n).map(|i| SOFTNESS * covariance[(i, i)].sqrt()).collect();
        let valley = Valley::new(posterior, best)?;
        let spread = Linear::new(factor.L());
        Ok(Self { best: best.to_vec(), spread, valley, low, high, softness })
    }

    /// Fills `at` for the coordinates `x`, and returns the logarithm of the Jacobian.
    pub fn locate(&self, x: &[f64], at: &mut Transformed) -> Result<f64> {
        dispatch!(Level::new(), _ => {
            self.spread.apply(0.0, x, &mut at.u);
            self.bound(at);
        });
        if let Some(valley) = &self.valley {
            let (floor, h) = (valley.floor(&at.point)?, valley.hubble);
            at.u[h] += floor[0] - self.best[h] - dot(&valley.tangent, &at.u);
            at.bend.copy_from_slice(&floor[1..]);
            dispatch!(Level::new(), _ => self.bound(at));
        }
        Ok(at.ln_stretch.iter().sum())
    }

    /// From u − best to θ.
    #[inline(always)]
    fn bound(&self, at: &mut Transformed) {
        let n = at.point.len();
        let (point, stretch, pull) = (&mut at.point[..n], &mut at.stretch[..n], &mut at.pull[..n]);
        let (shift, ln_stretch, best) = (&at.u[..n], &mut at.ln_stretch[..n], &self.best[..n]);
        let (low, high, softness) = (&self.low[..n], &self.high[..n], &self.softness[..n]);
        for i in 0..n {
            let (u, s) = (best[i] + shift[i], softness[i]);
            let (under, over) = (softplus((low[i] - u) / s), softplus((u - high[i]) / s));
            let inside = u + s * (under.0 - over.0);
            point[i] = inside.below(low[i], low[i], high[i].below(inside, high[i], inside));
            stretch[i] = 1.0 - under.1 - over.1;
            ln_stretch[i] = -under.0 - over.0; // up to a constant
            pull[i] = (under.1 - over.1) / s;
        }
    }

    /// The gradient by x of ln P plus the Jacobian's logarithm, from the gradient by θ.
    pub fn pull_back(&self, at: &mut Transformed, by_point: &[f64], by_x: &mut [f64]) {
        for ((pull, stretch), slope) in at.pull.iter_mut().zip(&at.stretch).zip(by_point) {
            *pull += slope * stretch;
        }
        if let Some(valley) = &self.valley {
            let by_hubble = at.pull[valley.hubble];
            for i in 0..at.pull.len() {
                at.pull[i] += by_hubble * (at.bend[i] * at.stretch[i] - valley.tangent[i]);
            }
        }
        dispatch!(Level::new(), _ => self.spread.transposed(0.0, &at.pull, by_x));
    }
}

/// ln(1 + e^t), and its derivative.
#[inline(always)]
fn softplus(t: f64) -> (f64, f64) {
    let small = (-t.abs()).exponential();
    (t.below(0.0, 0.0, t) + (1.0 + small).logarithm(), t.below(0.0, small, 1.0) / (1.0 + small))
}
