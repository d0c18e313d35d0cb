//! An independent proposal that covers the whole posterior, and Metropolis jumps from it.
//!
//! A chain can miss a thin tail, or a second mode, and look converged. So the posterior is mapped
//! without one: a Gaussian goes on each maximum and along each parameter's profile, and importance
//! sampling fits the mixture to the posterior. H0 is measured from the floor of any [`Valley`].

use faer::{Col, Mat, MatRef};
use rand::{Rng, RngExt};

use crate::error::{Error, Result, ensure};
use crate::numerics::mixture::{Densities, Gaussian, Mixture};
use crate::numerics::random::stream;
use crate::{Posterior, Threads, Valley};

/// Profiles are followed until χ² has risen by this much.
const DEPTH: f64 = 20.0;
const MAX_PROFILE_STEPS: usize = 40;
/// The most of dark energy's parameters that are profiled.
const MAX_PROFILES: usize = 6;
/// A point gets a Gaussian of its own unless it is within this many σ of another's mean.
const COVERED: f64 = 2.0;
const DRAWS: usize = 8192;
const MAX_ROUNDS: usize = 8;
/// The random streams of a seed that chains do not use.
const STREAM: u64 = 1 << 32;

/// A mixture of Gaussians that is fitted to a posterior.
#[derive(Clone)]
pub struct Proposal {
    pub(crate) posterior: Posterior,
    valley: Option<Valley>,
    mixture: Mixture,
    sample: WeightedSample,
}

/// Independent draws, which sample the posterior once they are weighted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WeightedSample {
    /// One row of parameters after another.
    pub points: Vec<f64>,
    /// The logarithm of each row's weight: the posterior over the proposal's density.
    pub ln_weights: Vec<f64>,
}

/// Draws in the mixture's own coordinates, and as weighted parameters.
struct Draws {
    straight: Mat<f64>,
    densities: Densities,
    sample: WeightedSample,
}

impl WeightedSample {
    fn weights(&self) -> Vec<f64> {
        let peak = self.ln_weights.iter().copied().fold(f64::MIN, f64::max);
        self.ln_weights.iter().map(|ln_weight| (ln_weight - peak).exp()).collect()
    }

    /// The effective samples for each draw.
    pub fn efficiency(&self) -> f64 {
        let weights = self.weights();
        let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
        weights.iter().sum::<f64>().powi(2) / squares.max(1.0) / weights.len() as f64
    }
}

impl Proposal {
    /// Maps `posterior`, starting from `best`, its best fit.
    pub fn new(posterior: &Posterior, best: &[f64], seed: u64, threads: &Threads) -> Result<Self> {
        let valley = Valley::new(posterior, best)?;
        let mut map = Map { posterior, valley: valley.as_ref(), gaussians: vec![], chi2: vec![] };
        map.explore(best)?;
        let mixture = map.mixture()?;
        let sample = WeightedSample::default();
        let mut this = Self { posterior: posterior.clone(), valley, mixture, sample };

        let (mut rng, mut before) = (stream(seed, STREAM), 0.0);
        let mut previous = this.mixture.clone();
        for round in 0..MAX_ROUNDS {
            let Draws { straight, densities, sample } = this.draw(DRAWS, &mut rng, threads)?;
            let (mut weights, efficiency) = (sample.weights(), sample.efficiency());
            // With many parameters, what it learns may be mostly noise.
            if before > 0.1 && efficiency < 0.8 * before {
                this.mixture = previous;
                break;
            }
            previous = this.mixture.clone();
            // While a few draws hold all the weight, it is capped so that more of them teach.
            if efficiency < 0.05 {
                let mut ranked = weights.clone();
                let cap = *ranked.select_nth_unstable_by(DRAWS / 50, |a, b| b.total_cmp(a)).1;
                for weight in &mut weights {
                    *weight = weight.min(cap);
                }
            }
            this.mixture.learn(straight.as_ref(), &densities, &weights);
            let settled = efficiency > 0.1 && efficiency < 1.15 * before;
            let hopeless = round >= 2 && efficiency.max(before) < 1e-3;
            if efficiency > 0.6 || settled || hopeless {
                break;
            }
            before = efficiency;
        }
        this.mixture.even = 0.2;
        this.sample = this.draw(DRAWS, &mut rng, threads)?.sample;
        Ok(this)
    }

    /// A sample of the posterior that owes nothing to any chain. With many parameters its
    /// efficiency may be too low to be of use.
    pub fn sample(&self) -> &WeightedSample {
        &self.sample
    }

    /// The logarithms of the weights of `count` more draws. Their mean weight is ∫ P dθ.
    pub fn more_ln_weights(&self, count: usize, seed: u64, threads: &Threads) -> Result<Vec<f64>> {
        Ok(self.draw(count, &mut stream(seed, STREAM + 2), threads)?.sample.ln_weights)
    }

    /// The logarithm of the weight that each row of `points` would have, if it had been drawn.
    pub fn ln_weights_at(&self, points: &[f64], threads: &Threads) -> Result<Vec<f64>> {
        let (n, mut straight) = (self.posterior.parameters().len(), points.to_vec());
        ensure!(points.len().is_multiple_of(n), "each point must have {n} parameters");
        self.shift_hubble(&mut straight, -1.0, threads)?;
        let straight = MatRef::from_column_major_slice(&straight, n, points.len() / n);
        self.ln_weights(&self.mixture.densities(straight, threads), points, threads)
    }

    /// The proposals after which a walker has all but forgotten where it was; 0 if it would not.
    pub fn tries(&self) -> usize {
        let efficiency = self.sample.efficiency();
        if efficiency < 0.02 { 0 } else { (6.0 / efficiency).min(64.0) as usize }
    }

    /// Moves each row of `points` by `tries` Metropolis steps, which leave the posterior as it is.
    pub fn jump(
        &self,
        points: &mut [f64],
        tries: usize,
        seed: u64,
        threads: &Threads,
    ) -> Result<()> {
        self.jump_with(points, tries, &mut stream(seed, STREAM + 1), threads)
    }

    pub(crate) fn jump_with(
        &self,
        points: &mut [f64],
        tries: usize,
        rng: &mut impl Rng,
        threads: &Threads,
    ) -> Result<()> {
        let n = self.posterior.parameters().len();
        ensure!(points.len().is_multiple_of(n), "each point must have {n} parameters");
        if tries == 0 {
            return Ok(());
        }
        for points in points.chunks_mut(n * DRAWS.div_ceil(tries)) {
            let current = self.ln_weights_at(points, threads)?;
            let offers = self.draw(tries * current.len(), rng, threads)?.sample;
            let mut offers = offers.points.chunks(n).zip(offers.ln_weights);
            for (point, mut ln_weight) in points.chunks_mut(n).zip(current) {
                for (offer, offered) in offers.by_ref().take(tries) {
                    if rng.random::<f64>() < (offered - ln_weight).exp() {
                        point.copy_from_slice(offer);
                        ln_weight = offered;
                    }
                }
            }
        }
        Ok(())
    }

    fn draw(&self, count: usize, rng: &mut impl Rng, threads: &Threads) -> Result<Draws> {
        let straight = self.mixture.draw(count, rng);
        let mut points: Vec<f64> =
            (0..count).flat_map(|j| straight.col_as_slice(j)).copied().collect();
        self.shift_hubble(&mut points, 1.0, threads)?;
        let densities = self.mixture.densities(straight.as_ref(), threads);
        let ln_weights = self.ln_weights(&densities, &points, threads)?;
        Ok(Draws { straight, densities, sample: WeightedSample { points, ln_weights } })
    }

    fn ln_weights(
        &self,
        densities: &Densities,
        points: &[f64],
        threads: &Threads,
    ) -> Result<Vec<f64>> {
        let ln_p = self.posterior.ln_posterior(points, threads)?.values;
        Ok(ln_p.iter().zip(self.mixture.ln_density(densities)).map(|(p, q)| p - q).collect())
    }

    /// Adds `sign` times the valley's floor to each row's H0.
    fn shift_hubble(&self, points: &mut [f64], sign: f64, threads: &Threads) -> Result<()> {
        let n = self.posterior.parameters().len();
        if let Some(valley) = &self.valley {
            let heights = valley.heights(points, threads)?;
            for (point, height) in points.chunks_mut(n).zip(heights) {
                point[valley.hubble] += sign * height;
            }
        }
        Ok(())
    }
}

/// Gaussians with the posterior's curvature at its maxima and along its profiles.
struct Map<'a> {
    posterior: &'a Posterior,
    valley: Option<&'a Valley>,
    gaussians: Vec<Gaussian>,
    chi2: Vec<f64>,
}

impl Map<'_> {
    fn explore(&mut self, best: &[f64]) -> Result<()> {
        let posterior = self.posterior;
        let dark = posterior.dark_parameters();
        // With many bins, the last and a few others stand for them all.
        let spaced = dark.iter().rev().step_by(dark.len().div_ceil(MAX_PROFILES).max(1));
        let roles = posterior.slots.roles();
        let others = [roles.matter, roles.curvature, roles.hubble];
        let axes: Vec<usize> = others.into_iter().flatten().chain(spaced.copied()).collect();

        let maxima = posterior.maxima(best, &[])?;
        let deepest = maxima[0].chi2 + DEPTH;
        for (rank, maximum) in maxima.iter().enumerate() {
            let new = maximum.chi2 < deepest && self.cover(&maximum.point, maximum.chi2)?;
            for &axis in axes.iter().filter(|_| new && rank < 3) {
                self.follow(&maximum.point, axis, -1.0, deepest)?;
                self.follow(&maximum.point, axis, 1.0, deepest)?;
            }
        }
        Ok(())
    }

    /// Covers the profile of one parameter, from `start` in one `direction`.
    fn follow(&mut self, start: &[f64], axis: usize, direction: f64, deepest: f64) -> Result<()> {
        let (posterior, n) = (self.posterior, start.len());
        let (low, high) = posterior.parameters()[axis].range;
        let covariance = posterior.covariance(start)?;
        let variance = covariance[axis * n + axis];
        let mut step =
            direction * (2.0 * variance.sqrt()).clamp((high - low) / 1e3, (high - low) / 8.0);
        // How the others moved with it, from which each fit starts.
        let mut slopes: Vec<f64> = (0..n).map(|i| covariance[axis * n + i] / variance).collect();
        let (mut last, mut estimate) = (start.to_vec(), None);
        for _ in 0..MAX_PROFILE_STEPS {
            let moved = (last[axis] + step).clamp(low, high) - last[axis];
            if moved.abs() < 1e-4 * (high - low) {
                break;
            }
            let ahead = |(i, parameter): (usize, &crate::Parameter)| {
                (last[i] + slopes[i] * moved).clamp(parameter.range.0, parameter.range.1)
            };
            let mut guess: Vec<f64> =
                posterior.parameters().iter().enumerate().map(ahead).collect();
            let mut fit = posterior.climb(&guess, &[axis], 0.05, None, &mut estimate)?.0;
            if !fit.chi2.is_finite() {
                guess.clone_from(&last);
                guess[axis] = (last[axis] + step).clamp(low, high);
                fit = posterior.climb(&guess, &[axis], 0.05, None, &mut estimate)?.0;
            }
            if fit.extrapolated || fit.chi2 > deepest {
                break;
            }
            if !self.cover(&fit.point, fit.chi2)? {
                step *= 1.3;
            }
            slopes = fit.point.iter().zip(&last).map(|(new, old)| (new - old) / moved).collect();
            last = fit.point;
        }
        Ok(())
    }

    /// Puts a Gaussian on `point` unless one is near. Returns whether it did.
    fn cover(&mut self, point: &[f64], chi2: f64) -> Result<bool> {
        let n = point.len();
        let (mut mean, mut jacobian) = (Col::from_fn(n, |i| point[i]), Mat::<f64>::identity(n, n));
        if let Some(valley) = self.valley {
            let floor = valley.floor(point)?;
            mean[valley.hubble] -= floor[0];
            for j in 0..n {
                jacobian[(valley.hubble, j)] -= floor[1 + j];
            }
        }
        if self.gaussians.iter().any(|g| g.distances(mean.as_mat())[0] < COVERED * COVERED) {
            return Ok(false);
        }
        let covariance = self.posterior.covariance(point)?;
        let covariance = MatRef::from_row_major_slice(&covariance, n, n);
        if let Some(gaussian) = Gaussian::new(mean, &jacobian * covariance * jacobian.transpose()) {
            self.gaussians.push(gaussian);
            self.chi2.push(chi2);
        }
        Ok(true)
    }

    fn mixture(self) -> Result<Mixture> {
        let ln_mass = |(gaussian, chi2): (&Gaussian, &f64)| gaussian.ln_volume - chi2 / 2.0;
        let ln_masses: Vec<f64> = self.gaussians.iter().zip(&self.chi2).map(ln_mass).collect();
        let peak = ln_masses.iter().copied().reduce(f64::max);
        let peak = peak.ok_or_else(|| Error::Failed("the best fit has no curvature".into()))?;
        // The curvature can misjudge a volume badly, so none starts out negligible.
        let masses: Vec<f64> = ln_masses.iter().map(|m| (m - peak).exp().max(1e-4)).collect();
        Ok(Mixture::new(self.gaussians, &masses, 0.5))
    }
}
