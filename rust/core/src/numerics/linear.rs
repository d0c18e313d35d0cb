//! A fixed matrix laid out for the kernel, which multiplies by it and by its transpose.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::{Mat, MatRef};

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
    matrix: Mat<f64>,
    /// For a lone walker, for walkers that fill one register, and for those that fill several.
    lone: OnceLock<Vec<Band<16>>>,
    single: OnceLock<Vec<Band<8>>>,
    split: OnceLock<Vec<Band<4>>>,
}

/// `N` rows, from their first to their last column that is not all zero.
struct Band<const N: usize> {
    first: usize,
    columns: Vec<Column<N>>,
}

#[repr(align(32))]
struct Column<const N: usize>([f64; N]);

impl Linear {
    pub fn new(matrix: MatRef<f64>) -> Self {
        let bands = (0..matrix.nrows()).step_by(8);
        let cost = bands.map(|top| 8 * used(matrix, top..top + 8).len()).sum();
        let (forward, backward) = (Layouts::new(matrix), Layouts::new(matrix.transpose()));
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
fn used(matrix: MatRef<f64>, rows: Range<usize>) -> Range<usize> {
    let rows = rows.start..rows.end.min(matrix.nrows());
    let filled = |&j: &usize| rows.clone().any(|i| matrix[(i, j)] != 0.0);
    let end = (0..matrix.ncols()).rfind(filled).map_or(0, |last| last + 1);
    (0..end).find(filled).unwrap_or(0)..end
}

impl Layouts {
    fn new(matrix: MatRef<f64>) -> Self {
        let (lone, single, split) = Default::default();
        Self { matrix: matrix.to_owned(), lone, single, split }
    }

    fn bands<const N: usize>(&self) -> Vec<Band<N>> {
        let matrix = self.matrix.as_ref();
        let entry = |i, j| if i < matrix.nrows() { matrix[(i, j)] } else { 0.0 };
        let band = |top: usize| {
            let used = used(matrix, top..top + N);
            let column = |j| Column(std::array::from_fn(|k| entry(top + k, j)));
            Band { first: used.start, columns: used.map(column).collect() }
        };
        (0..matrix.nrows()).step_by(N).map(band).collect()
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
