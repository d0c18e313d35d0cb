//! Mock data, and the distribution of Δχ² under a simpler model.

use std::ops::Range;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use rand_distr::StandardNormal;

use crate::error::{Error, Result, ensure};
use crate::{Batch, DataSet, Eos, Fit, Parameter, Posterior, Threads};

/// Each mock and each chain has its own stream of one seed.
pub(crate) fn stream(seed: u64, index: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(index);
    rng
}

impl Posterior {
    fn truths(&self, truth: &[f64]) -> Result<Vec<Vec<f64>>> {
        self.check_point(truth)?;
        let truths = self.kernel.truths(truth);
        ensure!(truths.iter().flatten().all(|v| v.is_finite()), "the true model is unphysical");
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
        self.nested_fits(lcdm, start, &self.lcdm_point(lcdm)?)
    }

    /// For each parameter, its place among those of `lcdm`, or else its value in ΛCDM.
    fn lcdm_point(&self, lcdm: &Self) -> Result<Vec<std::result::Result<usize, f64>>> {
        let eos = Eos::new(&self.description.model)?;
        let values: Vec<_> = eos.names().iter().zip(eos.lcdm()).collect();
        let place = |name: &String| {
            let shared = lcdm.parameters().iter().position(|p| p.name == *name).map(Ok);
            let dark =
                values.iter().find(|(known, _)| *known == name).map(|&(_, value)| Err(value));
            shared.or(dark).ok_or_else(|| Error(format!("ΛCDM must also sample {name}")))
        };
        let labels = |posterior: &Self| posterior.labels()[..posterior.measured].to_vec();
        ensure!(labels(self) == labels(lcdm), "the two posteriors must have the same data");
        self.parameters().iter().map(|p| place(&p.name)).collect()
    }

    fn nested_fits(
        &self,
        lcdm: &Self,
        start: &[f64],
        places: &[std::result::Result<usize, f64>],
    ) -> Result<(Fit, Fit)> {
        let simple = lcdm.best_fit(start, &[])?;
        let start: Vec<f64> =
            places.iter().map(|place| place.map_or_else(|w| w, |i| simple.point[i])).collect();
        let nested = self.ln_posterior(&start, &Threads::ONE)?.values[0].is_finite();
        ensure!(nested, "the parameters' ranges must include ΛCDM");
        let free = self.best_fit(&start, &[])?;
        Ok((simple, free))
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
        let (places, truths) = (self.lcdm_point(lcdm)?, lcdm.truths(truth)?);
        let mut results: Vec<Result<_>> = mocks.clone().map(|_| Ok((0.0, 0))).collect();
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
                let (simple, free) = free.nested_fits(&simple, truth, &places)?;
                let outside = simple.extrapolated || free.extrapolated;
                Ok(if outside { (f64::NAN, 1) } else { (free.chi2 - simple.chi2, 0) })
            };
            jobs.for_each(|(index, result)| *result = refit(index));
        });
        let (values, outside): (_, Vec<usize>) = results.into_iter().collect::<Result<_>>()?;
        Ok(Batch { values, extrapolated: outside.iter().sum() })
    }
}
