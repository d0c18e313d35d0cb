//! The parameters of one posterior: which are sampled, which fixed, and the slot of each.

use super::densities::{N_EFF, NEUTRINO_MASS_EV};
use crate::error::{Error, Result, ensure};
use crate::spec::{Declaration, Description};

/// The parameters that the stages declare, by CAMB's names.
pub fn cosmological_parameters() -> Vec<Declaration> {
    let new = Declaration::new;
    vec![
        new("H0", "H_0", (40.0, 100.0), 67.5).limits(1.0, 1000.0),
        // Recombination is fitted over these two ranges, and no further.
        new("ombh2", r"\Omega_\mathrm{b} h^2", (0.005, 0.1), 0.0223),
        new("omch2", r"\Omega_\mathrm{c} h^2", (0.001, 0.99), 0.119),
        new("omegam", r"\Omega_\mathrm{m}", (0.01, 0.99), 0.31).limits(0.001, 2.0),
        new("hrd", r"h r_\mathrm{d}", (10.0, 1000.0), 100.0).limits(1.0, 1e4),
        new("omk", r"\Omega_K", (-0.1, 0.1), 0.0).limits(-1.0, 1.0),
        new("mnu", r"\Sigma m_\nu", (0.0, 5.0), NEUTRINO_MASS_EV),
        new("nnu", r"N_\mathrm{eff}", (2.0, 4.5), N_EFF),
        new("tau", r"\tau", (0.01, 0.2), 0.06).limits(0.005, 0.8),
        new("logA", r"\ln(10^{10} A_\mathrm{s})", (1.61, 3.91), 3.055).limits(0.0, 6.0),
        new("ns", r"n_\mathrm{s}", (0.8, 1.2), 0.966).limits(0.5, 1.5),
        new("sigma8", r"\sigma_8", (0.3, 1.5), 0.81).limits(0.01, 5.0),
    ]
}

/// The parameters fill the first slots: the sampled ones in their order, then the fixed ones.
#[derive(Clone)]
pub struct Parameters {
    names: Vec<String>,
    /// A fixed parameter's range has no width.
    pub ranges: Vec<(f64, f64)>,
    /// The ranges, cut to 2.5σ of any Gaussian prior.
    pub likely: Vec<(f64, f64)>,
    pub sampled: usize,
}

/// The sampled parameters that searches and samplers treat apart, by their slots.
pub struct Roles {
    pub hubble: Option<usize>,
    pub curvature: Option<usize>,
    /// Ω_m or ω_c, whichever gives matter.
    pub matter: Option<usize>,
}

impl Parameters {
    pub fn new(description: &Description) -> Result<Self> {
        let sampled = description.parameters.len();
        let mut this = Self { names: vec![], ranges: vec![], likely: vec![], sampled };
        for parameter in &description.parameters {
            let (name, (low, high)) = (&parameter.name, parameter.range);
            ensure!(low < high, "the range of {name} must rise, not go from {low} to {high}");
            this.give(name, parameter.range)?;
        }
        for (name, &value) in &description.fixed {
            this.give(name, (value, value))?;
        }
        this.likely = this.ranges.clone();
        for ((low, high), parameter) in this.likely.iter_mut().zip(&description.parameters) {
            if let Some((mean, sigma)) = parameter.normal {
                let mean = mean.clamp(*low, *high);
                (*low, *high) = (low.max(mean - 2.5 * sigma), high.min(mean + 2.5 * sigma));
            }
        }
        for Declaration { name, limits: (least, most), .. } in cosmological_parameters() {
            let within = |(low, high)| least <= low && high <= most;
            ensure!(
                this.range(&name).is_none_or(within),
                "{name} must stay between {least} and {most}"
            );
        }
        ensure!(
            !(this.physical() && (this.has("omegam") || this.has("hrd"))),
            "omegam and hrd are derived from ombh2 and omch2: give one form or the other"
        );
        Ok(this)
    }

    fn give(&mut self, name: &str, (low, high): (f64, f64)) -> Result<()> {
        ensure!((high - low).is_finite(), "{name} must be finite");
        ensure!(!self.has(name), "{name} is given twice");
        self.names.push(name.into());
        self.ranges.push((low, high));
        Ok(())
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// The slot of a parameter, if it is sampled.
    pub fn find_sampled(&self, name: &str) -> Option<usize> {
        self.find(name).filter(|&slot| slot < self.sampled)
    }

    pub fn roles(&self) -> Roles {
        Roles {
            hubble: self.find_sampled("H0"),
            curvature: self.find_sampled("omk"),
            matter: self.find_sampled("omegam").or(self.find_sampled("omch2")),
        }
    }

    /// The slot of a parameter that must have been given.
    pub fn slot(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| Error::Invalid(format!("{name} needs a range or a value")))
    }

    pub fn slots(&self, names: &[String]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.slot(name)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub fn range(&self, name: &str) -> Option<(f64, f64)> {
        self.find(name).map(|slot| self.ranges[slot])
    }

    /// Whether matter is given as ω_b and ω_c, rather than as Ω_m and h r_d.
    pub fn physical(&self) -> bool {
        self.has("ombh2") || self.has("omch2")
    }

    pub fn curved(&self) -> bool {
        self.range("omk").is_some_and(|range| range != (0.0, 0.0))
    }
}
