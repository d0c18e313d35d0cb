//! Models that are any formula for w or ρ, and their histories for given parameters.

use faer::{Mat, MatRef};
use rand::RngExt;

use super::bins::Curve;
use super::machine::{Machine, fixed_values};
use super::tape::Tape;
use super::{EARLY, MAX_EFOLDS};
use crate::error::{Result, ensure};
use crate::numerics::panels::{FRACTIONS, Grid, MAX_ORDER, REFERENCE_ORDER};
use crate::numerics::quadrature::{gauss, integral_weights, sorted};
use crate::numerics::random::stream;
use crate::spec::{Formula, Operation, Quantity};

/// The most panels in a formula's quadrature.
pub const MAX_PANELS: usize = 300;
/// The error in ∫ w dx that a panel may have, for each unit of x.
const TOLERANCE: f64 = 3e-7;
/// How many histories a grid is sized with.
const PROBES: usize = 40;
/// How far w or ρ may pass the wall, which leaves room for rounding on it.
pub const SLACK: f64 = 1e-9;

#[derive(Clone)]
pub struct Program {
    pub quantity: Quantity,
    pub refine: u32,
    pub tape: Tape,
    dimension: usize,
    pub curve: Option<Curve>,
    /// The x at which it has a jump or a kink, whatever its parameters.
    pub breaks: Vec<f64>,
}

/// ρ over today's, for some columns of parameters.
pub struct Histories<'a> {
    program: &'a Program,
    points: Mat<f64>,
    /// For a formula of w: a grid, and w at its nodes (rows).
    grid: Grid,
    w: Mat<f64>,
}

/// The x of the early times at which the wall is judged.
pub fn early_efolds() -> [f64; 4] {
    EARLY.map(|a| -a.ln())
}

/// The most that ρ may grow from each early time to the next: as matter does.
pub fn most_growth() -> [f64; 3] {
    [0, 1, 2].map(|k| (EARLY[k] / EARLY[k + 1]).powi(3) * (1.0 + SLACK))
}

impl Program {
    pub fn new(formula: &Formula, curve: Option<Curve>) -> Result<Self> {
        let Formula { quantity, refine, .. } = *formula;
        ensure!(refine <= 4, "refine must be from 0 to 4");
        let (dimension, bins) = (formula.parameters.len(), curve.as_ref().map_or(0, Curve::len));
        let tape = Tape::new(&formula.tape, dimension, bins)?;
        let breaks = curve.iter().flat_map(Curve::breaks).map(|a| -a.ln()).collect();
        let mut program = Self { quantity, refine, tape, dimension, curve, breaks };
        program.breaks.extend(program.switches());
        Ok(program)
    }

    /// ρ = 1 + Σ b_i(a) (ρ_i − 1) over the bins after the first.
    pub fn of_density(curve: Curve) -> Result<(Formula, Self)> {
        let mut tape = vec![Operation::Number(1.0)];
        for i in 1..curve.len() {
            let k = tape.len();
            tape.extend([
                Operation::Parameter(i - 1),
                Operation::Subtract(k, 0),
                Operation::Bin(i),
            ]);
            tape.extend([Operation::Multiply(k + 1, k + 2), Operation::Add(k - 1, k + 3)]);
        }
        let parameters = (2..=curve.len()).map(|i| (format!("rho{i}"), Some(1.0))).collect();
        let formula = Formula { quantity: Quantity::Rho, parameters, tape, refine: 0 };
        let program = Self::new(&formula, Some(curve))?;
        Ok((formula, program))
    }

    fn bins(&self, x: &[f64]) -> Mat<f64> {
        let weights =
            |curve: &Curve| curve.columns(x, |x, out| curve.add_features((-x).exp(), 1.0, out));
        self.curve.as_ref().map_or_else(Mat::new, weights)
    }

    /// Where each comparison that no parameter moves changes its answer.
    fn switches(&self) -> Vec<f64> {
        let scan: Vec<f64> =
            (0..=2000).map(|k| MAX_EFOLDS * (f64::from(k) / 2000.0).powi(2)).collect();
        let (tape, mut found) = (&self.tape, vec![]);
        for &operation in &tape.operations {
            let Operation::Below(a, b, ..) = operation else { continue };
            if tape.varies[a].with_parameters || tape.varies[b].with_parameters {
                continue;
            }
            let needed = tape.needed([a, b]);
            let answers = |x: &[f64]| -> Vec<bool> {
                let values = fixed_values(tape, &needed, x, &self.bins(x));
                values[a].iter().zip(&values[b]).map(|(a, b)| a < b).collect()
            };
            let scanned = answers(&scan);
            for k in (1..scan.len()).filter(|&k| scanned[k] != scanned[k - 1]).take(50) {
                let (mut low, mut high) = (scan[k - 1], scan[k]);
                for _ in 0..40 {
                    let middle = low.midpoint(high);
                    if answers(&[middle])[0] == scanned[k] {
                        high = middle;
                    } else {
                        low = middle;
                    }
                }
                found.extend(Some(high).filter(|&x| x > 1e-9));
            }
        }
        found
    }

    pub fn machine(&self, x: &[f64], parameters: &[usize], first: usize) -> Machine {
        Machine::new(&self.tape, x, &self.bins(x), parameters, first)
    }

    /// The formula at each `x` (rows), for each column of `points`.
    pub fn evaluate(&self, x: &[f64], points: MatRef<f64>) -> Mat<f64> {
        let mut results = Mat::zeros(x.len(), points.ncols());
        if x.is_empty() {
            return results;
        }
        let machine = self.machine(x, &(0..self.dimension).collect::<Vec<_>>(), self.dimension);
        let mut values = vec![0.0; machine.end];
        for &(slot, value) in &machine.constants {
            values[slot] = value;
        }
        let mut coefficients = Mat::zeros(machine.coefficients.len(), points.ncols());
        for (column, point) in points.col_iter().enumerate() {
            for (value, given) in values.iter_mut().zip(point.iter()) {
                *value = *given;
            }
            fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => machine.forward(&mut values));
            for (k, &slot) in machine.coefficients.iter().enumerate() {
                coefficients[(k, column)] = values[slot];
            }
            if let Some(rest) = machine.rest {
                results.col_as_slice_mut(column).copy_from_slice(&values[rest..][..x.len()]);
            }
        }
        results + &machine.shapes * coefficients
    }

    /// w at each `x` (rows). From ρ it is −1 + (d ln ρ/dx)/3, which has a pole where ρ is 0.
    pub fn w(&self, x: &[f64], points: MatRef<f64>) -> Mat<f64> {
        if self.quantity == Quantity::W {
            return self.evaluate(x, points);
        }
        let [near, far] =
            [-1e-6, 1e-6].map(|step| x.iter().map(|x| (x + step).max(0.0)).collect::<Vec<_>>());
        let (before, after) = (self.evaluate(&near, points), self.evaluate(&far, points));
        Mat::from_fn(x.len(), points.ncols(), |j, k| {
            let (before, after) = (before[(j, k)], after[(j, k)]);
            let change =
                if before == after { 0.0 } else { (after - before) / after.midpoint(before) };
            change / (far[j] - near[j]) / 3.0 - 1.0
        })
    }

    /// Draws from the `ranges` (columns), often at their ends, that pass the wall.
    pub fn extremes(&self, ranges: &[(f64, f64)]) -> Result<Mat<f64>> {
        let mut rng = stream(0, 0);
        let count = if ranges.iter().all(|(low, high)| low == high) { 1 } else { 6 * PROBES };
        let points = Mat::from_fn(ranges.len(), count, |i, _| {
            let (low, high) = ranges[i];
            low + (high - low) * rng.random_range(-0.25..1.25f64).clamp(0.0, 1.0)
        });
        let x: Vec<f64> =
            early_efolds().into_iter().chain((0..70).map(|k| 0.1 * f64::from(k))).collect();
        let curves = self.evaluate(&x, points.as_ref());
        let defined = |&k: &usize| curves.col(k).is_all_finite();
        let mut kept: Vec<usize> = (0..count).filter(defined).collect();
        ensure!(
            !kept.is_empty(),
            Unphysical: "the formula is undefined at some redshift, for all its parameters' values \
            that were tried: it must hold from today to a = 1e-15, as with minimum(z, 3) for z"
        );
        if self.quantity == Quantity::Rho {
            kept.retain(|&k| curves[(EARLY.len(), k)].abs() > 1e-12);
            ensure!(!kept.is_empty(), Unphysical: "the formula's ρ is 0 today, so it cannot be divided by that");
        }
        // Where too few are allowed, others stand in.
        kept.sort_by_key(|&k| !self.is_tame(curves.col_as_slice(k)));
        let tame = kept.iter().filter(|&&k| self.is_tame(curves.col_as_slice(k))).count();
        kept.truncate(tame.clamp(4, PROBES));
        Ok(Mat::from_fn(ranges.len(), kept.len(), |i, k| points[(i, kept[k])]))
    }

    /// Whether a `curve` that starts with its early values passes the wall, with |w| under 20.
    fn is_tame(&self, curve: &[f64]) -> bool {
        if self.quantity == Quantity::Rho {
            return (0..)
                .zip(most_growth())
                .all(|(k, most)| curve[k + 1].abs() <= most * curve[k].abs() + SLACK);
        }
        curve[..EARLY.len()].iter().all(|&w| w <= SLACK)
            && curve[EARLY.len()..].iter().all(|w| w.abs() < 20.0)
    }

    /// A grid on which ∫ w dx is accurate anywhere up to `end`, for each column of `points`.
    pub fn grid(&self, points: MatRef<f64>, end: f64) -> Result<Grid> {
        let breaks = self.breaks.iter().copied().chain([0.0, 1.25, 3.5, 8.0]).filter(|&x| x < end);
        Grid::adapted(&sorted(breaks.chain([end])), MAX_PANELS, self.refine, |low, high| {
            let stops: Vec<f64> =
                FRACTIONS.iter().map(|f| low + f * (high - low)).chain([high]).collect();
            let integrals = |order| {
                let x: Vec<f64> = gauss(order, low, high).map(|(x, _)| x).collect();
                let weights: Vec<_> =
                    stops.iter().map(|&to| integral_weights(&x, low, to)).collect();
                Mat::from_fn(stops.len(), order, |s, j| weights[s][j]) * self.evaluate(&x, points)
            };
            // Dark energy matters less and less in the past, and so does its error.
            let (exact, allowed) =
                (integrals(REFERENCE_ORDER), TOLERANCE * high.max(0.3) * (1.0 + 3.0 * low * low));
            let accurate = |&order: &usize| {
                let errors = integrals(order) - &exact;
                !errors.col_iter().any(|errors| errors.iter().any(|error| error.abs() > allowed))
            };
            let possible = accurate(&MAX_ORDER) || high - low < 1e-9;
            Ok(possible.then(|| (2..MAX_ORDER).find(accurate).unwrap_or(MAX_ORDER)))
        })
    }

    /// The histories of the columns of `points`, on a `grid` that reaches as far as is needed.
    pub fn histories(&self, points: Mat<f64>, grid: Grid) -> Histories<'_> {
        Histories { program: self, w: self.evaluate(&grid.x, points.as_ref()), points, grid }
    }
}

impl Histories<'_> {
    /// ρ at each `x` (rows) in each history (columns).
    pub fn rho(&self, x: &[f64]) -> Mat<f64> {
        if self.program.quantity == Quantity::Rho {
            let rho = self.program.evaluate(&[x, &[0.0]].concat(), self.points.as_ref());
            return Mat::from_fn(x.len(), rho.ncols(), |j, k| rho[(j, k)] / rho[(x.len(), k)]);
        }
        let integrals = self.grid.running(x) * &self.w;
        Mat::from_fn(x.len(), integrals.ncols(), |j, k| (3.0 * (x[j] + integrals[(j, k)])).exp())
    }
}
