//! The posterior: a [`Description`], compiled.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cosmology::Quadrature;
use crate::error::{Error, Result, ensure, room};
use crate::kernel::{Kernel, Output};
use crate::likelihood::{Likelihood, Quadratic, Shape};
use crate::space::Space;
use crate::{Description, Eos, Model, Observable, Parameter, Term, Threads};

/// The operations that repay waking a thread, and those in each job that threads take.
const WORK_FOR_A_THREAD: usize = 3_000_000;
const WORK_FOR_A_JOB: usize = 150_000;

/// ln P = −χ²/2 of data and priors, with no normalisation.
///
/// `points` hold one row of parameters after another, in the order of the description's.
#[derive(Clone)]
pub struct Posterior {
    pub(crate) description: Description,
    pub(crate) eos: Eos,
    pub(crate) kernel: Kernel,
    /// The name under which each term is reported.
    labels: Vec<String>,
    /// How many of the first terms are measurements, rather than priors on dark energy.
    pub(crate) measured: usize,
}

/// A batch's results.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The results for one row after another.
    pub values: Vec<f64>,
    /// How many rows took a finite ln P from beyond the limits of the CMB emulator.
    pub extrapolated: usize,
}

impl Posterior {
    /// Checks the description, and builds the quadrature and the matrices for it.
    pub fn new(description: Description) -> Result<Self> {
        let eos = Eos::new(&description.model)?;
        let space = Space::new(&description, &eos)?;
        let (dark, others): (Vec<_>, Vec<_>) =
            description.parameters.iter().partition(|p| eos.names().contains(&p.name));
        let [others, dark] =
            [others, dark].map(|ps| ps.into_iter().filter_map(normal).collect::<Vec<_>>());
        let data =
            description.data.iter().flat_map(|set| set.terms.iter().map(|term| (&set.name, term)));
        let terms: Vec<_> =
            data.chain(others.iter().chain(&dark).map(|(name, term)| (name, term))).collect();

        let wanted: Vec<_> = terms.iter().flat_map(|(_, term)| term.observables()).collect();
        let quadrature = Quadrature::new(&eos, &space, &wanted)?;
        let mut shapes = vec![];
        for &(name, term) in &terms {
            shapes.push((name.clone(), term.prepare(&quadrature).map_err(about(name))?));
        }
        if let Some(prior) = &description.prior {
            let Model::Bins { edges, .. } = &description.model else {
                return Err(Error("a correlation prior needs a model of bins".into()));
            };
            let (root, target) = prior.whitened(edges)?;
            let bins = eos.names().iter().map(|name| Observable::named(name)).collect();
            let shape = Shape::Gaussian(Quadratic::triangulated(&root, &target, 0.0)?);
            shapes.push(("prior".into(), (shape, bins)));
        }

        let wanted: Vec<_> =
            shapes.iter().flat_map(|(_, (_, observables))| observables.clone()).collect();
        let plan = quadrature.plan(&wanted)?;
        let (measured, mut labels, mut terms) = (terms.len() - dark.len(), vec![], vec![]);
        for (name, (shape, observables)) in shapes {
            terms.push(Likelihood::new(shape, &observables, &plan).map_err(about(&name))?);
            labels.push(name);
        }
        let kernel = Kernel { background: plan.background, space, terms, predictions: vec![] };
        Ok(Self { description, eos, kernel, labels, measured })
    }

    /// The sampled parameters.
    pub fn parameters(&self) -> &[Parameter] {
        &self.description.parameters
    }

    /// The same parameters and priors, with only the data sets of these `names`.
    #[must_use]
    pub fn only(&self, names: &[String]) -> Self {
        let mut part = self.clone();
        let dropped = |label: &String| {
            !names.contains(label) && self.description.data.iter().any(|set| set.name == *label)
        };
        let mut labels = self.labels.iter();
        part.kernel.terms.retain(|_| !labels.next().is_some_and(dropped));
        part.labels.retain(|label| !dropped(label));
        part.description.data.retain(|set| !dropped(&set.name));
        part.measured -= self.labels.len() - part.labels.len();
        part
    }

    /// Whether the data hold the CMB's acoustic angle.
    pub(crate) fn measures_angle(&self) -> bool {
        let terms = self.description.data.iter().flat_map(|set| &set.terms);
        let early = terms.filter(|term| !matches!(term, Term::Supernovae { .. }));
        early.flat_map(Term::observables).any(|o| matches!(&*o.quantity, "thetastar" | "lA"))
    }

    pub(crate) fn check_point(&self, point: &[f64]) -> Result<()> {
        let n = self.parameters().len();
        ensure!(point.len() == n, "a point must have {n} parameters");
        Ok(())
    }

    /// ln P of each row: −∞ for any that is out of range, unphysical or not a number.
    pub fn ln_posterior(&self, points: &[f64], threads: &Threads) -> Result<Batch> {
        batch(&self.kernel, Output::LnPosterior, points, threads)
    }

    /// For each row, ln P and then its gradient, which is NaN where ln P is −∞.
    pub fn gradient(&self, points: &[f64], threads: &Threads) -> Result<Batch> {
        batch(&self.kernel, Output::Gradient, points, threads)
    }

    /// The data set or prior that each term of [`Posterior::chi2`] belongs to.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// For each row, in range or not: each term's χ², and then 1 if the CMB emulator is beyond its
    /// limits, or 0.
    pub fn chi2(&self, points: &[f64], threads: &Threads) -> Result<Batch> {
        batch(&self.kernel, Output::Terms, points, threads)
    }

    /// Prepares to predict `observables` from rows of the sampled parameters.
    pub fn predictor(&self, observables: &[Observable]) -> Result<Predictor> {
        let space = self.kernel.space.clone();
        let plan = Quadrature::new(&self.eos, &space, observables)?.plan(observables)?;
        let predictions = plan.products(observables)?;
        Ok(Predictor(Kernel { background: plan.background, space, terms: vec![], predictions }))
    }

    /// The nodes at which H(z) is evaluated, and roughly the operations for one row.
    pub fn size(&self) -> (usize, usize) {
        (self.kernel.background.stretch.len(), self.kernel.cost())
    }
}

/// Some observables, on a quadrature of their own.
#[derive(Clone)]
pub struct Predictor(Kernel);

impl Predictor {
    /// The observables for each row, in range or not; NaN where the row is unphysical.
    pub fn predict(&self, points: &[f64], threads: &Threads) -> Result<Vec<f64>> {
        Ok(batch(&self.0, Output::Predictions, points, threads)?.values)
    }
}

/// A parameter's Gaussian prior, as a term and its label.
fn normal(parameter: &Parameter) -> Option<(String, Term)> {
    let (mean, sigma) = parameter.normal?;
    let observables = vec![Observable::named(&parameter.name)];
    let term =
        Term::Gaussian { observables, mean: vec![mean], covariance: vec![vec![sigma * sigma]] };
    Some((format!("{} prior", parameter.name), term))
}

fn about(name: &str) -> impl Fn(Error) -> Error {
    move |error| Error(format!("{name}: {error}"))
}

fn batch(kernel: &Kernel, output: Output, points: &[f64], threads: &Threads) -> Result<Batch> {
    let (dimension, width) = (kernel.space.sampled.len(), kernel.width(output));
    ensure!(dimension > 0, "no parameter is sampled");
    ensure!(points.len().is_multiple_of(dimension), "each point must have {dimension} parameters");
    let (rows, cost) = (points.len() / dimension, kernel.cost().max(1));
    let mut values = room(rows, width)?;
    let wanted = (rows * cost / WORK_FOR_A_THREAD).min(threads.count());
    let chunk = if wanted > 1 { WORK_FOR_A_JOB / cost } else { rows }.max(1).next_multiple_of(8);
    let jobs = points.chunks(chunk * dimension).zip(values.chunks_mut(chunk * width.max(1)));
    let extrapolated = AtomicUsize::new(0);
    threads.share(wanted, jobs, |jobs| {
        extrapolated.fetch_add(kernel.run(output, jobs), Ordering::Relaxed);
    });
    Ok(Batch { values, extrapolated: extrapolated.into_inner() })
}
