//! The best fit within the ranges, by Newton's method with Marquardt's damping.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use crate::error::{Error, Result};
use crate::{Posterior, Threads};

/// A fit ends when an almost undamped step would raise ln P by less than this.
const TOLERANCE: f64 = 1e-6;
const MAX_STEPS: usize = 1000;

/// A local maximum of the posterior.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The parameters.
    pub point: Vec<f64>,
    /// −2 ln P, with the priors.
    pub chi2: f64,
}

impl Posterior {
    /// −∂² ln P/∂θ_i ∂θ_j, row by row, from differences of the gradient within the ranges.
    pub fn curvature(&self, point: &[f64]) -> Result<Vec<f64>> {
        let n = self.parameters().len();
        self.check_point(point)?;
        let mut points = point.repeat(n + 1);
        let mut steps = vec![];
        for (i, parameter) in self.parameters().iter().enumerate() {
            let (low, high) = parameter.range;
            let step = 1e-7 * (high - low).min(1.0 + point[i].abs());
            steps.push(if point[i] - step < low { step } else { -step });
            points[i * n + i] += steps[i];
        }
        let gradients = self.gradient(&points, &Threads::ONE)?.values;
        let slope = |row: usize, j: usize| gradients[row * (n + 1) + 1 + j];
        let change = |i: usize, j: usize| (slope(n, j) - slope(i, j)) / steps[i];
        let entry = |k: usize| change(k / n, k % n).midpoint(change(k % n, k / n));
        Ok((0..n * n).map(entry).map(|c| if c.is_finite() { c } else { 0.0 }).collect())
    }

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

    /// Climbs from `start` to a maximum, leaving the parameters numbered in `held` as they are.
    pub fn fit(&self, start: &[f64], held: &[usize]) -> Result<Fit> {
        let n = self.parameters().len();
        self.check_point(start)?;
        let range = |i: usize| self.parameters()[i].range;
        let mut point = start.to_vec();
        let mut here = self.gradient(&point, &Threads::ONE)?.values;
        let mut damping = 1e-4;
        'steps: for _ in 0..MAX_STEPS {
            if !here[0].is_finite() {
                break;
            }
            let pressed =
                |i: usize| point[i] == if here[1 + i] < 0.0 { range(i).0 } else { range(i).1 };
            let free: Vec<usize> = (0..n).filter(|&i| !held.contains(&i) && !pressed(i)).collect();
            let curvature = self.curvature(&point)?;
            let gradient = Col::from_fn(free.len(), |i| here[1 + free[i]]);
            loop {
                let damped = Mat::from_fn(free.len(), free.len(), |i, j| {
                    let (entry, (low, high)) = (curvature[free[i] * n + free[j]], range(free[i]));
                    entry
                        + if i == j { damping * (entry.abs() + (high - low).powi(-2)) } else { 0.0 }
                });
                if let Ok(factor) = damped.llt(Side::Lower) {
                    let step = factor.solve(&gradient);
                    if damping <= 1e-7 && gradient.transpose() * &step < 2.0 * TOLERANCE {
                        break 'steps;
                    }
                    let mut next = point.clone();
                    for (&i, step) in free.iter().zip(step.iter()) {
                        next[i] = (point[i] + step).clamp(range(i).0, range(i).1);
                    }
                    let there = self.gradient(&next, &Threads::ONE)?.values;
                    if there[0] > here[0] {
                        let gain = there[0] - here[0];
                        (point, here) = (next, there);
                        damping = (damping / 10.0).max(1e-12);
                        if gain < 1e-3 * TOLERANCE {
                            break 'steps;
                        }
                        break;
                    }
                }
                damping *= 4.0;
                if damping > 1e8 {
                    break 'steps;
                }
            }
        }
        Ok(Fit { point, chi2: -2.0 * here[0] })
    }
}
