//! A tabulated χ² of one or two observables, as a Chebyshev series.

use rand::{Rng, RngExt};
use rand_distr::{Distribution, weighted::WeightedIndex};

use crate::error::{Error, Result, ensure};
use crate::numerics::dense::from_rows;
use crate::numerics::real::Real;

#[derive(Clone)]
pub struct Table {
    ranges: Vec<(f64, f64)>,
    coefficients: Vec<Vec<f64>>,
    /// The table's likelihood on a grid of cells, for drawing mock data.
    cells: Option<WeightedIndex<f64>>,
    /// How far the measurement lies from the published one.
    pub shift: Vec<f64>,
}

/// The cells along each axis, with one observable and with two.
const CELLS: [usize; 2] = [512, 64];

/// Chebyshev's T_k(x) and T_k′(x), for k = 0, 1, …
struct Chebyshev<T> {
    x: T,
    values: [T; 2],
    slopes: [T; 2],
}

impl<T: Real> Chebyshev<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let (zero, one) = (x.splat(0.0), x.splat(1.0));
        Self { x, values: [one, x], slopes: [zero, one] }
    }

    #[inline(always)]
    fn next(&mut self) -> (T, T) {
        let ([value, after], [slope, steeper]) = (self.values, self.slopes);
        let twice = self.x + self.x;
        self.values = [after, twice.fma(after, value * -1.0)];
        self.slopes = [steeper, twice.fma(steeper, after + after - slope)];
        (value, slope)
    }
}

impl Table {
    pub fn new(
        observables: usize,
        ranges: &[(f64, f64)],
        coefficients: &[Vec<f64>],
    ) -> Result<Self> {
        ensure!(
            matches!(observables, 1 | 2)
                && ranges.len() == observables
                && ranges.iter().all(|(low, high)| low < high),
            "a table takes one or two observables, each with a rising range"
        );
        let columns = if observables == 1 { 1 } else { coefficients.first().map_or(1, Vec::len) };
        from_rows("coefficients", coefficients, (coefficients.len().max(1), columns))?;
        let (ranges, coefficients) = (ranges.to_vec(), coefficients.to_vec());
        Ok(Self { ranges, coefficients, cells: None, shift: vec![0.0; observables] })
    }

    pub fn cost(&self) -> usize {
        3 * self.coefficients.len() * (1 + self.coefficients[0].len())
    }

    /// χ² at the observables `f`, NaN beyond the table, and its slopes.
    #[inline(always)]
    pub fn chi2<T: Real>(&self, f: &[T]) -> (T, [T; 2]) {
        let (zero, nan) = (f[0].splat(0.0), f[0].splat(f64::NAN));
        let (mut unit, mut scale) = ([zero; 2], [0.0; 2]);
        for (k, &(low, high)) in self.ranges.iter().enumerate() {
            scale[k] = 2.0 / (high - low);
            let x = (f[k] - (low + self.shift[k])) * scale[k] - 1.0;
            unit[k] = x.within((-1.0, 1.0), x, nan);
        }
        let [mut chi2, mut by_x, mut by_y] = [zero; 3];
        let mut along_x = Chebyshev::new(unit[0]);
        for row in &self.coefficients {
            let (mut along_y, mut sum, mut sum_slope) = (Chebyshev::new(unit[1]), zero, zero);
            for &c in row {
                let (value, slope) = along_y.next();
                sum += value * c;
                sum_slope += slope * c;
            }
            let (value, slope) = along_x.next();
            chi2 += value * sum;
            by_x += slope * sum;
            by_y += value * sum_slope;
        }
        (chi2, [by_x * scale[0], by_y * scale[1]])
    }

    /// The observables at `within` (0 to 1) of a cell.
    fn point(&self, cell: usize, mut within: impl FnMut() -> f64) -> Vec<f64> {
        let n = CELLS[self.ranges.len() - 1];
        let axes = self.ranges.iter().zip(&self.shift).zip([cell % n, cell / n]);
        axes.map(|(((low, high), shift), i)| {
            low + shift + (high - low) * (i as f64 + within()) / n as f64
        })
        .collect()
    }

    /// A mock measurement's shift, if the truth is `f`: the truth then lies at a point drawn from
    /// the table's own likelihood.
    pub fn draw(&mut self, f: &[f64], rng: &mut impl Rng) -> Result<Vec<f64>> {
        let cells = if let Some(cells) = self.cells.take() {
            cells
        } else {
            let count = CELLS[self.ranges.len() - 1].pow(self.ranges.len() as u32);
            let likelihood = |cell| (-0.5 * self.chi2(&self.point(cell, || 0.5)).0).exp();
            WeightedIndex::new((0..count).map(likelihood)).map_err(|_| {
                Error::Unphysical("the table's likelihood is zero everywhere".into())
            })?
        };
        let point = self.point(cells.sample(rng), || rng.random());
        self.cells = Some(cells);
        Ok((0..f.len()).map(|k| self.shift[k] + f[k] - point[k]).collect())
    }
}
