//! Plans the least work that predicts a list of observables.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::Mat;

use super::dark_energy::DarkEnergy;
use super::distances::{Curvature, Distances};
use super::emulator::Polynomial;
use super::expansion::{Expansion, Shares, WINDOW};
use super::formula::FormulaDensity;
use super::grid::{Grid, Probes};
use super::growth::{EPOCHS, Growth};
use super::lensing::Lensing;
use super::needs::Demands;
use super::neutrinos::Neutrinos;
use super::observable::{Factor, Formula, Product, Shared};
use super::parameters::Parameters;
use super::recombination::{self, REFERENCE, Recombination};
use super::stage::Cosmology;
use super::today::Today;
use crate::dark::{Dark, Eos, efolds};
use crate::error::{Error, Result};
use crate::spec::{Emulator, Observable};

/// A quadrature fit for a model, its ranges and the redshifts of the data.
pub struct Quadrature<'a> {
    eos: &'a Eos,
    parameters: &'a Parameters,
    emulators: &'a BTreeMap<String, Emulator>,
    probes: Probes<'a>,
    grid: Grid,
}

/// The stages, and where they put what observables are made of.
pub struct Plan<'a> {
    pub cosmology: Cosmology,
    parameters: &'a Parameters,
    demands: Demands,
    today: Today,
    /// ω_DE and 100/H at the first of `demands.hubble`.
    dark: usize,
    inverse_hubble: usize,
    /// D_M at each stop, and then at any last scattering.
    distances: Vec<usize>,
    shares: Option<Shares>,
    recombination: Option<Recombination>,
    growth: Option<Growth>,
    lensing: Option<Lensing>,
    emulated: BTreeMap<String, Range<usize>>,
    shared: Vec<(Factor<'static>, usize)>,
}

impl<'a> Quadrature<'a> {
    pub fn new(
        eos: &'a Eos,
        parameters: &'a Parameters,
        emulators: &'a BTreeMap<String, Emulator>,
        observables: &[Observable],
        tolerance: f64,
    ) -> Result<Self> {
        let demands = Demands::new(parameters, emulators, observables)?;
        let last = |x: &[f64]| x.iter().copied().fold(0.0, f64::max);
        let early: Vec<f64> =
            if demands.recombination { recombination::nodes().collect() } else { vec![] };
        let end = if demands.deep { REFERENCE } else { 0.0 };
        let window =
            if demands.windows.is_empty() && !demands.lensing { f64::INFINITY } else { WINDOW };
        let furthest = last(&[end, demands.dense, last(&demands.hubble), last(&early)]);
        let probes = Probes::new(eos, parameters, furthest)?;
        let grid = Grid::new(&probes, demands.dense, end, window, tolerance)?;
        Ok(Self { eos, parameters, emulators, probes, grid })
    }

    /// Whether more accuracy was asked for than seems needed.
    pub fn is_refined(&self) -> bool {
        self.eos.program().is_some_and(|program| program.refine > 0)
    }

    /// The comoving distance to each of the increasing `z` (rows) in extreme histories (columns).
    pub fn extreme_distances(&self, z: &[f64]) -> Result<Mat<f64>> {
        let integrand = self.probes.inverse_hubble(&self.grid.x)?;
        let mut distances = self.grid.steps(&efolds(z)?) * integrand.transpose();
        for column in 0..distances.ncols() {
            let column = distances.col_as_slice_mut(column);
            for k in 1..column.len() {
                column[k] += column[k - 1];
            }
        }
        Ok(distances)
    }

    /// Plans `observables`, which reach no further than those that the quadrature was made for.
    pub fn plan(&self, observables: &[Observable]) -> Result<Plan<'a>> {
        let Self { eos, parameters, grid, .. } = self;
        let demands = Demands::new(parameters, self.emulators, observables)?;
        let mut x = [&grid.x[..], &demands.hubble].concat();
        let first_early = x.len();
        if demands.recombination {
            x.extend(recombination::nodes());
        }
        let mut cosmology = Cosmology::new(parameters);
        (cosmology.nodes, cosmology.scratch) = (x.len(), x.len());
        let c = &mut cosmology;

        let neutrinos = Neutrinos::new(c, parameters, &x).map(|stage| c.push(stage));
        let today = Today::new(c, parameters, neutrinos.as_ref())?;
        let today = c.push(today);
        let slots = parameters.slots(eos.names())?;
        let (dark, room_today) = match &eos.dark {
            Dark::Linear(model) => {
                let stage = DarkEnergy::new(c, model, slots, today.dark, &x);
                (stage.density.clone(), c.push(stage).ln_today)
            }
            Dark::Program(program) => {
                let stage =
                    FormulaDensity::new(c, program, &slots, today.dark, &x, &self.probes.inner);
                (stage.density.clone(), c.push(stage).barrier)
            }
        };
        let expansion = Expansion::new(c, &today, neutrinos.as_ref(), dark.clone(), &x);
        let expansion = c.push(expansion);
        let inverse = expansion.inverse.start;
        let radial = Distances::new(c, inverse, grid, &demands.stops);
        let mut distances: Vec<usize> = c.push(radial).radial.collect();
        c.checked = distances.last().copied().into_iter().chain([room_today]).collect();
        let radial_at = |x: f64| distances[demands.stops.partition_point(|&stop| stop < x)];

        let (mut shares, mut recombination, mut growth, mut lensing) = (None, None, None, None);
        if !demands.windows.is_empty() {
            let stage = Shares::new(c, &expansion, grid, &demands.windows);
            shares = Some(c.push(stage));
        }
        if demands.recombination {
            let sources = recombination::Sources {
                today: &today,
                expansion: &expansion,
                neutrinos: neutrinos.as_ref(),
            };
            let stage =
                Recombination::new(c, parameters, &sources, first_early, radial_at(REFERENCE))?;
            recombination = Some(c.push(stage));
        }
        if demands.growth {
            let stage =
                Growth::new(c, today.cold, inverse, grid, &demands.growth_at, demands.lensing);
            let potential = EPOCHS.map(|x| stage.potential(x));
            growth = Some(c.push(stage));
            if demands.lensing {
                let stage = Lensing::new(c, potential, EPOCHS.map(radial_at));
                lensing = Some(c.push(stage));
            }
        }
        distances.extend(recombination.as_ref().map(|stage| stage.radial));
        if parameters.curved() {
            let stage = Curvature::new(c, today.curvature, distances);
            distances = c.push(stage).transverse.collect();
        }

        let mut plan = Plan {
            cosmology,
            parameters,
            demands,
            today,
            dark: dark.start + grid.x.len(),
            inverse_hubble: inverse + grid.x.len(),
            distances,
            shares,
            recombination,
            growth,
            lensing,
            emulated: BTreeMap::new(),
            shared: vec![],
        };
        for name in plan.demands.emulators.clone() {
            plan.emulate(&name, &self.emulators[&name]).map_err(|error| error.about(&name))?;
        }
        let Demands { amplitude, sphere, .. } = plan.demands;
        for (factor, wanted) in [(Factor::Amplitude, amplitude), (Factor::Sphere, sphere)] {
            if let Some(formula) = factor.formula().filter(|_| wanted) {
                let product = plan.locate(&formula, &Observable::named("growth"))?;
                let slot = plan.cosmology.reserve_one();
                plan.shared.push((factor, plan.cosmology.push(Shared { product, slot }).slot));
            }
        }
        Ok(plan)
    }
}

impl Plan<'_> {
    fn emulate(&mut self, name: &str, emulator: &Emulator) -> Result<()> {
        let inputs = self.products(&emulator.inputs)?;
        let stage = Polynomial::new(&mut self.cosmology, emulator, inputs)?;
        self.cosmology.flags.push(stage.outside);
        self.emulated.insert(name.into(), self.cosmology.push(stage).outputs);
        Ok(())
    }

    /// The slots of a planned emulator's outputs.
    pub fn outputs(&self, name: &str) -> Result<Range<usize>> {
        let missing = || Error::Invalid(format!("there is no emulator named {name:?}"));
        self.emulated.get(name).cloned().ok_or_else(missing)
    }

    /// The slot of D_M at a planned redshift.
    pub fn distance(&self, z: f64) -> usize {
        self.distances[position(&self.demands.stops, z)]
    }

    pub fn products(&self, observables: &[Observable]) -> Result<Vec<Product>> {
        observables.iter().map(|each| self.locate(&Formula::of(each), each)).collect()
    }

    /// The slots of a `formula` that is, or is part of, the `observable`.
    fn locate(&self, formula: &Formula<Factor>, observable: &Observable) -> Result<Product> {
        let missing = |factor: Factor| match factor {
            Factor::Named(name) => {
                format!("{name:?} is no known quantity, and has no range or value")
            }
            _ => format!("{} needs ombh2 and omch2", observable.quantity),
        };
        let slot = |factor: Factor| self.slot(factor, observable.z).ok_or_else(|| missing(factor));
        formula.locate(slot).map_err(Error::Invalid)
    }

    fn slot(&self, factor: Factor, z: f64) -> Option<usize> {
        let (today, early, growth) =
            (&self.today, self.recombination.as_ref(), self.growth.as_ref());
        Some(match factor {
            Factor::Named(name) => self
                .parameters
                .find(name)
                .or(self.emulated.get(name).map(|outputs| outputs.start))?,
            Factor::Hubble => today.hubble,
            Factor::Cold => today.cold,
            Factor::Matter => today.matter,
            Factor::Curvature => today.curvature,
            Factor::DarkToday => today.dark,
            Factor::Rdrag if self.parameters.has("hrd") => today.rdrag,
            Factor::Rdrag => early?.drag.horizon,
            Factor::Zdrag => early?.drag.redshift,
            Factor::Rstar => early?.star.horizon,
            Factor::Zstar => early?.star.redshift,
            Factor::ShareStar => early?.share,
            Factor::LastScattering => *early.and(self.distances.last())?,
            Factor::Distance => self.distance(z),
            Factor::InverseHubble => self.inverse_hubble + position(&self.demands.hubble, z),
            Factor::Dark => self.dark + position(&self.demands.hubble, z),
            Factor::Share => {
                self.shares.as_ref()?.shares.start + position(&self.demands.windows, z)
            }
            Factor::PotentialToday => growth?.potential(0.0),
            Factor::Potential => growth?.potential(z.ln_1p()),
            Factor::Velocity => growth?.velocity(z.ln_1p()),
            Factor::Amplitude | Factor::Sphere => {
                self.shared.iter().find(|(known, _)| *known == factor)?.1
            }
            Factor::Interpolated => {
                growth?.interpolated.start + position(&self.demands.growth_at, z)
            }
            Factor::Lensing(k) => self.lensing.as_ref()?.moments.start + k,
        })
    }
}

fn position(x: &[f64], z: f64) -> usize {
    x.partition_point(|&x| x < z.ln_1p())
}
