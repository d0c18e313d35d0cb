//! The global best fit: climbs from ΛCDM, from the kinds of model that rival it, and at random.
//!
//! The rivals are those that mimic ΛCDM's distances: dark energy that stands in for matter, that
//! lasts until recombination, or that vanishes in the past. Each maximum beyond the first, and
//! each bin on a bound, buys more random starts: a simple posterior costs a few climbs, and a rugged
//! one dozens.

use rand::{RngExt, rngs::ChaCha8Rng};

use crate::error::{Error, Result};
use crate::mock::stream;
use crate::{Fit, Posterior, Threads};

/// Maxima whose χ² differ by less than this are one, and those this much above the best are none.
const SAME: f64 = 0.01;
const IRRELEVANT: f64 = 12.0;
const STARTS_FOR_A_MAXIMUM: usize = 6;
const MAX_RANDOM_STARTS: usize = 36;
const MAX_HOPS: usize = 8;
/// The tolerances in ln P of the climbs that only place a start, and of the others.
const ROUGH: f64 = 0.3;
const FINE: f64 = 1e-5;

/// A maximum, and how many climbs reached it.
struct Maximum {
    fit: Fit,
    found: usize,
}

struct Search<'a> {
    posterior: &'a Posterior,
    held: &'a [usize],
    rng: ChaCha8Rng,
    /// Highest first.
    maxima: Vec<Maximum>,
    /// The least χ² of the climbs that left the CMB emulator's limits, and the best of their fits.
    escaped: Option<(f64, Fit)>,
}

impl Posterior {
    /// The highest maximum within the ranges, leaving the parameters numbered in `held` as they
    /// are in `guess`. The guess should be a plausible ΛCDM. The same input gives the same fit.
    pub fn best_fit(&self, guess: &[f64], held: &[usize]) -> Result<Fit> {
        Ok(self.maxima(guess, held)?.swap_remove(0))
    }

    /// The best fit, and then the other maxima that were found.
    pub(crate) fn maxima(&self, guess: &[f64], held: &[usize]) -> Result<Vec<Fit>> {
        self.check_point(guess)?;
        let mut search =
            Search { posterior: self, held, rng: stream(0, 0), maxima: vec![], escaped: None };
        search.explore(guess)?;
        search.results(guess)
    }

    /// The places of dark energy's sampled parameters, from today backwards.
    pub(crate) fn dark_parameters(&self) -> Vec<usize> {
        self.eos.names().iter().filter_map(|name| self.place(name)).collect()
    }

    pub(crate) fn place(&self, name: &str) -> Option<usize> {
        self.parameters().iter().position(|parameter| parameter.name == name)
    }

    /// The value at `share` of the way through a parameter's range.
    fn within_range(&self, i: usize, share: f64) -> f64 {
        let (low, high) = self.parameters()[i].range;
        low + share * (high - low)
    }
}

impl Search<'_> {
    fn explore(&mut self, guess: &[f64]) -> Result<()> {
        let (posterior, held) = (self.posterior, self.held);
        let free = |i: &usize| !held.contains(i);
        let dark: Vec<usize> = posterior.dark_parameters().into_iter().filter(free).collect();
        let curvature = posterior.place("omk").filter(free);
        // The parameter that sets Ω_m, and where in its range that is low. The CMB fixes Ω_m h².
        let (matter, low) = if posterior.measures_angle() {
            (posterior.place("H0").filter(free), 0.8)
        } else {
            (posterior.place("omegam").or(posterior.place("omch2")).filter(free), 0.02)
        };
        let Some(lcdm) = self.climb_from(guess, &dark)? else { return Ok(()) };

        let with = |places: &[usize], share: f64| {
            let mut point = lcdm.clone();
            for &i in places {
                point[i] = posterior.within_range(i, share);
            }
            point
        };
        if let Some(&last) = dark.last() {
            self.climb_from(&with(&[last], 0.97), &[last])?;
            self.climb_from(&with(&dark[dark.len() / 2..], 0.05), &dark[dark.len() / 2..])?;
            if let Some(matter) = matter {
                self.climb_from(&with(&[matter], low), &[matter])?;
            }
        }
        if let Some(curvature) = curvature {
            self.climb_from(&with(&[curvature], 0.1), &[curvature])?;
            self.climb_from(&with(&[curvature], 0.9), &[curvature])?;
        }

        let shape: Vec<usize> = dark.iter().copied().chain(curvature).collect();
        // Curvature and dark energy can stand in for one another.
        let least = if dark.is_empty() {
            0
        } else if curvature.is_some() {
            8
        } else {
            1
        };
        for start in 0..MAX_RANDOM_STARTS {
            if start
                >= least
                    + 2 * self.pressed(&dark).saturating_sub(1)
                    + STARTS_FOR_A_MAXIMUM * self.rivals()
            {
                break;
            }
            // Every other start keeps to the best maximum but for a stretch of its history.
            let best = self.maxima.first().filter(|_| start % 2 == 1);
            let mut point = best.map_or(&lcdm, |best| &best.fit.point).clone();
            let first = self.rng.random_range(0..=shape.len().saturating_sub(1));
            let end = self.rng.random_range(first..=shape.len()).max(first + 1).min(shape.len());
            let mut moved = if best.is_some() { &shape[first..end] } else { &shape[..] }.to_vec();
            moved.extend(matter.filter(|_| start % 4 == 2));
            for &i in &moved {
                point[i] = posterior.within_range(i, self.rng.random());
            }
            self.climb_from(&point, &moved)?;
        }
        self.confirm()
    }

    /// How many of these parameters the best maximum has on a bound, as it has when data are few.
    fn pressed(&self, places: &[usize]) -> usize {
        let Some(best) = self.maxima.first() else { return 0 };
        let on_bound = |&&i: &&usize| {
            let (low, high) = self.posterior.parameters()[i].range;
            best.fit.point[i] == low || best.fit.point[i] == high
        };
        places.iter().filter(on_bound).count()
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
            let count = if reach == 0.0 { 1 } else { (256.0 * reach) as usize };
            let points: Vec<f64> = (0..count).flat_map(|_| self.scattered(point, reach)).collect();
            let ln_p = self.posterior.ln_posterior(&points, &Threads::ONE)?.values;
            let allowed = points.chunks(point.len()).zip(ln_p).filter(|(_, ln_p)| ln_p.is_finite());
            if let Some((best, _)) = allowed.max_by(|a, b| a.1.total_cmp(&b.1)) {
                return Ok(Some(best.to_vec()));
            }
        }
        Ok(None)
    }

    /// Fits the rest to the `chosen` parameters of `start`, then frees those too and records the
    /// maximum. Returns the first of the two fits.
    fn climb_from(&mut self, start: &[f64], chosen: &[usize]) -> Result<Option<Vec<f64>>> {
        let Some(mut start) = self.allowed_near(start)? else { return Ok(None) };
        if !chosen.is_empty() {
            start = self.posterior.climb(&start, &[self.held, chosen].concat(), ROUGH)?.0.point;
        }
        let (fit, ended) = self.posterior.climb(&start, self.held, FINE)?;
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
        Ok(Some(start))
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

    fn results(self, guess: &[f64]) -> Result<Vec<Fit>> {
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
            (None, None) if self.held.is_empty() => {
                return Err(Error(
                    "the posterior is zero everywhere that was tried: check that the ranges leave \
                     room for dark energy, let w be negative at early times, and reach the \
                     tabulated BAO distances"
                        .into(),
                ));
            }
            (None, None) => {
                let point = guess.to_vec();
                fits.push(Fit { point, chi2: f64::INFINITY, converged: true, extrapolated: false });
            }
            _ => {}
        }
        Ok(fits)
    }
}
