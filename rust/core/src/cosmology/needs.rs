//! What some observables need: which parameters, which stages, and at which redshifts.

use std::collections::BTreeMap;

use super::growth::EPOCHS;
use super::observable::{Factor, Formula};
use super::parameters::{Parameters, cosmological_parameters};
use super::recombination::REFERENCE;
use crate::dark::efolds;
use crate::error::{Result, ensure};
use crate::numerics::quadrature::sorted;
use crate::spec::{Declaration, Emulator, Observable};

/// The most observables in one posterior or one prediction.
pub const MAX_OBSERVABLES: usize = 10_000;

/// The cosmological parameters that measurements of `observables` constrain, with any that are
/// `named` and can join them. Supernovae call for none but the matter density. The model's own
/// parameters are [`crate::Eos::declarations`].
pub fn needs(observables: &[Observable], named: &[String]) -> Vec<Declaration> {
    let mut measured = vec![];
    for formula in observables.iter().map(Formula::of).flat_map(Formula::parts) {
        measured.extend(formula.needs);
        for factor in formula.factors() {
            if let Factor::Named(name) = factor {
                measured.push(name);
            }
        }
    }
    let is_measured = |name: &&str| measured.contains(name);
    let is_wanted = |name: &&str| is_measured(name) || named.iter().any(|given| given == name);

    let mut names = vec![];
    if ["ombh2", "omch2"].iter().any(is_wanted) {
        names.extend(["H0", "ombh2", "omch2"]);
    } else {
        names.push("omegam");
        names.extend(["hrd"].into_iter().filter(is_measured));
        names.extend(["H0"].into_iter().filter(is_wanted));
    }
    names.extend(["omk", "mnu", "nnu"].into_iter().filter(is_wanted));
    names.extend(["tau", "logA", "ns"].into_iter().filter(is_measured));
    // The primordial amplitude fixes σ8.
    names.extend(["sigma8"].into_iter().filter(|name| is_wanted(name) && !is_measured(&"logA")));

    let declared = cosmological_parameters();
    names.iter().filter_map(|name| declared.iter().find(|d| d.name == *name).cloned()).collect()
}

/// The stages that observables need, and the increasing ln(1 + z) at which they need each.
#[derive(Default)]
pub struct Demands {
    pub stops: Vec<f64>,
    pub hubble: Vec<f64>,
    pub windows: Vec<f64>,
    pub growth_at: Vec<f64>,
    pub recombination: bool,
    pub growth: bool,
    pub lensing: bool,
    pub amplitude: bool,
    pub sphere: bool,
    pub emulators: Vec<String>,
    /// How far distances are wanted in between the nodes of the grid.
    pub dense: f64,
    /// Whether the grid runs to recombination. A curved universe's does, to find any bounce.
    pub deep: bool,
}

impl Demands {
    pub fn new(
        parameters: &Parameters,
        emulators: &BTreeMap<String, Emulator>,
        observables: &[Observable],
    ) -> Result<Self> {
        let count = observables.len();
        ensure!(count <= MAX_OBSERVABLES, TooLarge: "{count} predictions are over the limit of {MAX_OBSERVABLES}");
        let mut this = Self::default();
        for observable in observables {
            this.add(observable, emulators)?;
        }
        this.recombination &= parameters.physical();
        this.dense = this.stops.iter().copied().fold(this.dense, f64::max);
        this.deep =
            this.recombination || this.growth || !this.windows.is_empty() || parameters.curved();
        if this.growth {
            this.dense = this.dense.max(EPOCHS[5]);
        }
        if this.deep {
            this.stops.push(REFERENCE);
        }
        if this.lensing {
            this.stops.extend(EPOCHS);
        }
        for x in [&mut this.stops, &mut this.hubble, &mut this.windows, &mut this.growth_at] {
            *x = sorted(x.drain(..));
        }
        Ok(this)
    }

    fn add(
        &mut self,
        observable: &Observable,
        emulators: &BTreeMap<String, Emulator>,
    ) -> Result<()> {
        let x = efolds(&[observable.z])?[0];
        for factor in Formula::of(observable).parts().iter().flat_map(Formula::factors) {
            match factor {
                Factor::Amplitude => self.amplitude = true,
                Factor::Sphere => self.sphere = true,
                Factor::Distance => self.stops.push(x),
                Factor::InverseHubble | Factor::Dark => self.hubble.push(x),
                Factor::Share => self.windows.push(x),
                Factor::Potential | Factor::Velocity => {
                    ensure!(x <= REFERENCE, "growth is followed only since recombination");
                    self.growth_at.push(x);
                    self.growth = true;
                }
                Factor::Interpolated => self.dense = self.dense.max(x),
                Factor::PotentialToday => self.growth = true,
                Factor::Lensing(_) => (self.growth, self.lensing) = (true, true),
                Factor::Rdrag
                | Factor::Rstar
                | Factor::Zdrag
                | Factor::Zstar
                | Factor::ShareStar
                | Factor::LastScattering => self.recombination = true,
                Factor::Named(name) if !self.emulators.iter().any(|known| known == name) => {
                    if let Some(emulator) = emulators.get(name) {
                        self.emulators.push(name.into());
                        for input in &emulator.inputs {
                            self.add(input, &BTreeMap::new())?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
