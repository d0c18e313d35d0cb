//! A quadratic model of ln P, and the steps to its maximum within the ranges and walls.

use faer::linalg::cholesky::llt::update::rank_r_update_clobber;
use faer::{Col, Mat, MatRef, Side, col};

use crate::numerics::dense::{dot, times};
use crate::posterior::Bounds;

/// −∂² ln P/∂θ_i ∂θ_j, with the factor that was last used.
#[derive(Clone)]
pub(crate) struct Curvature {
    entries: Vec<f64>,
    /// L, whose L Lᵀ is the curvature among the `free` parameters with this `damping`.
    root: Mat<f64>,
    free: Vec<usize>,
    damping: f64,
}

impl Curvature {
    pub fn new(entries: Vec<f64>) -> Self {
        Self { entries, root: Mat::new(), free: vec![], damping: f64::NAN }
    }

    /// None if the damped curvature is not positive.
    fn factorise(&mut self, bounds: &Bounds, free: &[usize], damping: f64) -> Option<()> {
        if self.free == free && self.damping == damping {
            return Some(());
        }
        let mut damped = Mat::zeros(free.len(), free.len());
        for (j, &column) in free.iter().enumerate() {
            let entries = &self.entries[column * bounds.ranges.len()..];
            let lower = &mut damped.col_as_slice_mut(j)[j..];
            for (entry, &row) in lower.iter_mut().zip(&free[j..]) {
                *entry = entries[row];
            }
            let (low, high) = bounds.ranges[column];
            lower[0] += damping * (lower[0].abs() + (high - low).powi(-2));
        }
        self.root = damped.llt(Side::Lower).ok()?.L().to_owned();
        (self.free, self.damping) = (free.to_vec(), damping);
        Some(())
    }

    /// The shift that answers a `gradient`, of the parameters that the last step left free.
    pub fn along(&self, gradient: &[f64]) -> Vec<f64> {
        let mut solved = Col::from_fn(self.free.len(), |k| gradient[self.free[k]]);
        self.root.solve_lower_triangular_in_place(&mut solved);
        self.root.transpose().solve_upper_triangular_in_place(&mut solved);
        let mut shift = vec![0.0; gradient.len()];
        for (&i, &value) in self.free.iter().zip(solved.iter()) {
            shift[i] = value;
        }
        shift
    }

    /// Newton's step from `point`. Parameters that would pass a bound stop on it, and the rest are
    /// solved for again. None if the damped curvature is not positive.
    pub fn step(
        &mut self,
        bounds: &Bounds,
        point: &[f64],
        gradient: &[f64],
        free: &[usize],
        damping: f64,
    ) -> Option<Vec<f64>> {
        let (mut free, mut stopped) = (free.to_vec(), vec![0.0; point.len()]);
        loop {
            self.factorise(bounds, &free, damping)?;
            let (mut shift, mut pull) = (stopped.clone(), gradient.to_vec());
            for (row, &stop) in self.entries.chunks(point.len()).zip(&stopped) {
                if stop != 0.0 {
                    add(&mut pull, -stop, row);
                }
            }
            add(&mut shift, 1.0, &self.along(&pull));
            for wall in &bounds.walls {
                let over = dot(&wall.normal, point) + dot(&wall.normal, &shift) - wall.limit;
                if over > 0.0 {
                    let away = self.along(&wall.normal);
                    add(&mut shift, -over / dot(&wall.normal, &away).max(1e-300), &away);
                }
            }
            free.retain(|&i| {
                let ((low, high), aim) = (bounds.ranges[i], point[i] + shift[i]);
                if aim < low || aim > high {
                    stopped[i] = aim.clamp(low, high) - point[i];
                }
                (low..=high).contains(&aim)
            });
            if free.len() == self.free.len() {
                return Some(shift);
            }
        }
    }

    /// Broyden, Fletcher, Goldfarb and Shanno's update, from the `fall` in the gradient over a `shift`.
    pub fn learn(&mut self, shift: &[f64], fall: &[f64]) {
        let n = shift.len();
        let expected = times(MatRef::from_column_major_slice(&self.entries, n, n), shift);
        let (found, foreseen) = (dot(fall, shift), dot(&expected, shift));
        if !(found > 0.0 && foreseen > 0.0) {
            return;
        }
        for (i, row) in self.entries.chunks_mut(n).enumerate() {
            add(row, fall[i] / found, fall);
            add(row, -expected[i] / foreseen, &expected);
        }
        let mut both = Mat::from_fn(self.free.len(), 2, |k, j| [fall, &expected][j][self.free[k]]);
        let mut weights = col![1.0 / found, -1.0 / foreseen];
        if rank_r_update_clobber(self.root.as_mut(), both.as_mut(), weights.as_diagonal_mut())
            .is_err()
        {
            self.damping = f64::NAN;
        }
    }
}

fn add(total: &mut [f64], scale: f64, part: &[f64]) {
    for (total, part) in total.iter_mut().zip(part) {
        *total += scale * part;
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numerics::random::stream;

    #[test]
    fn a_learnt_factor_is_the_factor_of_what_was_learnt() {
        let (n, mut rng) = (9, stream(1, 0));
        let bounds = Bounds { ranges: vec![(-1e9, 1e9); n], walls: vec![] };
        let (all, origin): (Vec<usize>, _) = ((0..n).collect(), vec![0.0; n]);
        let mut curvature =
            Curvature::new((0..n * n).map(|k| f64::from(k % (n + 1) == 0)).collect());
        curvature.factorise(&bounds, &all, 0.0);
        for _ in 0..20 {
            let shift: Vec<f64> = (0..n).map(|_| rng.random()).collect();
            let fall: Vec<f64> = shift.iter().map(|s| s * rng.random_range(0.5..3.0)).collect();
            curvature.learn(&shift, &fall);
            for mut each in [curvature.clone(), Curvature::new(curvature.entries.clone())] {
                let step = each.step(&bounds, &origin, &fall, &all, 0.0).unwrap();
                assert!(step.iter().zip(&shift).all(|(a, b)| (a - b).abs() < 1e-9));
            }
        }
    }
}
