//! The parameters: which are sampled, which fixed, and where they are allowed.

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
    pub walls: Vec<Wall>,
}

/// w ≤ 0 at one early time, so that dark energy does not outgrow matter: normal · θ ≤ limit.
#[derive(Clone)]
pub struct Wall {
    pub normal: Vec<f64>,
    pub limit: f64,
    /// The slots where the normal is not zero, and its values there.
    terms: Vec<(usize, f64)>,
}

/// How far w may pass a wall, which leaves room for rounding on it.
const ROUNDING: f64 = 1e-12;

impl Space {
    pub fn new(description: &Description, eos: &Eos) -> Result<Self> {
        let mut names = PARAMETERS.map(String::from).to_vec();
        names.resize(EOS, String::new());
        names.extend_from_slice(eos.names());
        let mut space =
            Self { given: vec![None; names.len()], names, sampled: vec![], walls: vec![] };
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
        for basis in eos.early_basis().col_iter() {
            let wall = space.wall(basis.iter().copied().zip(eos.lcdm()));
            let same = |known: &Wall| {
                known.normal.iter().zip(&wall.normal).all(|(a, b)| (a - b).abs() < ROUNDING)
                    && (known.limit - wall.limit).abs() < ROUNDING
            };
            if !space.walls.iter().any(same) {
                space.walls.push(wall);
            }
        }
        Ok(space)
    }

    /// The wall where w = −1 + Σ b_i (p_i − λ_i) is 0, from the pairs (b_i, λ_i).
    fn wall(&self, basis: impl Iterator<Item = (f64, f64)>) -> Wall {
        let mut wall = Wall { normal: vec![0.0; self.sampled.len()], limit: 1.0, terms: vec![] };
        for (slot, (b, lcdm)) in (EOS..).zip(basis).filter(|(_, (b, _))| b.abs() > 1e-14) {
            wall.limit += b * lcdm;
            if let Some(i) = self.sampled.iter().position(|sampled| sampled.0 == slot) {
                wall.normal[i] = b;
                wall.terms.push((slot, b));
            } else if let Some((fixed, _)) = self.given[slot] {
                wall.limit -= b * fixed;
            }
        }
        wall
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

    pub fn lies_in(&self, slot: usize, (least, most): (f64, f64)) -> bool {
        self.given[slot].is_some_and(|(low, high)| least <= low && high <= most)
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
        let mut barrier = zero;
        for wall in &self.walls {
            let mut w = zero - (wall.limit + ROUNDING);
            for &(slot, b) in &wall.terms {
                w += values[slot] * b;
            }
            barrier += zero.below(w, nan, zero);
        }
        for &(slot, range) in &self.sampled {
            barrier += values[slot].within(range, values[slot] * 0.0, nan);
        }
        barrier
    }
}
