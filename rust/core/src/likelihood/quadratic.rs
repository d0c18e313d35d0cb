//! χ² = |R f − y|² + constant: the shape of nearly every likelihood.

use faer::Mat;

use crate::error::{Result, ensure};
use crate::numerics::dense::{dot, from_rows, times};
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;
use crate::spec::Form;

#[derive(Clone)]
pub struct Quadratic {
    root: Linear,
    /// Where R was triangulated: the orthonormal Q for which Q R is the matrix first given.
    rotation: Option<Mat<f64>>,
    target: Vec<f64>,
    /// The constant as given, and with what the rotation leaves out of the data.
    given: f64,
    constant: f64,
}

impl Form {
    /// The root, checked against the target and the length of f.
    pub(crate) fn matrix(&self, columns: usize) -> Result<Mat<f64>> {
        from_rows("root", &self.root, (self.target.len(), columns))
    }
}

impl Quadratic {
    pub fn new(root: &Mat<f64>, target: &[f64], constant: f64) -> Result<Self> {
        Self::build(root, None, target, constant)
    }

    /// The same χ² from a triangular R, which takes the fewest operations.
    pub fn triangulated(root: &Mat<f64>, target: &[f64], constant: f64) -> Result<Self> {
        let qr = root.qr();
        Self::build(&qr.thin_R().to_owned(), Some(qr.compute_thin_Q()), target, constant)
    }

    fn build(
        root: &Mat<f64>,
        rotation: Option<Mat<f64>>,
        data: &[f64],
        given: f64,
    ) -> Result<Self> {
        ensure!(!data.is_empty(), "there are no measurements");
        ensure!((dot(data, data) + given).is_finite(), "the measurements must be finite");
        let root = Linear::new(root.as_ref());
        let mut this = Self { root, rotation, target: vec![], given, constant: given };
        this.observe(data);
        Ok(this)
    }

    /// Replaces y.
    pub fn observe(&mut self, data: &[f64]) {
        self.target =
            self.rotation.as_ref().map_or_else(|| data.to_vec(), |q| times(q.transpose(), data));
        self.constant = self.given + (dot(data, data) - dot(&self.target, &self.target));
    }

    /// The y that `f` fits exactly.
    pub fn expected(&self, f: &[f64]) -> Vec<f64> {
        let mut target = vec![0.0; self.target.len()];
        self.root.apply(0.0, f, &mut target);
        self.rotation.as_ref().map(|q| times(q.as_ref(), &target)).unwrap_or(target)
    }

    fn rows(&self) -> usize {
        self.target.len()
    }

    pub fn cost(&self) -> usize {
        self.root.cost()
    }

    /// χ², leaving 2 (R f − y) in `residual`.
    #[inline(always)]
    pub fn chi2<T: Real>(&self, f: &[T], residual: &mut [T]) -> T {
        let (zero, residual) = (f[0].splat(0.0), &mut residual[..self.rows()]);
        self.root.apply(zero, f, residual);
        let mut chi2 = zero.splat(self.constant);
        for (residual, &y) in residual.iter_mut().zip(&self.target) {
            let miss = *residual - y;
            chi2 += miss * miss;
            *residual = miss + miss;
        }
        chi2
    }

    /// ∂χ²/∂f, from what [`Quadratic::chi2`] left.
    #[inline(always)]
    pub fn slopes<T: Real>(&self, residual: &[T], by_f: &mut [T]) {
        self.root.transposed(residual[0].splat(0.0), residual, by_f);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numerics::random::stream;

    #[test]
    fn triangulating_leaves_chi2_as_it_is() -> Result<()> {
        let mut rng = stream(1, 0);
        for _ in 0..100 {
            let (m, n) = (rng.random_range(1..20), rng.random_range(1..20));
            let root = Mat::from_fn(m, n, |_, _| rng.random());
            let numbers: Vec<f64> = (0..m + n).map(|_| rng.random()).collect();
            let (target, f) = numbers.split_at(m);
            let misses = times(root.as_ref(), f).into_iter().zip(target);
            let expected: f64 = misses.map(|(model, y)| (model - y).powi(2)).sum();
            let chi2 = Quadratic::triangulated(&root, target, 2.0)?.chi2(f, &mut vec![0.0; m]);
            assert!((chi2 - expected - 2.0).abs() < 1e-11);
        }
        Ok(())
    }
}
