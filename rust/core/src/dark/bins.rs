//! Bins of w(a), and the ways to join them (Gerardi, Martinelli & Silvestri 2019, §2).

use faer::linalg::solvers::{Llt, Solve};
use faer::{Mat, Side};

use crate::error::{Error, Result, ensure};
use crate::numerics::dense::by_columns;
use crate::numerics::quadrature::sorted;
use crate::spec::{Declaration, Join};

/// The most bins that a model may have.
pub const MAX_BINS: usize = 200;

/// The spans of bins: bin i covers lower < a < upper.
#[derive(Clone, Copy)]
pub struct Bin {
    pub lower: f64,
    pub upper: f64,
}

impl Bin {
    pub fn from_edges(edges: &[f64]) -> Result<Vec<Self>> {
        let n = edges.len();
        ensure!((1..=MAX_BINS).contains(&n), "there must be 1 to {MAX_BINS} bins, not {n}");
        let uppers = std::iter::once(&1.0).chain(edges);
        let bins: Vec<_> =
            edges.iter().zip(uppers).map(|(&lower, &upper)| Self { lower, upper }).collect();
        ensure!(
            bins.iter().all(|bin| bin.lower >= 1e-3 && bin.width() >= 1e-6),
            "edges are the bins' lower ends in a: they must fall from below 1 to no less than \
             0.001, at least 1e-6 apart"
        );
        Ok(bins)
    }

    pub fn width(self) -> f64 {
        self.upper - self.lower
    }

    pub fn centre(self) -> f64 {
        self.lower.midpoint(self.upper)
    }
}

/// Joined bins: w(a) + 1 = Σ b_i(a) (w_i + 1).
#[derive(Clone)]
pub struct Curve {
    bins: Vec<Bin>,
    shape: Shape,
}

#[derive(Clone)]
enum Shape {
    Step,
    Linear,
    Tanh(f64),
    Gp(f64, Llt<f64>),
}

impl Curve {
    pub fn new(edges: &[f64], join: Join) -> Result<Self> {
        let bins = Bin::from_edges(edges)?;
        match join {
            Join::Step => Ok(Self { bins, shape: Shape::Step }),
            Join::Linear => Ok(Self { bins, shape: Shape::Linear }),
            Join::Tanh { sharpness } => {
                ensure!((1.0..=1e3).contains(&sharpness), "sharpness must be from 1 to 1000");
                Ok(Self { bins, shape: Shape::Tanh(sharpness) })
            }
            Join::Gp { length: Some(length) } => Self::process(&bins, length, 10.0),
            Join::Gp { length: None } => Self::smoothest_process(&bins),
        }
    }

    /// The Gaussian process, if its gain, the largest Σ |b_i(a)|, is at most `most_gain`.
    fn process(bins: &[Bin], length: f64, most_gain: f64) -> Result<Self> {
        ensure!(length.is_finite() && length > 0.0, "the GP's length must be positive");
        let advice = "use a shorter one, or leave it out for a safe default";
        let n = bins.len();
        let covariance = Mat::from_fn(n, n, |i, j| {
            kernel(bins[i].centre() - bins[j].centre(), length) + if i == j { 1e-10 } else { 0.0 }
        });
        let singular =
            |_| Error::Invalid(format!("the GP's length {length} is too long: {advice}"));
        let shape = Shape::Gp(length, covariance.llt(Side::Lower).map_err(singular)?);
        let curve = Self { bins: bins.to_vec(), shape };

        let basis = |a: &[f64]| curve.columns(a, |a, out| curve.add_features(a, 1.0, out));
        let centres: Vec<_> = bins.iter().map(|bin| bin.centre()).collect();
        let miss = largest_column_sum(&(basis(&centres) - Mat::<f64>::identity(n, n)));
        ensure!(
            miss <= 0.01,
            "a GP of length {length} misses its own nodes by {:.0}%: {advice}",
            100.0 * miss
        );
        let between = |(&from, &to): (&f64, &f64)| {
            let step = ((to - from) / 16.0).max(-length / 4.0);
            (0..=12).flat_map(move |k| [from + f64::from(k) * step, to - f64::from(k) * step])
        };
        let a = sorted(centres.iter().zip(&centres[1..]).flat_map(between));
        let gain = largest_column_sum(&basis(&a));
        ensure!(
            gain <= most_gain,
            "a GP of length {length} swings wildly between these bins (its gain is {gain:.0}, \
             over {most_gain}): {advice}"
        );
        Ok(curve)
    }

    fn smoothest_process(bins: &[Bin]) -> Result<Self> {
        let safe = |length| Self::process(bins, length, 3.0);
        let mut long = 2.0 * (1.0 - bins[bins.len() - 1].lower) / bins.len() as f64;
        let mut short = long;
        while safe(short).is_err() {
            (long, short) = (short, 0.8 * short);
        }
        while long > 1.002 * short {
            let middle = short.midpoint(long);
            if safe(middle).is_ok() {
                short = middle;
            } else {
                long = middle;
            }
        }
        safe(short)
    }

    pub fn declarations(&self) -> Vec<Declaration> {
        let bin = |i: usize| {
            let declared = Declaration::w(&format!("w{i}"), &format!("w_{{{i}}}"));
            if i == self.bins.len() { declared.early() } else { declared }
        };
        (1..=self.bins.len()).map(bin).collect()
    }

    pub fn len(&self) -> usize {
        self.bins.len()
    }

    pub fn length(&self) -> Option<f64> {
        if let Shape::Gp(length, _) = self.shape { Some(length) } else { None }
    }

    /// Adds `weight` times the functions that [`Curve::columns`] turns into the b_i(a).
    pub fn add_features(&self, a: f64, weight: f64, out: &mut [f64]) {
        let last = self.bins.len() - 1;
        match self.shape {
            Shape::Step => out[self.bins[..last].partition_point(|bin| a < bin.lower)] += weight,
            Shape::Linear => {
                let after = self.bins.partition_point(|bin| a < bin.centre());
                let (near, far) = (after.saturating_sub(1), after.min(last));
                let span = self.bins[near].centre() - self.bins[far].centre();
                let share = if near == far { 0.0 } else { (self.bins[near].centre() - a) / span };
                out[near] += weight * (1.0 - share);
                out[far] += weight * share;
            }
            Shape::Tanh(s) => {
                out[0] += weight;
                for (i, bin) in self.bins[..last].iter().enumerate() {
                    let t = s * (bin.lower - a) / bin.width();
                    // (1 + tanh t)/2, which is 0 or 1 to rounding beyond |t| = 18.
                    let passed = match t {
                        ..-18.0 => 0.0,
                        18.0.. => weight,
                        _ => weight / (1.0 + (-2.0 * t).exp()),
                    };
                    out[i] -= passed;
                    out[i + 1] += passed;
                }
            }
            Shape::Gp(length, _) => {
                let a = a.clamp(self.bins[last].centre(), self.bins[0].centre());
                for (out, bin) in out.iter_mut().zip(&self.bins) {
                    *out += weight * kernel(a - bin.centre(), length);
                }
            }
        }
    }

    /// The b_i, or their integrals, in one column for each of the points `at` which `fill` gives the
    /// features or theirs.
    pub fn columns(&self, at: &[f64], fill: impl Fn(f64, &mut [f64])) -> Mat<f64> {
        let mut columns = by_columns(self.bins.len(), at, fill);
        if let Shape::Gp(_, covariance) = &self.shape {
            covariance.solve_in_place(&mut columns);
        }
        columns
    }

    /// The values of a at which w jumps, turns sharply or has a kink.
    pub fn breaks(&self) -> Vec<f64> {
        let last = self.bins.len() - 1;
        match self.shape {
            Shape::Step | Shape::Tanh(_) => self.bins[..last].iter().map(|bin| bin.lower).collect(),
            Shape::Linear => self.bins.iter().map(|bin| bin.centre()).collect(),
            Shape::Gp(..) => vec![self.bins[0].centre(), self.bins[last].centre()],
        }
    }

    /// Each a around which w changes, and the scale in a on which it does.
    pub fn scales(&self) -> Vec<(f64, f64)> {
        let around = |bin: &Bin| match self.shape {
            Shape::Step => (bin.lower, 0.0),
            Shape::Linear => (bin.centre(), 0.0),
            Shape::Tanh(s) => (bin.lower, bin.width() / s),
            Shape::Gp(length, _) => (bin.centre(), length),
        };
        self.bins.iter().map(around).collect()
    }
}

fn kernel(distance: f64, length: f64) -> f64 {
    let exponent = -0.5 * (distance / length).powi(2);
    if exponent < -60.0 { 0.0 } else { exponent.exp() }
}

fn largest_column_sum(matrix: &Mat<f64>) -> f64 {
    matrix.col_iter().map(|column| column.norm_l1()).fold(0.0, f64::max)
}
