//! The correlation prior of Gerardi, Martinelli & Silvestri 2019 (arXiv:1902.09423, §3.1), with
//! the fits of Raveri et al. 2017:
//!
//! χ² = (w − w̄)ᵀ C⁻¹ (w − w̄), C_ij = √(V_i V_j) ρ(|x_i − x_j|), V = α + β exp[γ (x − x_today)].

use faer::{Mat, Side};

use super::bins::Bin;
use crate::error::{Error, Result, ensure};
use crate::numerics::dense::times;
use crate::spec::{CorrelationPrior, Shape, Theory};

/// With many bins the smooth kernels are singular in floating point.
const LEAST_EIGENVALUE: f64 = 1e-6;

impl CorrelationPrior {
    /// The R and y of χ² = |R w − y|².
    pub(crate) fn whitened(&self, edges: &[f64]) -> Result<(Mat<f64>, Vec<f64>)> {
        // (α, β, γ), (ξ, n) for exp and for cpz, and the window.
        let ((alpha, beta, gamma), exp, cpz, window) = match self.theory {
            Theory::Quintessence => ((0.03, 0.3, 6.5), (0.7, 1.8), (0.6, 2.0), 0.225),
            Theory::BransDicke => ((0.05, 0.8, 1.8), (0.3, 1.3), (0.2, 2.0), 0.15),
            Theory::Horndeski => ((0.05, 0.8, 2.0), (0.3, 1.2), (0.2, 2.0), 0.15),
        };
        let (length, power) = match self.shape {
            Shape::Exp => exp,
            Shape::Cpz => cpz,
        };
        let (alpha, beta) = (self.alpha.unwrap_or(alpha), self.beta.unwrap_or(beta));
        let (length, power) = (self.length.unwrap_or(length), self.power.unwrap_or(power));
        let (gamma, window) = (self.gamma.unwrap_or(gamma), self.window.unwrap_or(window));
        ensure!(length > 0.0 && window > 0.0, "the prior's length and window must be positive");
        ensure!(power > 0.0 && power <= 2.0, "the prior's power must be above 0 and at most 2");

        let bins = Bin::from_edges(edges)?;
        let n = bins.len();
        let since_today = |bin: &Bin| match self.theory {
            Theory::Quintessence => bin.centre() - 1.0,
            Theory::BransDicke | Theory::Horndeski => bin.centre().ln(),
        };
        let x: Vec<f64> = bins.iter().map(since_today).collect();
        let variance: Vec<f64> = x.iter().map(|x| alpha + beta * (gamma * x).exp()).collect();
        ensure!(
            variance.iter().all(|&v| v > 0.0 && v.is_finite()),
            "the prior's variance, alpha + beta exp(gamma x), must be positive in every bin"
        );
        let covariance = Mat::from_fn(n, n, |i, j| {
            let d = ((x[i] - x[j]).abs() / length).powf(power);
            let correlation = match self.shape {
                Shape::Exp => (-d).exp(),
                Shape::Cpz => 1.0 / (1.0 + d),
            };
            (variance[i] * variance[j]).sqrt() * correlation
        });

        let modes = covariance.self_adjoint_eigen(Side::Lower);
        let modes =
            modes.map_err(|_| Error::Failed("the prior's covariance has no eigenvalues".into()))?;
        let root = Mat::from_fn(n, n, |i, j| {
            modes.U()[(j, i)] / modes.S()[i].max(LEAST_EIGENVALUE).sqrt()
        });
        Ok(if let Some(mean) = self.mean {
            let target = times(root.as_ref(), &vec![mean; n]);
            (root, target)
        } else {
            (&root - &root * floating_mean(&bins, window), vec![0.0; n])
        })
    }
}

/// The M of w̄ = M w: the average of the stepped w over |a − c_i| < window, cut at a = 1 and
/// continuing as w_N beyond the last edge. On the paper's grids this is its Eq. 3.3.
fn floating_mean(bins: &[Bin], window: f64) -> Mat<f64> {
    let n = bins.len();
    Mat::from_fn(n, n, |i, j| {
        let reach = window.max(1.5 * bins[i].width());
        let (low, high) = (bins[i].centre() - reach, (bins[i].centre() + reach).min(1.0));
        let lower = if j == n - 1 { low } else { bins[j].lower.max(low) };
        (bins[j].upper.min(high) - lower).max(0.0) / (high - low)
    })
}
