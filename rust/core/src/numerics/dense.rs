//! Between lists of numbers and faer's matrices.

use faer::{ColRef, Mat, MatRef, Side};

use crate::error::{Error, Result, ensure};

/// The matrix with these `rows`, which must be finite and of the given shape.
pub fn from_rows(what: &str, rows: &[Vec<f64>], shape: (usize, usize)) -> Result<Mat<f64>> {
    let (m, n) = shape;
    ensure!(rows.len() == m && rows.iter().all(|r| r.len() == n), "the {what} must be {m} × {n}");
    ensure!(rows.iter().flatten().all(|v| v.is_finite()), "the {what} must be finite");
    Ok(Mat::from_fn(m, n, |i, j| rows[i][j]))
}

/// The matrix whose columns `fill` makes, from zeros, for each of the points `at`.
pub fn by_columns(rows: usize, at: &[f64], fill: impl Fn(f64, &mut [f64])) -> Mat<f64> {
    let mut matrix = Mat::zeros(rows, at.len());
    for (j, &point) in at.iter().enumerate() {
        fill(point, matrix.col_as_slice_mut(j));
    }
    matrix
}

pub fn times(matrix: MatRef<f64>, vector: &[f64]) -> Vec<f64> {
    (matrix * ColRef::from_slice(vector)).iter().copied().collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The lower triangular L with L Lᵀ = `covariance`, which must be `n` × `n`.
pub fn cholesky(covariance: &[Vec<f64>], n: usize) -> Result<Mat<f64>> {
    let c = from_rows("covariance", covariance, (n, n))?;
    let mirrored = |i, j| (c[(i, j)] - c[(j, i)]).powi(2) <= 1e-10 * (c[(i, i)] * c[(j, j)]).abs();
    ensure!((0..n).all(|i| (0..i).all(|j| mirrored(i, j))), "the covariance is not symmetric");
    let factor = c.llt(Side::Lower);
    Ok(factor
        .map_err(|_| Error::Invalid("the covariance is not positive definite".into()))?
        .L()
        .to_owned())
}
