//! The No-U-Turn sampler of nuts-rs, with steps that adapt within an orbit (WALNUTS) and chains
//! running ahead on their own threads.
//!
//! NUTS seldom enters a thin tail, and never another mode. So each draw is handed on only after
//! Metropolis jumps from a [`Proposal`], which leave a right sample right and mend one that is not.

mod coordinates;

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, HasDims, LogpError, LowRankNutsSettings, Settings,
    WalnutsEnergyCriterion, WalnutsOptions,
};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use self::coordinates::{Coordinates, Transformed};
use crate::error::{Error, Result, ensure};
use crate::numerics::random::stream;
use crate::posterior::Output;
use crate::{Posterior, Proposal, Threads};

/// The draws that a chain makes at a time, and that it may make before any is taken.
const BLOCK: usize = 32;
const LEAD: usize = 4096;

/// How to run NUTS.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Nuts {
    /// The number of chains.
    pub chains: usize,
    /// The draws that each chain spends on tuning, and discards.
    pub warmup: u64,
    /// The acceptance rate that the step size is tuned for.
    pub target_accept: f64,
    /// The same seed gives the same draws, on any number of threads.
    pub seed: u64,
}

impl Default for Nuts {
    fn default() -> Self {
        Self { chains: 4, warmup: 200, target_accept: 0.8, seed: 0 }
    }
}

/// One chain's next sample.
#[derive(Clone, Debug)]
pub struct Draw {
    /// The parameters.
    pub point: Vec<f64>,
    /// ln P there.
    pub ln_posterior: f64,
    /// Whether its trajectory diverged. One whose last step went where the posterior is zero has
    /// only met a wall.
    pub divergent: bool,
}

/// Running chains: an endless iterator over one [`Draw`] from each. Dropping it stops them.
pub struct Chains {
    channels: Vec<Receiver<Result<Draw>>>,
    row: Vec<Draw>,
    stop: Arc<AtomicBool>,
}

impl Nuts {
    /// Starts the chains around `best`, the best fit, on as many threads as `threads` has.
    pub fn start(&self, posterior: &Posterior, best: &[f64], threads: &Threads) -> Result<Chains> {
        self.start_with(&Proposal::new(posterior, best, self.seed, threads)?, best, threads)
    }

    /// [`Nuts::start`] for the posterior of a `proposal` that is made already.
    pub fn start_with(
        &self,
        proposal: &Proposal,
        best: &[f64],
        threads: &Threads,
    ) -> Result<Chains> {
        ensure!((1..=1024).contains(&self.chains), "there must be 1 to 1024 chains");
        let shared = Arc::new((proposal.clone(), Coordinates::new(&proposal.posterior, best)?));
        let stop = Arc::new(AtomicBool::new(false));
        let (senders, channels): (Vec<_>, Vec<_>) =
            (0..self.chains).map(|_| sync_channel(LEAD)).unzip();
        let workers = threads.count().min(self.chains);
        for worker in 0..workers {
            let own: Vec<_> = (0..).zip(senders.clone()).skip(worker).step_by(workers).collect();
            let (settings, shared, stop) = (self.clone(), shared.clone(), stop.clone());
            std::thread::spawn(move || {
                if let Err(error) = settings.work(&shared.0, &shared.1, &own, &stop) {
                    for (_, sender) in &own {
                        drop(sender.send(Err(error.clone())));
                    }
                }
            });
        }
        Ok(Chains { channels, row: vec![], stop })
    }

    /// Advances some of the chains in turn, until told to stop.
    fn work(
        &self,
        proposal: &Proposal,
        coordinates: &Coordinates,
        own: &[(u64, SyncSender<Result<Draw>>)],
        stop: &AtomicBool,
    ) -> Result<()> {
        let mut settings = LowRankNutsSettings { num_tune: self.warmup, ..Default::default() };
        settings.adapt_options.step_size_settings.target_accept = self.target_accept;
        // Steps are split where the energy would jump: at bounds, and where early dark energy sets in.
        let energy_criterion = WalnutsEnergyCriterion::Endpoint;
        settings.walnuts =
            Some(WalnutsOptions { max_error: 2.0, energy_criterion, ..Default::default() });
        let (posterior, tries) = (&proposal.posterior, proposal.tries());
        let walled = Cell::new(false);
        let mut target = Target::new(posterior, coordinates, &walled);
        let mut chains = vec![];
        for &(index, _) in own {
            let mut rng = stream(self.seed, index);
            let math = CpuMath::new(Target::new(posterior, coordinates, &walled));
            let mut chain = settings.new_chain(index, math, &mut rng).map_err(failed)?;
            chain.set_position(&target.scatter(&mut rng)?).map_err(failed)?;
            chains.push((chain, rng));
        }
        while !stop.load(Ordering::Relaxed) {
            for ((chain, rng), (_, sender)) in chains.iter_mut().zip(own) {
                let (mut points, mut divergent) = (vec![], vec![]);
                for _ in 0..BLOCK {
                    let (x, progress) = chain.draw().map_err(failed)?;
                    if !progress.tuning {
                        coordinates.locate(&x, &mut target.at)?;
                        points.extend_from_slice(&target.at.point);
                        divergent.push(progress.diverging && !walled.get());
                    }
                }
                proposal.jump_with(&mut points, tries, rng, &Threads::ONE)?;
                let values = posterior.ln_posterior(&points, &Threads::ONE)?.values;
                for (k, point) in points.chunks(target.dim()).enumerate() {
                    let (point, ln_posterior) = (point.to_vec(), values[k]);
                    // The receiver goes only when the chains are dropped, which ends this loop.
                    drop(sender.send(Ok(Draw { point, ln_posterior, divergent: divergent[k] })));
                }
            }
        }
        Ok(())
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Failed(format!("NUTS failed: {error:#}"))
}

impl Chains {
    /// The next draw of every chain, if all have made it.
    pub fn ready(&mut self) -> Result<Option<Vec<Draw>>> {
        use std::sync::mpsc::TryRecvError::Empty;
        while let Some(channel) = self.channels.get(self.row.len()) {
            match channel.try_recv() {
                Err(Empty) => return Ok(None),
                draw => self.row.push(draw.map_err(failed)??),
            }
        }
        Ok(Some(std::mem::take(&mut self.row)))
    }
}

impl Iterator for Chains {
    type Item = Result<Vec<Draw>>;

    fn next(&mut self) -> Option<Self::Item> {
        let made = std::mem::take(&mut self.row);
        let rest =
            self.channels[made.len()..].iter().map(|channel| channel.recv().map_err(failed)?);
        Some(made.into_iter().map(Ok).chain(rest).collect())
    }
}

impl Drop for Chains {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

/// The posterior in the unbounded coordinates.
struct Target<'a> {
    posterior: &'a Posterior,
    coordinates: &'a Coordinates,
    /// Whether the posterior was zero at the last point tried.
    walled: &'a Cell<bool>,
    at: Transformed,
    result: Vec<f64>,
}

impl<'a> Target<'a> {
    fn new(posterior: &'a Posterior, coordinates: &'a Coordinates, walled: &'a Cell<bool>) -> Self {
        let n = posterior.parameters().len();
        Self { posterior, coordinates, walled, at: Transformed::new(n), result: vec![0.0; n + 1] }
    }

    /// A random start near the best fit, where the posterior is not much lower.
    fn scatter(&mut self, rng: &mut impl Rng) -> Result<Vec<f64>> {
        let (n, mut gradient) = (self.dim(), vec![0.0; self.dim()]);
        let floor = self.logp(&vec![0.0; n], &mut gradient).unwrap_or(f64::MIN) - 5.0 * n as f64;
        let mut tries = (0..200).map(|k| {
            (0..n)
                .map(|_| 0.9f64.powi(k) * rng.sample::<f64, _>(StandardNormal))
                .collect::<Vec<_>>()
        });
        let start = tries.find(|x| self.logp(x, &mut gradient).is_ok_and(|logp| logp > floor));
        start.ok_or_else(|| failed("the posterior is zero around the best fit"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the posterior is zero here")]
struct Zero;

impl LogpError for Zero {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl HasDims for Target<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl CpuLogpFunc for Target<'_> {
    type LogpError = Zero;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.at.point.len()
    }

    fn logp(&mut self, x: &[f64], gradient: &mut [f64]) -> std::result::Result<f64, Zero> {
        let Self { posterior, coordinates, walled, at, result } = self;
        let ln_jacobian = coordinates.locate(x, at).map_err(|_| Zero)?;
        posterior
            .kernel
            .run(Output::Gradient, &mut std::iter::once((&at.point[..], &mut result[..])));
        coordinates.pull_back(at, &result[1..], gradient);
        walled.set(!result[0].is_finite());
        if result[0].is_finite() { Ok(result[0] + ln_jacobian) } else { Err(Zero) }
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        x: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(x.to_vec())
    }
}
