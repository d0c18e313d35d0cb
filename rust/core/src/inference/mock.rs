//! Mock data, and the distribution of Δχ² under a simpler model.

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::search::Search;
use crate::error::{Error, Result, ensure};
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
        let (mut data, mut rng) = (self.description.data.clone(), stream(seed, 0));
        let terms = data.iter_mut().flat_map(|set| &mut set.terms);
        for ((term, likelihood), truth) in terms.zip(&self.kernel.terms).zip(self.truths(truth)?) {
            term.observe(likelihood.clone().draw(&truth, &mut rng)?)?;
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
        let free = self.best_fit(&self.as_lcdm(lcdm, &simple.point)?, &[])?;
        Ok((simple, free))
    }

    /// The point at which this posterior's model is most like that of `lcdm` at `point`.
    fn as_lcdm(&self, lcdm: &Self, point: &[f64]) -> Result<Vec<f64>> {
        let same_data = self.labels()[..self.measured] == lcdm.labels()[..lcdm.measured];
        ensure!(same_data, "the two posteriors must have the same data");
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
        let truths = lcdm.truths(truth)?;
        let simple_starts = Search::new(lcdm, &[]).starts(truth)?;
        let free_starts = Search::new(self, &[]).starts(&self.as_lcdm(lcdm, truth)?)?;
        let best_fit = |posterior: &Self, starts: &[Vec<f64>]| {
            let mut search = Search::new(posterior, &[]);
            search.explore(starts)?;
            Ok(search.results()?.swap_remove(0))
        };
        let mut results: Vec<Result<f64>> = mocks.clone().map(|_| Ok(0.0)).collect();
        threads.share(results.len(), mocks.zip(&mut results), |jobs| {
            // Draws come from a copy that keeps the real data, so no mock depends on the last.
            let (mut source, mut simple, mut free) = (lcdm.clone(), lcdm.clone(), self.clone());
            let mut refit = |index| {
                let mut rng = stream(seed, index);
                for (k, truth) in truths[..self.measured].iter().enumerate() {
                    let data = source.kernel.terms[k].draw(truth, &mut rng)?;
                    simple.kernel.terms[k].observe(&data);
                    free.kernel.terms[k].observe(&data);
                }
                let (simple, free): (Fit, Fit) =
                    (best_fit(&simple, &simple_starts)?, best_fit(&free, &free_starts)?);
                let outside = simple.extrapolated || free.extrapolated;
                Ok(if outside { f64::NAN } else { free.chi2 - simple.chi2 })
            };
            jobs.for_each(|(index, result)| *result = refit(index));
        });
        let values: Vec<f64> = results.into_iter().collect::<Result<_>>()?;
        let extrapolated = values.iter().filter(|value| value.is_nan()).count();
        Ok(Batch { values, extrapolated })
    }
}
