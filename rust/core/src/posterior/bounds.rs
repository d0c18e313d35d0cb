//! Where the sampled parameters are allowed: within their ranges, and with w ≤ 0 at early times.

use crate::cosmology::Parameters;
use crate::dark::{Dark, Eos};
use crate::error::Result;
use crate::numerics::real::Real;

/// How far w may pass a wall, which leaves room for rounding on it.
const ROUNDING: f64 = 1e-12;

/// w ≤ 0 at one early time, so that dark energy does not outgrow matter: normal · θ ≤ limit.
#[derive(Clone)]
pub struct Wall {
    pub normal: Vec<f64>,
    pub limit: f64,
    /// The slots where the normal is not zero, and its values there.
    terms: Vec<(usize, f64)>,
}

#[derive(Clone)]
pub struct Bounds {
    pub ranges: Vec<(f64, f64)>,
    pub walls: Vec<Wall>,
}

impl Wall {
    /// Where w = −1 + Σ b_i (p_i − λ_i) is 0.
    fn new(parameters: &Parameters, eos: &Eos, basis: &[f64]) -> Result<Self> {
        let mut wall = Self { normal: vec![0.0; parameters.sampled], limit: 1.0, terms: vec![] };
        for (declared, &b) in eos.declarations().iter().zip(basis).filter(|(_, b)| b.abs() > 1e-14)
        {
            let slot = parameters.slot(&declared.name)?;
            wall.limit += b * declared.start;
            if slot < parameters.sampled {
                wall.normal[slot] = b;
                wall.terms.push((slot, b));
            } else {
                wall.limit -= b * parameters.ranges[slot].0;
            }
        }
        Ok(wall)
    }

    fn coincides(&self, other: &Self) -> bool {
        let close = |(a, b): (&f64, &f64)| (a - b).abs() < ROUNDING;
        self.normal.iter().zip(&other.normal).all(close) && close((&self.limit, &other.limit))
    }
}

impl Bounds {
    pub fn new(parameters: &Parameters, eos: &Eos) -> Result<Self> {
        let Dark::Linear(model) = &eos.dark;
        let (basis, mut walls) = (model.early_basis(), Vec::<Wall>::new());
        for time in 0..basis.ncols() {
            let wall = Wall::new(parameters, eos, basis.col_as_slice(time))?;
            if !walls.iter().any(|known| known.coincides(&wall)) {
                walls.push(wall);
            }
        }
        Ok(Self { ranges: parameters.ranges[..parameters.sampled].to_vec(), walls })
    }

    /// 0 where the parameters are allowed, and NaN elsewhere.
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
        for (value, &range) in values.iter().zip(&self.ranges) {
            barrier += value.within(range, *value * 0.0, nan);
        }
        barrier
    }
}
