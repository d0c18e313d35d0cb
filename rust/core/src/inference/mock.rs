//! Mock data, and the best fits of several posteriors to each mock.

use std::ops::Range;

use rand::{RngExt, rngs::ChaCha8Rng};
use rand_distr::StandardNormal;

use super::newton::Curvature;
use super::search::Search;
use crate::error::{Error, Result, ensure};
use crate::likelihood::Likelihood;
use crate::numerics::random::stream;
use crate::{Batch, DataSet, Fit, Parameter, Posterior, Threads};

impl Posterior {
    fn truths(&self, truth: &[f64]) -> Result<Vec<Vec<f64>>> {
        self.check_point(truth)?;
        let truths = self.kernel.truths(truth);
        ensure!(truths.iter().flatten().all(|v| v.is_finite()), Unphysical: "the true model is unphysical");
        Ok(truths)
    }

    /// The data sets as they might have been measured if the parameters were `truth`.
    pub fn mock(&self, truth: &[f64], seed: u64) -> Result<Vec<DataSet>> {
        self.measure(truth, Some(&mut stream(seed, 0)))
    }

    /// [`Posterior::mock`] with no noise, so that the `truth` fits best.
    pub fn noiseless(&self, truth: &[f64]) -> Result<Vec<DataSet>> {
        self.measure(truth, None)
    }

    fn measure(&self, truth: &[f64], mut noise: Option<&mut ChaCha8Rng>) -> Result<Vec<DataSet>> {
        let mut data = self.description.data.clone();
        let terms = data.iter_mut().flat_map(|set| &mut set.terms);
        for ((term, likelihood), truth) in terms.zip(&self.kernel.terms).zip(self.truths(truth)?) {
            term.observe(likelihood.for_drawing()?.draw(&truth, noise.as_deref_mut()))?;
        }
        Ok(data)
    }

    /// The parameters to go with [`Posterior::mock`]'s data. A Gaussian prior on any but dark
    /// energy's is a measurement, so its mean is drawn around the `truth`.
    pub fn mock_parameters(&self, truth: &[f64], seed: u64) -> Result<Vec<Parameter>> {
        self.check_point(truth)?;
        let (mut parameters, mut rng) = (self.parameters().to_vec(), stream(seed, 1));
        for (parameter, truth) in parameters.iter_mut().zip(truth) {
            if let Some((mean, sigma)) = &mut parameter.normal
                && !self.eos.names().contains(&parameter.name)
            {
                *mean = truth + *sigma * rng.sample::<f64, _>(StandardNormal);
            }
        }
        Ok(parameters)
    }

    /// The best fits of `lcdm` from `start`, and of this posterior from there. The two must have
    /// the same data, and the same parameters but for dark energy's.
    pub fn fit_against(&self, lcdm: &Self, start: &[f64]) -> Result<(Fit, Fit)> {
        let simple = lcdm.best_fit(start, &[])?;
        self.places_in(lcdm)?;
        let free = self.best_fit(&self.as_lcdm(lcdm, &simple.point)?, &[])?;
        Ok((simple, free))
    }

    /// The point at which this posterior's model is most like that of `lcdm` at `point`.
    fn as_lcdm(&self, lcdm: &Self, point: &[f64]) -> Result<Vec<f64>> {
        let mut values = vec![];
        for Parameter { name, range: (low, high), .. } in self.parameters() {
            let shared = lcdm.slots.find_sampled(name).map(|i| point[i]);
            let dark = self.eos.names().iter().position(|known| known == name);
            let value = shared.or(dark.map(|i| self.eos.lcdm()[i]));
            let value =
                value.ok_or_else(|| Error::Invalid(format!("ΛCDM must also sample {name}")))?;
            values.push(if value.is_nan() {
                low.midpoint(*high)
            } else {
                value.clamp(*low, *high)
            });
        }
        Ok(values)
    }

    /// The Δχ² of [`Posterior::fit_against`] for each of the numbered `mocks`, which are drawn
    /// from `lcdm` at `truth`. Gaussian priors on the shared parameters count as measurements.
    /// A mock whose fit leaves the CMB emulator's limits has no known Δχ², and gives NaN.
    pub fn mock_delta_chi2(
        &self,
        lcdm: &Self,
        truth: &[f64],
        (seed, mocks): (u64, Range<u64>),
        threads: &Threads,
    ) -> Result<Batch> {
        let fitted = [(lcdm, truth.to_vec()), (self, self.as_lcdm(lcdm, truth)?)];
        let chi2 = lcdm.mock_fits(truth, &fitted, seed, mocks, threads)?;
        let values: Vec<f64> = chi2.chunks(2).map(|both| both[1] - both[0]).collect();
        let extrapolated = values.iter().filter(|value| value.is_nan()).count();
        Ok(Batch { values, extrapolated })
    }

    /// Where each of its measurements stands among those of `source`.
    fn places_in(&self, source: &Self) -> Result<Vec<usize>> {
        let mut places = vec![];
        for label in &self.labels()[..self.measured] {
            let same = |&k: &usize| source.labels()[k] == *label && !places.contains(&k);
            let missing = || Error::Invalid(format!("only one of the posteriors has {label}"));
            places.push((0..source.measured).find(same).ok_or_else(missing)?);
        }
        Ok(places)
    }

    /// For each of the numbered `mocks`, drawn from this posterior at `truth`: the χ² of the best
    /// fit of each of the `fitted` posteriors, or NaN if it leaves the CMB emulator's limits. Each
    /// of those has some or all of this one's data, and comes with a plausible point.
    pub fn mock_fits(
        &self,
        truth: &[f64],
        fitted: &[(&Self, Vec<f64>)],
        seed: u64,
        mocks: Range<u64>,
        threads: &Threads,
    ) -> Result<Vec<f64>> {
        let (truths, measured) = (self.truths(truth)?, &self.kernel.terms[..self.measured]);
        let sources = measured.iter().map(Likelihood::for_drawing).collect::<Result<Vec<_>>>()?;
        let mut fitters = vec![];
        for (posterior, guess) in fitted {
            posterior.check_point(guess)?;
            let (places, mut search) = (posterior.places_in(self)?, Search::new(posterior, &[]));
            let (starts, estimate) = (search.starts(guess)?, search.estimate);
            fitters.push(Fitter { posterior: (*posterior).clone(), places, starts, estimate });
        }
        let mut results: Vec<Result<Vec<f64>>> = mocks.clone().map(|_| Ok(vec![])).collect();
        threads.share(results.len(), mocks.zip(&mut results), |jobs| {
            let mut fitters = fitters.clone();
            for (index, result) in jobs {
                let (mut rng, mut data) = (stream(seed, index), vec![]);
                for (source, truth) in sources.iter().zip(&truths) {
                    data.push(source.draw(truth, Some(&mut rng)));
                }
                *result = fitters.iter_mut().map(|fitter| fitter.least_chi2(&data)).collect();
            }
        });
        Ok(results.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A posterior that takes one mock after another.
#[derive(Clone)]
struct Fitter {
    posterior: Posterior,
    /// Where its measurements stand in a mock's data.
    places: Vec<usize>,
    starts: Vec<Vec<f64>>,
    estimate: Option<Curvature>,
}

impl Fitter {
    fn least_chi2(&mut self, data: &[Vec<f64>]) -> Result<f64> {
        for (term, &place) in self.posterior.kernel.terms.iter_mut().zip(&self.places) {
            term.observe(&data[place]);
        }
        let mut search = Search::new(&self.posterior, &[]);
        search.estimate.clone_from(&self.estimate);
        search.explore(&self.starts)?;
        let best = search.results()?.swap_remove(0);
        Ok(if best.extrapolated { f64::NAN } else { best.chi2 })
    }
}
