//! The global best fit: climbs from ΛCDM, from the kinds of model that rival it, and at random.
//!
//! The rivals are those that mimic ΛCDM's distances: dark energy that stands in for matter or for
//! curvature, that lasts until recombination, or that vanishes in the past. Each maximum beyond the
//! first, and each bin on a bound, buys more random starts: a simple posterior costs a few climbs,
//! and a rugged one dozens.

use rand::{RngExt, rngs::ChaCha8Rng};

use super::newton::Curvature;
use crate::error::{Error, Result};
use crate::numerics::random::stream;
use crate::{Fit, Posterior, Threads};

/// Maxima whose χ² differ by less than this are one, and those this much above the best are none.
const SAME: f64 = 0.01;
const IRRELEVANT: f64 = 12.0;
/// A kind of model that costs this much in χ² cannot rival ΛCDM.
const EXCLUDED: f64 = 40.0;
const STARTS_FOR_A_MAXIMUM: usize = 6;
const MAX_RANDOM_STARTS: usize = 48;
const MAX_HOPS: usize = 8;
/// The tolerances in ln P of the climbs that only place a start, and of the others.
const ROUGH: f64 = 0.3;
const FINE: f64 = 1e-5;

/// A maximum, and how many climbs reached it.
struct Maximum {
    fit: Fit,
    found: usize,
}

pub(crate) struct Search<'a> {
    posterior: &'a Posterior,
    held: &'a [usize],
    /// The places of the free parameters of dark energy, of curvature, and of what sets Ω_m.
    dark: Vec<usize>,
    curvature: Option<usize>,
    matter: Option<usize>,
    rng: ChaCha8Rng,
    /// Highest first.
    maxima: Vec<Maximum>,
    /// The least χ² of the climbs that left the CMB emulator's limits, and the best of their fits.
    escaped: Option<(f64, Fit)>,
    /// With many parameters, the curvature from which each climb starts.
    pub estimate: Option<Curvature>,
}

impl Posterior {
    /// The highest maximum within the ranges, leaving the parameters numbered in `held` as they
    /// are in `guess`. The guess should be a plausible ΛCDM. The same input gives the same fit.
    pub fn best_fit(&self, guess: &[f64], held: &[usize]) -> Result<Fit> {
        Ok(self.maxima(guess, held)?.swap_remove(0))
    }

    /// The best fit, and then the other maxima that were found.
    pub fn maxima(&self, guess: &[f64], held: &[usize]) -> Result<Vec<Fit>> {
        self.check_point(guess)?;
        let mut search = Search::new(self, held);
        let starts = search.starts(guess)?;
        if starts.is_empty() && !held.is_empty() {
            let point = guess.to_vec();
            return Ok(vec![Fit {
                point,
                chi2: f64::INFINITY,
                converged: true,
                extrapolated: false,
            }]);
        }
        search.explore(&starts)?;
        search.confirm()?;
        search.results()
    }

    /// The places of dark energy's sampled parameters, from today backwards.
    pub(crate) fn dark_parameters(&self) -> Vec<usize> {
        self.eos.names().iter().filter_map(|name| self.slots.find_sampled(name)).collect()
    }

    /// The value at `share` of the way through a parameter's range.
    fn within_range(&self, i: usize, share: f64) -> f64 {
        let formula = self.eos.program().is_some() && self.dark_parameters().contains(&i);
        let (low, high) = if formula { self.slots.likely[i] } else { self.slots.ranges[i] };
        low + share * (high - low)
    }
}

impl<'a> Search<'a> {
    pub fn new(posterior: &'a Posterior, held: &'a [usize]) -> Self {
        let free = |i: &usize| !held.contains(i);
        let roles = posterior.slots.roles();
        // The CMB fixes Ω_m h², which leaves Ω_m to H0.
        let matter = if posterior.measures_angle() { roles.hubble } else { roles.matter };
        Self {
            posterior,
            held,
            dark: posterior.dark_parameters().into_iter().filter(free).collect(),
            curvature: roles.curvature.filter(free),
            matter: matter.filter(free),
            rng: stream(0, 0),
            maxima: vec![],
            escaped: None,
            estimate: None,
        }
    }

    /// The best ΛCDM, then a model of each kind that might rival it. They serve any mock data too.
    pub fn starts(&mut self, guess: &[f64]) -> Result<Vec<Vec<f64>>> {
        let Some(lcdm) = self.placed(guess, &self.dark.clone())? else { return Ok(vec![]) };
        // The parameters that make each kind, and how far through their ranges they lie.
        let mut kinds: Vec<(Vec<usize>, f64)> = vec![];
        if let Some(&last) = self.dark.last() {
            let low_matter = if self.posterior.measures_angle() { 0.8 } else { 0.02 };
            kinds.push((vec![last], 0.995));
            kinds.push((self.dark[self.dark.len() / 2..].to_vec(), 0.05));
            kinds.extend(self.matter.map(|matter| (vec![matter], low_matter)));
        }
        if let Some(curvature) = self.curvature {
            kinds.extend([(vec![curvature], 0.05), (vec![curvature], 0.95)]);
        }

        let mut starts = vec![lcdm.point.clone()];
        for (chosen, share) in kinds {
            for reach in [1.0, 0.6] {
                let mut point = lcdm.point.clone();
                for &i in &chosen {
                    point[i] += reach * (self.posterior.within_range(i, share) - point[i]);
                }
                let rival = self.placed(&point, &chosen)?;
                if let Some(rival) = rival.filter(|rival| rival.chi2 < lcdm.chi2 + EXCLUDED) {
                    starts.push(rival.point);
                    break;
                }
            }
        }
        Ok(starts)
    }

    /// Climbs from the `starts`, and then from random ones for as long as that seems to pay.
    pub fn explore(&mut self, starts: &[Vec<f64>]) -> Result<()> {
        for start in starts {
            self.climb_from(start, &[])?;
        }
        if starts.is_empty() {
            return Ok(());
        }
        let shape: Vec<usize> = self.dark.iter().copied().chain(self.curvature).collect();
        // Where the data exclude no kind of rival, they may not exclude their mixtures either.
        let loose = starts.len() > 3 && self.posterior.measures_angle() && !self.dark.is_empty();
        let least = if loose || self.posterior.eos.is_rugged() { 16 } else { 0 };
        if let Some(hubble) = self.matter.filter(|_| loose) {
            // Dark energy that surges in the past shortens the way to the CMB, and lets H0 soar.
            for share in [0.75, 0.95] {
                let (mut point, mut chosen) = (starts[0].clone(), vec![hubble]);
                chosen.extend(&self.dark[self.dark.len() * 2 / 3..]);
                for &i in &chosen {
                    point[i] =
                        self.posterior.within_range(i, if i == hubble { 1.0 } else { share });
                }
                self.climb_from(&point, &chosen)?;
            }
        }
        for start in 0..MAX_RANDOM_STARTS {
            if start >= least + self.pressed() + STARTS_FOR_A_MAXIMUM * self.rivals()
                || shape.is_empty()
            {
                break;
            }
            let (mut point, mut chosen) = (starts[start / 2 % starts.len()].clone(), shape.clone());
            // Every other start keeps to the best maximum but for a stretch of its history.
            if let Some(best) = self.maxima.first().filter(|_| start % 2 == 1) {
                let first = self.rng.random_range(0..shape.len());
                chosen = shape[first..=self.rng.random_range(first..shape.len())].to_vec();
                point.clone_from(&best.fit.point);
            }
            chosen.extend(self.matter.filter(|_| start % 4 == 2));
            for &i in &chosen {
                point[i] = self.posterior.within_range(i, self.rng.random());
            }
            self.climb_from(&point, &chosen)?;
        }
        Ok(())
    }

    /// How many bins beyond the first the best maximum has on a bound, with no prior to tie them.
    fn pressed(&self) -> usize {
        let untied = self.posterior.description.prior.is_none();
        let Some(best) = self.maxima.first().filter(|_| untied) else { return 0 };
        let on_bound = |&&i: &&usize| {
            let (low, high) = self.posterior.parameters()[i].range;
            best.fit.point[i] == low || best.fit.point[i] == high
        };
        self.dark.iter().filter(on_bound).count().saturating_sub(1)
    }

    /// The maxima beyond the first that are high enough to matter.
    fn rivals(&self) -> usize {
        let relevant = |rival: &&Maximum| rival.fit.chi2 < self.maxima[0].fit.chi2 + IRRELEVANT;
        self.maxima.iter().skip(1).filter(relevant).count()
    }

    /// Climbs from around the best maximum until it has been found twice.
    fn confirm(&mut self) -> Result<()> {
        for hop in 0..MAX_HOPS {
            let Some(best) = self.maxima.first().filter(|best| best.found < 2) else { break };
            let start = self.scattered(&best.fit.point.clone(), 0.01 * 0.5f64.powi(hop as i32));
            self.climb_from(&start, &[])?;
        }
        Ok(())
    }

    /// `point`, moved `reach` of the way to a random one within the ranges.
    fn scattered(&mut self, point: &[f64], reach: f64) -> Vec<f64> {
        let mut moved = point.to_vec();
        for i in (0..point.len()).filter(|i| !self.held.contains(i)) {
            moved[i] += reach * (self.posterior.within_range(i, self.rng.random()) - point[i]);
        }
        moved
    }

    /// `point`, or else the best of the nearest random ones where the posterior is not zero.
    fn allowed_near(&mut self, point: &[f64]) -> Result<Option<Vec<f64>>> {
        for reach in [0.0, 0.03, 0.1, 0.3, 0.6, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0] {
            let count = ((256.0 * reach) as usize).max(1);
            let points: Vec<f64> = (0..count).flat_map(|_| self.scattered(point, reach)).collect();
            let ln_p = self.posterior.ln_posterior(&points, &Threads::ONE)?.values;
            let allowed = points.chunks(point.len()).zip(ln_p).filter(|(_, ln_p)| ln_p.is_finite());
            if let Some((best, _)) = allowed.max_by(|a, b| a.1.total_cmp(&b.1)) {
                return Ok(Some(best.to_vec()));
            }
        }
        Ok(None)
    }

    /// A rough fit of the rest to the `chosen` parameters of `point`.
    fn placed(&mut self, point: &[f64], chosen: &[usize]) -> Result<Option<Fit>> {
        let Some(start) = self.allowed_near(point)? else { return Ok(None) };
        let (held, mut estimate) = ([self.held, chosen].concat(), self.estimate.clone());
        let fit = self.posterior.climb(&start, &held, ROUGH, None, &mut estimate)?.0;
        self.estimate = self.estimate.take().or(estimate);
        Ok(Some(fit))
    }

    /// Records the maximum above `start`, which is first [`Search::placed`] if any are `chosen`.
    fn climb_from(&mut self, start: &[f64], chosen: &[usize]) -> Result<()> {
        let start = if chosen.is_empty() {
            self.allowed_near(start)?
        } else {
            self.placed(start, chosen)?.map(|fit| fit.point)
        };
        let Some(start) = start else { return Ok(()) };
        let best = self.maxima.first().map(|best| &best.fit);
        let (fit, ended) =
            self.posterior.climb(&start, self.held, FINE, best, &mut self.estimate.clone())?;
        if fit.extrapolated {
            self.escape(fit, ended)?;
        } else if let Some(known) =
            self.maxima.iter_mut().find(|known| (known.fit.chi2 - fit.chi2).abs() < SAME)
        {
            known.found += 1;
            if fit.chi2 < known.fit.chi2 {
                known.fit = Fit { converged: fit.converged || known.fit.converged, ..fit };
            }
        } else {
            let place = self.maxima.partition_point(|known| known.fit.chi2 < fit.chi2);
            self.maxima.insert(place, Maximum { fit, found: 1 });
        }
        Ok(())
    }

    /// Records a climb that ended beyond the emulator's limits. One that was never within them says
    /// nothing, as a polynomial has false maxima far from where it was fitted.
    fn escape(&mut self, fit: Fit, ended: f64) -> Result<()> {
        let blind = self.posterior.ln_posterior(&fit.point, &Threads::ONE)?.extrapolated > 0;
        let ended = if blind { f64::INFINITY } else { ended };
        self.escaped = match self.escaped.take() {
            Some((least, known)) if blind || (least.is_finite() && known.chi2 < fit.chi2) => {
                Some((least.min(ended), known))
            }
            Some((least, _)) => Some((least.min(ended), fit)),
            None => Some((ended, fit)),
        };
        Ok(())
    }

    /// The best fit, and then the other maxima.
    pub fn results(self) -> Result<Vec<Fit>> {
        let mut fits: Vec<Fit> = vec![];
        for Maximum { fit, found } in self.maxima {
            fits.push(Fit { converged: fit.converged && found > 1, ..fit });
        }
        match (fits.first_mut(), self.escaped) {
            (None, Some((_, fit))) => fits.push(fit),
            (Some(best), Some((least, fit))) if least < best.chi2 - SAME => {
                let higher = if fit.chi2 < best.chi2 { fit } else { best.clone() };
                *best = Fit { converged: false, extrapolated: true, ..higher };
            }
            (None, None) => {
                return Err(Error::Unphysical(
                    "the posterior is zero everywhere that was tried: check that the ranges leave \
                     room for dark energy, let w be negative at early times, and reach the \
                     tabulated BAO distances"
                        .into(),
                ));
            }
            _ => {}
        }
        Ok(fits)
    }
}
