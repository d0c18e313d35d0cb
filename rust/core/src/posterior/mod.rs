//! The posterior: a [`Description`], compiled.

mod bounds;
mod kernel;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use self::bounds::Bounds;
use self::kernel::Kernel;
pub(crate) use self::kernel::Output;
use crate::cosmology::{
    Parameters, Quadrature, TOLERANCE, cosmological_parameters, lacking, needs,
};
use crate::dark::Eos;
use crate::error::{Error, Result, ensure, room};
use crate::likelihood::{Likelihood, Prediction, Quadratic, Shape};
use crate::numerics::threads::Threads;
use crate::spec::{Declaration, Description, Emulator, Model, Observable, Parameter, Term};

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
    pub(crate) slots: Parameters,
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

impl Description {
    /// The cosmology's and then the model's parameters that this needs a range or a value for. They
    /// include any optional one, such as `omk`, that it gives already, and no set's calibrations.
    pub fn needs(&self) -> Result<Vec<Declaration>> {
        let sampled = self.parameters.iter().map(|parameter| &parameter.name);
        let named: Vec<String> = sampled.chain(self.fixed.keys()).cloned().collect();
        let cosmology = needs(&self.measured(), &named);
        Ok([&cosmology, Eos::new(&self.model)?.declarations()].concat())
    }

    /// Each term of the data, with its set's name.
    fn terms(&self) -> impl Iterator<Item = (&String, &Term)> {
        self.data.iter().flat_map(|set| set.terms.iter().map(|term| (&set.name, term)))
    }

    /// The emulators, with those that terms have of their own under their sets' names.
    pub(crate) fn all_emulators(&self) -> BTreeMap<String, Emulator> {
        let own =
            self.terms().filter_map(|(name, term)| Some((name.clone(), term.own_emulator()?)));
        self.emulators.clone().into_iter().chain(own).collect()
    }

    /// What the data measure, or their emulators depend on. Without calibrators, supernovae measure
    /// only ratios.
    pub(crate) fn measured(&self) -> Vec<Observable> {
        let mut measured = vec![];
        for (name, term) in self.terms() {
            match (term.prediction(name), term) {
                (Prediction::Observables(observables), _) => measured.extend(observables),
                (_, Term::Spectra { emulator, .. }) => measured.extend_from_slice(&emulator.inputs),
                (Prediction::Emulated(name, _), _) => {
                    measured
                        .extend(self.emulators.get(&name).iter().flat_map(|e| e.inputs.clone()));
                }
                (_, Term::Calibrated { .. }) => measured.push(Observable::named("H0")),
                (Prediction::Supernovae(_), _) => {}
            }
        }
        measured
    }

    /// Refuses a parameter that nothing reads, and data that would be fitted at a default.
    fn check_parameters(
        &self,
        slots: &Parameters,
        eos: &Eos,
        emulators: &BTreeMap<String, Emulator>,
    ) -> Result<()> {
        let measured = self.measured();
        if let Some(name) = measured.iter().find_map(|observable| lacking(observable, slots)) {
            return Err(Error::Invalid(format!("{name} needs a range or a value")));
        }
        let read = measured.iter().chain(emulators.values().flat_map(|emulator| &emulator.inputs));
        let mut known: Vec<String> =
            read.map(|o| o.quantity.trim_start_matches("ln ").into()).collect();
        known.extend(cosmological_parameters().into_iter().map(|declared| declared.name));
        for name in slots.names() {
            ensure!(
                known.contains(name) || eos.names().contains(name),
                "unknown parameter {name:?}"
            );
        }
        Ok(())
    }
}

impl Posterior {
    /// Checks the description, and builds the quadrature and the matrices for it.
    pub fn new(description: Description) -> Result<Self> {
        Self::with_tolerance(description, TOLERANCE)
    }

    /// The same, with this relative error in the distances of extreme histories.
    pub(crate) fn with_tolerance(description: Description, tolerance: f64) -> Result<Self> {
        let eos = Eos::new(&description.model)?;
        let (slots, emulators) = (Parameters::new(&description)?, description.all_emulators());
        description.check_parameters(&slots, &eos, &emulators)?;

        let is_dark = |parameter: &&Parameter| eos.names().contains(&parameter.name);
        let shared_priors: Vec<_> =
            description.parameters.iter().filter(|p| !is_dark(p)).filter_map(normal).collect();
        let dark_priors: Vec<_> =
            description.parameters.iter().filter(is_dark).filter_map(normal).collect();
        let priors = shared_priors.iter().chain(&dark_priors).map(|(name, term)| (name, term));
        let terms: Vec<_> = description.terms().chain(priors).collect();
        let measured = terms.len() - dark_priors.len();

        let wanted: Vec<_> =
            terms.iter().flat_map(|(name, term)| term.prediction(name).observables()).collect();
        let quadrature = Quadrature::new(&eos, &slots, &emulators, &wanted, tolerance)?;
        let (mut labels, mut prepared) = (vec![], vec![]);
        for (name, term) in terms {
            prepared.push(term.prepare(name, &quadrature).map_err(|error| error.about(name))?);
            labels.push(name.clone());
        }
        if let Some(prior) = &description.prior {
            let Model::Bins { edges, .. } = &description.model else {
                return Err(Error::Invalid("a correlation prior needs bins of w".into()));
            };
            let (root, target) = prior.whitened(edges)?;
            let bins = eos.names().iter().map(|name| Observable::named(name)).collect();
            let shape = Shape::Quadratic(Quadratic::triangulated(&root, &target, 0.0)?);
            prepared.push((shape, Prediction::Observables(bins)));
            labels.push("prior".into());
        }

        let wanted: Vec<_> = prepared.iter().flat_map(|(_, f)| f.observables()).collect();
        let (plan, mut terms) = (quadrature.plan(&wanted)?, vec![]);
        for (name, (shape, prediction)) in labels.iter().zip(prepared) {
            terms.push(
                Likelihood::new(shape, &prediction, &plan).map_err(|error| error.about(name))?,
            );
        }
        let bounds = Bounds::new(&slots, &eos)?;
        let kernel = Kernel { bounds, cosmology: plan.cosmology, terms, predictions: vec![] };
        Ok(Self { description, eos, kernel, slots, labels, measured })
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
        if !part
            .description
            .terms()
            .any(|(name, term)| matches!(term.prediction(name), Prediction::Emulated(..)))
        {
            part.kernel.cosmology.flags.clear();
        }
        part.measured -= self.labels.len() - part.labels.len();
        part
    }

    /// Whether the data hold the CMB's acoustic angle.
    pub(crate) fn measures_angle(&self) -> bool {
        self.description.measured().iter().any(|o| matches!(&*o.quantity, "thetastar" | "lA"))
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
        let emulators = self.description.all_emulators();
        let quadrature =
            Quadrature::new(&self.eos, &self.slots, &emulators, observables, TOLERANCE)?;
        let plan = quadrature.plan(observables)?;
        let (bounds, predictions) = (self.kernel.bounds.clone(), plan.products(observables)?);
        Ok(Predictor(Kernel { bounds, cosmology: plan.cosmology, terms: vec![], predictions }))
    }

    /// The nodes at which H(z) is evaluated, and roughly the operations for one row.
    pub fn size(&self) -> (usize, usize) {
        (self.kernel.cosmology.nodes, self.kernel.cost())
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

fn batch(kernel: &Kernel, output: Output, points: &[f64], threads: &Threads) -> Result<Batch> {
    let (dimension, width) = (kernel.dimension(), kernel.width(output));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::dense::dot;
    use crate::spec::{DataSet, Form};

    /// One term of each shape, and of each source of predictions.
    fn terms() -> Vec<Term> {
        let form = Form {
            root: vec![vec![1.0, -1.0], vec![0.5, 2.0]],
            target: vec![0.3, 1.0],
            constant: 0.0,
        };
        let observables = vec![Observable::at("DM/rd", 0.5), Observable::at("DH/rd", 1.0)];
        vec![
            Term::Gaussian {
                observables: observables.clone(),
                mean: vec![13.0, 17.0],
                covariance: vec![vec![1.0, 0.3], vec![0.3, 2.0]],
            },
            Term::Spline {
                observables: observables.clone(),
                knots: vec![[[5.0; 4], [30.0; 4]].concat(); 2],
                coefficients: (0..16).map(|k| f64::from(k * k % 7)).collect(),
            },
            Term::Table {
                observables,
                ranges: vec![(5.0, 20.0), (10.0, 30.0)],
                coefficients: vec![vec![1.0, 2.0, 3.0], vec![-1.0, 0.5, 2.0]],
            },
            Term::Supernovae { z: vec![0.1, 0.8], form: form.clone() },
            Term::Bandpowers { form },
            Term::LowEll {
                first: 1,
                offsets: vec![0.5],
                ranges: vec![(-2.0, 3.0)],
                coefficients: vec![vec![1.0, 0.5, 2.0, 0.3]],
            },
        ]
    }

    #[test]
    fn each_term_runs_backwards_as_its_own_adjoint() -> Result<()> {
        let spectra = Emulator {
            inputs: vec![Observable::named("omegam"), Observable::named("ln hrd")],
            centre: vec![0.0, 4.0],
            transform: vec![vec![1.0, 1.0]],
            limits: vec![(-9.0, 9.0)],
            monomials: vec![vec![], vec![0]],
            amplitude: vec![1.0, 0.0],
            basis: vec![vec![1.0, 2.0], vec![0.5, 1.0]],
        };
        let free = |name: &str, range| Parameter { name: name.into(), range, normal: None };
        let (point, shift) = ([0.3, 100.0], [0.2, -30.0]);
        for term in terms() {
            let posterior = Posterior::new(Description {
                parameters: vec![free("omegam", (0.1, 0.9)), free("hrd", (50.0, 150.0))],
                data: vec![DataSet { name: "one".into(), terms: vec![term] }],
                emulators: [("spectra".into(), spectra.clone())].into(),
                ..Description::default()
            })?;
            let moved = [1e-6, -1e-6].map(|step| [0, 1].map(|i| point[i] + step * shift[i]));
            let ends = posterior.ln_posterior(moved.as_flattened(), &Threads::ONE)?.values;
            let slopes = posterior.gradient(&point, &Threads::ONE)?.values;
            let expected = (ends[0] - ends[1]) / 2e-6;
            let found = dot(&slopes[1..], &shift);
            assert!((found - expected).abs() < 1e-6 * (1.0 + expected.abs()), "{found} {expected}");
        }
        Ok(())
    }
}
