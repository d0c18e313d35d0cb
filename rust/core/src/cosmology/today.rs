//! Today's densities, as ω = Ω h². Dark energy is what the others leave.

use super::densities::{massive_neutrino, radiation};
use super::neutrinos::Neutrinos;
use super::parameters::Parameters;
use super::stage::{Cosmology, Stage};
use crate::error::Result;
use crate::numerics::real::Real;

/// H0 where no data measure it. It then sets only the shares of radiation and neutrinos.
const UNMEASURED_HUBBLE: f64 = 70.0;

/// The slots of the parameters that give matter.
#[derive(Clone, Copy)]
enum Matter {
    Physical { ombh2: usize, omch2: usize },
    Fraction { omegam: usize, hrd: usize },
}

#[derive(Clone)]
pub struct Today {
    pub hubble: usize,
    omk: usize,
    given: Matter,
    /// The massive neutrinos, and photons with all neutrinos.
    neutrinos: usize,
    radiation: usize,
    /// ω_b + ω_c, and that with the massive neutrinos.
    pub cold: usize,
    pub matter: usize,
    pub curvature: usize,
    pub dark: usize,
    /// r_d, where h r_d is a parameter.
    pub rdrag: usize,
}

impl Today {
    pub fn new(
        cosmology: &mut Cosmology,
        parameters: &Parameters,
        neutrinos: Option<&Neutrinos>,
    ) -> Result<Self> {
        let mut given_or =
            |name, value| parameters.find(name).unwrap_or_else(|| cosmology.constant(value));
        let given = if parameters.physical() {
            parameters.slot("H0")?;
            Matter::Physical { ombh2: parameters.slot("ombh2")?, omch2: parameters.slot("omch2")? }
        } else {
            Matter::Fraction { omegam: parameters.slot("omegam")?, hrd: given_or("hrd", 1.0) }
        };
        let (hubble, omk) = (given_or("H0", UNMEASURED_HUBBLE), given_or("omk", 0.0));
        let (neutrinos, radiation) = match neutrinos {
            Some(stage) => (stage.massive, stage.radiation.end - 1),
            None => (cosmology.constant(massive_neutrino(1.0)), cosmology.constant(radiation(1.0))),
        };
        Ok(Self {
            hubble,
            omk,
            given,
            neutrinos,
            radiation,
            cold: cosmology.reserve_one(),
            matter: cosmology.reserve_one(),
            curvature: cosmology.reserve_one(),
            dark: cosmology.reserve_one(),
            rdrag: cosmology.reserve_one(),
        })
    }
}

impl Stage for Today {
    #[inline(always)]
    fn forward<T: Real>(&self, v: &mut [T], _: &mut [T]) {
        let h2 = v[self.hubble] * v[self.hubble] * 1e-4;
        match self.given {
            Matter::Physical { ombh2, omch2 } => v[self.cold] = v[ombh2] + v[omch2],
            Matter::Fraction { omegam, hrd } => {
                let cold = v[omegam] * h2 - v[self.neutrinos];
                v[self.cold] = cold.within((0.0, f64::MAX), cold, cold.splat(f64::NAN));
                v[self.rdrag] = v[hrd] * 100.0 / v[self.hubble];
            }
        }
        v[self.matter] = v[self.cold] + v[self.neutrinos];
        v[self.curvature] = v[self.omk] * h2;
        v[self.dark] = h2 - v[self.curvature] - v[self.cold] - v[self.radiation];
    }

    #[inline(always)]
    fn backward<T: Real>(&self, v: &[T], s: &mut [T], _: &mut [T]) {
        let h2 = v[self.hubble] * v[self.hubble] * 1e-4;
        let by_cold = s[self.cold] + s[self.matter] - s[self.dark];
        let by_curvature = s[self.curvature] - s[self.dark];
        let mut by_h2 = s[self.dark] + by_curvature * v[self.omk];
        s[self.omk] += by_curvature * h2;
        s[self.radiation] -= s[self.dark];
        s[self.neutrinos] += s[self.matter];
        match self.given {
            Matter::Physical { ombh2, omch2 } => {
                s[ombh2] += by_cold;
                s[omch2] += by_cold;
            }
            Matter::Fraction { omegam, hrd } => {
                by_h2 += by_cold * v[omegam];
                s[omegam] += by_cold * h2;
                s[self.neutrinos] -= by_cold;
                s[hrd] += s[self.rdrag] * 100.0 / v[self.hubble];
                s[self.hubble] -= s[self.rdrag] * v[self.rdrag] / v[self.hubble];
            }
        }
        s[self.hubble] += by_h2 * v[self.hubble] * 2e-4;
    }

    fn cost(&self) -> usize {
        20
    }
}
