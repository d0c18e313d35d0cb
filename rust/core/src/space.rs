//! The parameters: which are sampled, which fixed, and where they are allowed.

use std::ops::Range;

use crate::cosmology::slots::{EOS, H0, HRD, OMBH2, OMCH2, OMEGAM, OMK, PARAMETERS};
use crate::error::{Error, Result, ensure};
use crate::numerics::real::Real;
use crate::{Description, Eos};

#[derive(Clone)]
pub struct Space {
    /// The name of each slot that can hold a parameter; empty for the others.
    names: Vec<String>,
    /// The range of each slot that was given; a fixed one's has no width.
    given: Vec<Option<(f64, f64)>>,
    /// The slot and range of each sampled parameter.
    pub sampled: Vec<(usize, (f64, f64))>,
    /// The slots whose sum is w at early times.
    early: Range<usize>,
}

impl Space {
    pub fn new(description: &Description, eos: &Eos) -> Result<Self> {
        let mut names = PARAMETERS.map(String::from).to_vec();
        names.resize(EOS, String::new());
        names.extend_from_slice(eos.names());
        let early = EOS + eos.early().start..EOS + eos.early().end;
        let mut space = Self { given: vec![None; names.len()], names, sampled: vec![], early };
        for parameter in &description.parameters {
            let (name, (low, high)) = (&parameter.name, parameter.range);
            ensure!(low < high, "the range of {name} must rise, not go from {low} to {high}");
            let slot = space.give(name, parameter.range)?;
            space.sampled.push((slot, parameter.range));
        }
        for (name, &value) in &description.fixed {
            space.give(name, (value, value))?;
        }
        ensure!(
            !(space.physical() && (space.has(OMEGAM) || space.has(HRD))),
            "omegam and hrd are derived from ombh2 and omch2: give one form or the other"
        );
        let matter: &[usize] = if space.physical() { &[H0, OMBH2, OMCH2] } else { &[OMEGAM] };
        for slot in matter.iter().copied().chain(EOS..space.names.len()) {
            ensure!(space.has(slot), "{} needs a range or a value", space.names[slot]);
        }
        space.given[H0].get_or_insert((70.0, 70.0));
        space.given[OMK].get_or_insert((0.0, 0.0));
        Ok(space)
    }

    fn give(&mut self, name: &str, (low, high): (f64, f64)) -> Result<usize> {
        let slot = self.find(name)?;
        ensure!((high - low).is_finite(), "{name} must be finite");
        ensure!(slot > HRD || low > 0.0, "{name} must be positive");
        ensure!(self.given[slot].replace((low, high)).is_none(), "{name} is given twice");
        Ok(slot)
    }

    fn find(&self, name: &str) -> Result<usize> {
        let slot = self.names.iter().position(|known| known == name && !name.is_empty());
        slot.ok_or_else(|| Error(format!("unknown quantity {name:?}")))
    }

    /// The slot of a parameter that has been given.
    pub fn slot(&self, name: &str) -> Result<usize> {
        let slot = self.find(name)?;
        ensure!(self.has(slot), "{name} needs a range or a value");
        Ok(slot)
    }

    pub fn has(&self, slot: usize) -> bool {
        self.given[slot].is_some()
    }

    /// Whether matter is given as ω_b and ω_c.
    pub fn physical(&self) -> bool {
        self.has(OMBH2) || self.has(OMCH2)
    }

    pub fn varies_from(&self, slot: usize, value: f64) -> bool {
        self.given[slot] != Some((value, value))
    }

    pub fn eos_ranges(&self) -> Vec<(f64, f64)> {
        self.given[EOS..].iter().flatten().copied().collect()
    }

    /// Writes the fixed parameters into their slots.
    #[inline(always)]
    pub fn fix<T: Real>(&self, values: &mut [T]) {
        for (value, given) in values.iter_mut().zip(&self.given) {
            if let Some((low, _)) = given {
                *value = value.splat(*low);
            }
        }
    }

    /// 0 where the parameters are in range and w is not positive at early times; NaN elsewhere.
    #[inline(always)]
    pub fn barrier<T: Real>(&self, values: &[T]) -> T {
        let (zero, nan) = (values[0].splat(0.0), values[0].splat(f64::NAN));
        let mut early = zero;
        for &w in &values[self.early.clone()] {
            early += w;
        }
        let mut barrier = zero.below(early, nan, zero);
        for &(slot, range) in &self.sampled {
            barrier += values[slot].within(range, values[slot] * 0.0, nan);
        }
        barrier
    }
}
