//! A local maximum within the ranges and walls, by Newton's method with Marquardt's damping.

use faer::{Mat, Side};

use super::newton::Curvature;
use crate::error::{Error, Result};
use crate::numerics::dense::dot;
use crate::{Posterior, Threads};

/// A fit ends when an almost undamped step would raise ln P by less than this.
const TOLERANCE: f64 = 1e-6;
const MAX_STEPS: usize = 1000;
/// A formula may have ridges that never end, as when two knots close in on one point.
const MAX_RUGGED_STEPS: usize = 120;
/// From this many parameters on, the curvature is updated from step to step (BFGS), and measured
/// again only when steps disappoint.
const MANY: usize = 48;
/// The steps in a row that may disappoint, each teaching the next.
const LINES: usize = 4;
/// Steps that keep on gaining less than this in ln P are crawling along a valley.
const CRAWL: f64 = 0.01;
const MAX_LEAPS: usize = 20;
const INDEPENDENT_BINS: f64 = 2.0;

/// A maximum of the posterior.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The parameters.
    pub point: Vec<f64>,
    /// −2 ln P, with the priors.
    pub chi2: f64,
    /// Whether the search came to rest here. A global one must also have found it twice.
    pub converged: bool,
    /// Whether the search left the CMB emulator's limits. `point` is then the best that it saw
    /// within them, if it saw any, and the true maximum is unknown.
    pub extrapolated: bool,
}

/// A point, ln P there, and its gradient.
#[derive(Clone)]
struct Position {
    point: Vec<f64>,
    ln_p: f64,
    gradient: Vec<f64>,
    extrapolated: bool,
}

impl Position {
    fn teach(&self, curvature: &mut Curvature, there: &Self) {
        let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        curvature.learn(&minus(&there.point, &self.point), &minus(&self.gradient, &there.gradient));
    }

    /// Whether ln P is a little under the maximum's, and slopes towards it as a parabola would.
    fn is_in_bowl_of(&self, maximum: &Fit) -> bool {
        let excess = -2.0 * self.ln_p - maximum.chi2;
        let slope = dot(&self.gradient, &maximum.point) - dot(&self.gradient, &self.point);
        excess < 0.5 && (0.5 * excess..1.2 * excess).contains(&slope)
    }
}

impl Posterior {
    /// −∂² ln P/∂θ_i ∂θ_j, row by row, from differences of the gradient within the ranges.
    pub fn curvature(&self, point: &[f64]) -> Result<Vec<f64>> {
        self.check_point(point)?;
        let all: Vec<usize> = (0..point.len()).collect();
        self.curvature_among(&self.position(point.to_vec())?, &all)
    }

    /// [`Posterior::curvature`], with zeros but for the `free` parameters.
    fn curvature_among(&self, here: &Position, free: &[usize]) -> Result<Vec<f64>> {
        let n = here.point.len();
        let mut points = here.point.repeat(free.len());
        let mut steps = vec![];
        for (row, &i) in free.iter().enumerate() {
            let (low, high) = self.parameters()[i].range;
            let step = 1e-7 * (high - low).min(1.0 + here.point[i].abs());
            steps.push(if here.point[i] - step < low { step } else { -step });
            points[row * n + i] += steps[row];
        }
        let gradients = self.gradient(&points, &Threads::ONE)?.values;
        let mut curvature = vec![0.0; n * n];
        for (row, &i) in free.iter().enumerate() {
            for &j in free {
                let change = (here.gradient[j] - gradients[row * (n + 1) + 1 + j]) / steps[row];
                if change.is_finite() {
                    curvature[i * n + j] += change / 2.0;
                    curvature[j * n + i] += change / 2.0;
                }
            }
        }
        Ok(curvature)
    }

    /// The covariance of a Gaussian with the posterior's curvature at `point`, row by row.
    ///
    /// No direction is wider than the ranges allow. A parameter that is pressed against a bound
    /// gets the width of its exponential fall from there.
    pub fn covariance(&self, point: &[f64]) -> Result<Vec<f64>> {
        let (n, curvature) = (point.len(), self.curvature(point)?);
        let slopes = self.gradient(point, &Threads::ONE)?.values;
        let mut widths: Vec<f64> =
            self.parameters().iter().map(|p| (p.range.1 - p.range.0) / 12f64.sqrt()).collect();
        if self.description.prior.is_some() {
            // Bins that a prior ties together meet the ends of their ranges as a few would.
            let dark = self.dark_parameters();
            for &i in &dark {
                widths[i] *= (dark.len() as f64 / INDEPENDENT_BINS).sqrt().max(1.0);
            }
        }
        let scaled = Mat::from_fn(n, n, |i, j| {
            let fall = if i == j { slopes[1 + i].powi(2) } else { 0.0 };
            (curvature[i * n + j] + fall) * widths[i] * widths[j]
        });
        let modes = scaled.self_adjoint_eigen(Side::Lower);
        let modes = modes
            .map_err(|_| Error::Unphysical("the posterior is zero at the starting point".into()))?;
        let root = Mat::from_fn(n, n, |i, k| {
            widths[i] * modes.U()[(i, k)] / (1.0 + modes.S()[k].abs()).sqrt()
        });
        let covariance = &root * root.transpose();
        Ok((0..n * n).map(|k| covariance[(k / n, k % n)]).collect())
    }

    /// Climbs from `start` to the nearest maximum, leaving the parameters numbered in `held` as
    /// they are. [`Posterior::best_fit`] finds the highest.
    pub fn fit(&self, start: &[f64], held: &[usize]) -> Result<Fit> {
        Ok(self.climb(start, held, TOLERANCE, None, &mut None)?.0)
    }

    /// The fit to within `tolerance` in ln P, and the χ² where it ended, extrapolated or not.
    /// A climb that reaches the bowl around a `known` maximum ends there at once. With
    /// [`MANY`] parameters it starts from any `estimate` of the curvature, and leaves its own there.
    pub(crate) fn climb(
        &self,
        start: &[f64],
        held: &[usize],
        tolerance: f64,
        known: Option<&Fit>,
        estimate: &mut Option<Curvature>,
    ) -> Result<(Fit, f64)> {
        self.check_point(start)?;
        let mut here = self.position(start.to_vec())?;
        let (mut trusted, mut damping, mut converged) = (here.clone(), 1e-7, false);
        let most = if self.eos.is_rugged() { MAX_RUGGED_STEPS } else { MAX_STEPS };
        let mut gain = f64::INFINITY;
        for _ in 0..if here.ln_p.is_finite() { most } else { 0 } {
            let Some(mut higher) = self.advance(&here, held, &mut damping, tolerance, estimate)?
            else {
                converged = true;
                break;
            };
            let before = std::mem::replace(&mut gain, higher.ln_p - here.ln_p);
            converged = gain < 1e-3 * tolerance;
            if !converged && (0.3 * before..CRAWL).contains(&gain) && start.len() < MANY {
                higher = self.leap(here, higher, held, damping, tolerance)?;
            }
            here = higher;
            if let Some(known) = known.filter(|known| here.is_in_bowl_of(known)) {
                return Ok((known.clone(), known.chi2));
            }
            if !here.extrapolated || trusted.extrapolated {
                trusted.clone_from(&here);
            }
            if converged {
                break;
            }
        }
        let fit = Fit {
            point: trusted.point,
            chi2: -2.0 * trusted.ln_p,
            converged: converged && !here.extrapolated,
            extrapolated: here.extrapolated,
        };
        Ok((fit, -2.0 * here.ln_p))
    }

    /// Follows a curved valley from the `last` point through `here`. Each leap is twice the one
    /// before, and is followed by up to two steps back to the valley's floor.
    fn leap(
        &self,
        mut last: Position,
        mut here: Position,
        held: &[usize],
        damping: f64,
        tolerance: f64,
    ) -> Result<Position> {
        for _ in 0..MAX_LEAPS {
            let shift: Vec<f64> =
                here.point.iter().zip(&last.point).map(|(a, b)| 2.0 * (a - b)).collect();
            let mut ahead = self.moved(&here.point, &shift)?;
            for _ in 0..2 {
                if ahead.ln_p.is_finite() && ahead.ln_p <= here.ln_p {
                    let mut damping = damping;
                    ahead = self
                        .advance(&ahead, held, &mut damping, tolerance, &mut None)?
                        .unwrap_or(ahead);
                }
            }
            if ahead.extrapolated || ahead.ln_p <= here.ln_p + 1e-3 * tolerance {
                break;
            }
            last = std::mem::replace(&mut here, ahead);
        }
        Ok(here)
    }

    fn position(&self, point: Vec<f64>) -> Result<Position> {
        let mut batch = self.gradient(&point, &Threads::ONE)?;
        let ln_p = batch.values.remove(0);
        Ok(Position { point, ln_p, gradient: batch.values, extrapolated: batch.extrapolated > 0 })
    }

    /// A higher point, if there is one worth taking.
    fn advance(
        &self,
        here: &Position,
        held: &[usize],
        damping: &mut f64,
        tolerance: f64,
        estimate: &mut Option<Curvature>,
    ) -> Result<Option<Position>> {
        let pressed = |i: usize| {
            let (low, high) = self.parameters()[i].range;
            here.point[i] == if here.gradient[i] < 0.0 { low } else { high }
        };
        let all: Vec<usize> = (0..here.point.len()).collect();
        let free: Vec<usize> =
            all.iter().copied().filter(|&i| !held.contains(&i) && !pressed(i)).collect();
        if all.len() < MANY {
            let curvature = &mut Curvature::new(self.curvature_among(here, &free)?);
            return self.ascend(here, curvature, &free, damping, tolerance);
        }
        for line in 0..LINES {
            let Some(curvature) = estimate else { break };
            let Some(shift) = self.step(here, curvature, &free, 1e-7) else { break };
            if (dot(&shift, &here.gradient) / 2.0).abs() < 0.1 * tolerance {
                if line == 0 {
                    return Ok(None);
                }
                break;
            }
            let (there, higher) = self.search_along(here, &shift)?;
            here.teach(curvature, &there);
            if higher {
                return Ok(Some(there));
            }
        }
        let curvature = estimate.insert(Curvature::new(self.curvature_among(here, &all)?));
        let higher = self.ascend(here, curvature, &free, damping, tolerance)?;
        Ok(higher.inspect(|there| here.teach(curvature, there)))
    }

    fn step(
        &self,
        here: &Position,
        curvature: &mut Curvature,
        free: &[usize],
        damping: f64,
    ) -> Option<Vec<f64>> {
        curvature.step(&self.kernel.bounds, &here.point, &here.gradient, free, damping)
    }

    /// A point on the line of `shift`, and whether it is enough higher to take.
    fn search_along(&self, here: &Position, shift: &[f64]) -> Result<(Position, bool)> {
        let (slope, mut share) = (dot(shift, &here.gradient).abs(), 1.0);
        let at = |share: f64| {
            self.moved(&here.point, &shift.iter().map(|shift| share * shift).collect::<Vec<_>>())
        };
        let mut there = at(share)?;
        while there.ln_p <= here.ln_p + 0.05 * share * slope {
            if share < 0.01 {
                return Ok((there, false));
            }
            share *= 0.3;
            there = at(share)?;
        }
        while share < 100.0 && dot(shift, &there.gradient) > 0.3 * slope {
            share *= 1.8;
            match at(share)? {
                further if further.ln_p > there.ln_p => there = further,
                _ => break,
            }
        }
        Ok((there, true))
    }

    /// Newton's step for the `free` parameters, damped until it climbs.
    fn ascend(
        &self,
        here: &Position,
        curvature: &mut Curvature,
        free: &[usize],
        damping: &mut f64,
        tolerance: f64,
    ) -> Result<Option<Position>> {
        let mut undamped = false;
        while *damping < 1e8 {
            if let Some(shift) = self.step(here, curvature, free, *damping) {
                let promised = dot(&shift, &here.gradient) / 2.0;
                if promised.abs() < tolerance && *damping > 1e-7 && !undamped {
                    // Perhaps only the damping holds the step back.
                    (*damping, undamped) = (1e-7, true);
                    continue;
                }
                if promised.abs() < tolerance * if *damping <= 1e-7 { 1.0 } else { 1e-3 } {
                    break;
                }
                let mut there = self.moved(&here.point, &shift)?;
                // A straight step leaves a curved valley; the same curvature leads back to it.
                if there.ln_p.is_finite() && there.ln_p < here.ln_p + promised / 2.0 {
                    let back = self.moved(&there.point, &curvature.along(&there.gradient))?;
                    if back.ln_p > there.ln_p {
                        there = back;
                    }
                }
                if there.ln_p > here.ln_p {
                    *damping = (*damping / 16.0).max(1e-12);
                    return Ok(Some(there));
                }
            }
            *damping = (8.0 * *damping).max(1e-6);
        }
        Ok(None)
    }

    fn moved(&self, point: &[f64], shift: &[f64]) -> Result<Position> {
        let mut next = point.to_vec();
        for ((value, shift), parameter) in next.iter_mut().zip(shift).zip(self.parameters()) {
            let (low, high) = parameter.range;
            *value += shift;
            // A step that was aimed at a bound lands on it exactly.
            let margin = 1e-13 * (high - low);
            if *value < low + margin {
                *value = low;
            } else if *value > high - margin {
                *value = high;
            }
        }
        self.position(next)
    }
}
