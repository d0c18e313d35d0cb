//! Where the sampled parameters are allowed: within their ranges, and with w ≤ 0 at early times.

use faer::Mat;
use rand::RngExt;

use crate::cosmology::Parameters;
use crate::dark::{Dark, Eos, Program, early_efolds};
use crate::error::Result;
use crate::numerics::random::stream;
use crate::numerics::real::Real;
use crate::spec::Quantity;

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

/// A formula's walls at the early times when its w is affine in the sampled parameters. The
/// formula's own stage holds every wall, but a fit can slide only along these.
fn flat_walls(parameters: &Parameters, program: &Program, slots: &[usize]) -> Vec<Wall> {
    let (n, mut rng) = (slots.len(), stream(0, 0));
    // The ranges' lowest corner, a step from it along each, and then random points.
    let share = |i, k| if k > n { rng.random() } else { f64::from(k == i + 1) };
    let shares = Mat::<f64>::from_fn(n, n + 9, share);
    let points = Mat::from_fn(n, n + 9, |i, k| {
        let (low, high) = parameters.ranges[slots[i]];
        low + shares[(i, k)] * (high - low)
    });
    let mut walls = vec![];
    for w in program.evaluate(&early_efolds(), points.as_ref()).row_iter() {
        let affine = |k| w[0] + (0..n).map(|i| shares[(i, k)] * (w[i + 1] - w[0])).sum::<f64>();
        let mut wall = Wall { normal: vec![0.0; parameters.sampled], limit: -w[0], terms: vec![] };
        for (i, &slot) in slots.iter().enumerate().filter(|&(i, _)| (w[i + 1] - w[0]).abs() > 1e-13)
        {
            let (low, high) = parameters.ranges[slot];
            wall.normal[slot] = (w[i + 1] - w[0]) / (high - low);
            wall.limit += wall.normal[slot] * low;
            wall.terms.push((slot, wall.normal[slot]));
        }
        if (n + 1..n + 9).all(|k| (affine(k) - w[k]).abs() < 1e-11) && !wall.terms.is_empty() {
            walls.push(wall);
        }
    }
    walls
}

impl Bounds {
    pub fn new(parameters: &Parameters, eos: &Eos) -> Result<Self> {
        let found = match &eos.dark {
            Dark::Linear(model) => {
                let basis = model.early_basis();
                let wall = |time| Wall::new(parameters, eos, basis.col_as_slice(time));
                (0..basis.ncols()).map(wall).collect::<Result<_>>()?
            }
            Dark::Program(program) if program.quantity == Quantity::W => {
                flat_walls(parameters, program, &parameters.slots(eos.names())?)
            }
            Dark::Program(_) => vec![],
        };
        let mut walls = Vec::<Wall>::new();
        for wall in found {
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
