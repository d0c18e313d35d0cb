//! A fixed matrix laid out for the kernel, which multiplies by it and by its transpose.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::MatRef;

use super::real::Real;

#[derive(Clone)]
pub struct Linear(Arc<Both>);

struct Both {
    forward: Layouts,
    backward: Layouts,
    cost: usize,
}

/// A matrix in bands of as many rows as keep the processor busy, and have their sums in registers.
/// Each layout is made when it is first used.
struct Layouts {
    rows: Vec<Row>,
    /// For a lone walker, for walkers that fill one register, and for those that fill several.
    lone: OnceLock<Vec<Band<16>>>,
    single: OnceLock<Vec<Band<8>>>,
    split: OnceLock<Vec<Band<4>>>,
}

/// The entries of a row, outside of whose `used` columns it is zero.
struct Row {
    used: Range<usize>,
    entries: Vec<f64>,
}

/// `N` rows, from their first to their last column that is not all zero.
struct Band<const N: usize> {
    first: usize,
    columns: Vec<Column<N>>,
}

#[derive(Clone)]
#[repr(align(32))]
struct Column<const N: usize>([f64; N]);

impl Linear {
    pub fn new(matrix: MatRef<f64>) -> Self {
        let (forward, backward) = (Layouts::new(matrix), Layouts::new(matrix.transpose()));
        let cost = forward.rows.chunks(8).map(|rows| 8 * used(rows).len()).sum();
        Self(Arc::new(Both { forward, backward, cost }))
    }

    /// The multiplications in one product.
    pub fn cost(&self) -> usize {
        self.0.cost
    }

    /// out = M x.
    #[inline(always)]
    pub fn apply<T: Real>(&self, zero: T, x: &[T], out: &mut [T]) {
        self.0.forward.multiply(zero, x, out);
    }

    /// out = Mᵀ x.
    #[inline(always)]
    pub fn transposed<T: Real>(&self, zero: T, x: &[T], out: &mut [T]) {
        self.0.backward.multiply(zero, x, out);
    }
}

/// Replaces each value by the sum of those up to it. Run on them reversed, it is its own adjoint.
#[inline(always)]
pub fn accumulate<'a, T: Real + 'a>(zero: T, values: impl Iterator<Item = &'a mut T>) {
    let mut sum = zero;
    for value in values {
        sum += *value;
        *value = sum;
    }
}

/// The columns outside of which some `rows` are zero.
fn used(rows: &[Row]) -> Range<usize> {
    let spans = rows.iter().map(|row| row.used.clone()).filter(|span| !span.is_empty());
    spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}

impl Layouts {
    fn new(matrix: MatRef<f64>) -> Self {
        let row = |i| {
            let filled = |&j: &usize| matrix[(i, j)] != 0.0;
            let end = (0..matrix.ncols()).rfind(filled).map_or(0, |last| last + 1);
            let used = (0..end).find(filled).unwrap_or(0)..end;
            Row { entries: used.clone().map(|j| matrix[(i, j)]).collect(), used }
        };
        let (lone, single, split) = Default::default();
        Self { rows: (0..matrix.nrows()).map(row).collect(), lone, single, split }
    }

    fn bands<const N: usize>(&self) -> Vec<Band<N>> {
        let band = |rows: &[Row]| {
            let used = used(rows);
            let mut columns = vec![Column([0.0; N]); used.len()];
            for (k, row) in rows.iter().enumerate() {
                for (j, &entry) in row.used.clone().zip(&row.entries) {
                    columns[j - used.start].0[k] = entry;
                }
            }
            Band { first: used.start, columns }
        };
        self.rows.chunks(N).map(band).collect()
    }

    #[inline(always)]
    fn multiply<T: Real>(&self, zero: T, x: &[T], out: &mut [T]) {
        if const { T::LANES == 1 } {
            multiply(self.lone.get_or_init(|| self.bands()), zero, x, out);
        } else if const { T::REGISTERS == 1 } {
            multiply(self.single.get_or_init(|| self.bands()), zero, x, out);
        } else {
            multiply(self.split.get_or_init(|| self.bands()), zero, x, out);
        }
    }
}

#[inline(always)]
fn multiply<T: Real, const N: usize>(bands: &[Band<N>], zero: T, x: &[T], out: &mut [T]) {
    for (band, out) in bands.iter().zip(out.chunks_mut(N)) {
        let mut sums = [zero; N];
        for (column, &x) in band.columns.iter().zip(&x[band.first..]) {
            for k in 0..N {
                sums[k] = x.fma(x.splat(column.0[k]), sums[k]);
            }
        }
        match out.first_chunk_mut() {
            Some(whole) => *whole = sums,
            None if T::LANES == 1 => out.copy_from_slice(&sums[..out.len()]),
            // For whole registers, the call that such a copy makes costs more than the band.
            None => {
                for k in 0..N {
                    if let Some(out) = out.get_mut(k) {
                        *out = sums[k];
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::RngExt;

    use super::*;
    use crate::numerics::dense::times;
    use crate::numerics::random::stream;

    #[test]
    fn banded_products_match_dense_ones() {
        let mut rng = stream(1, 0);
        for _ in 0..200 {
            let (m, n, band) =
                (rng.random_range(1..30), rng.random_range(1..30), rng.random_range(0..30));
            let matrix =
                Mat::from_fn(m, n, |i, j| if i.abs_diff(j) < band { rng.random() } else { 0.0 });
            let x: Vec<f64> = (0..m.max(n)).map(|_| rng.random()).collect();
            let (linear, mut down, mut across) =
                (Linear::new(matrix.as_ref()), vec![9.0; m], vec![9.0; n]);
            linear.apply(0.0, &x[..n], &mut down);
            linear.transposed(0.0, &x[..m], &mut across);
            let expected = [times(matrix.as_ref(), &x[..n]), times(matrix.transpose(), &x[..m])];
            assert!(
                [down, across]
                    .concat()
                    .iter()
                    .zip(expected.concat())
                    .all(|(a, b)| (a - b).abs() < 1e-13)
            );
        }
    }
}
