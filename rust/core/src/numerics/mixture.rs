//! A mixture of Gaussians that learns from weighted draws (Cappé et al. 2008, arXiv:0710.4242).
//!
//! Points are the columns of a matrix.

use faer::{Col, Mat, MatRef, Side};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::dense::dot;
use super::threads::Threads;

/// A component that holds less of the target than this is dropped.
const LEAST_MASS: f64 = 1e-7;
/// The points that a thread takes at a time, which stay in its cache.
const BLOCK: usize = 256;

#[derive(Clone)]
pub struct Gaussian {
    pub mean: Col<f64>,
    pub covariance: Mat<f64>,
    /// L with L Lᵀ a little wider than the covariance, its inverse, and ln det L.
    root: Mat<f64>,
    whitening: Mat<f64>,
    pub ln_volume: f64,
}

impl Gaussian {
    /// None unless the covariance is positive definite.
    pub fn new(mean: Col<f64>, covariance: Mat<f64>) -> Option<Self> {
        let n = mean.nrows();
        // A proposal must be no narrower than its target. This margin costs a sixth of the draws.
        let root = covariance.llt(Side::Lower).ok()?.L() * (1.0 + 0.3 / (n as f64).sqrt());
        let mut whitening = Mat::identity(n, n);
        root.solve_lower_triangular_in_place(&mut whitening);
        let ln_volume = (0..n).map(|i| root[(i, i)].ln()).sum();
        Some(Self { mean, covariance, root, whitening, ln_volume })
    }

    /// The squared distance of each point from the mean, in units of σ.
    pub fn distances(&self, points: MatRef<f64>) -> Vec<f64> {
        let (white, centre) = (&self.whitening * points, &self.whitening * &self.mean);
        let squares = |j| -> f64 {
            white.col_as_slice(j).iter().zip(centre.iter()).map(|(u, c)| (u - c) * (u - c)).sum()
        };
        (0..points.ncols()).map(squares).collect()
    }

    /// The weighted points' mean and covariance, drawn towards its own where they are too few.
    fn refitted(&self, points: MatRef<f64>, weights: &[f64]) -> Option<Self> {
        let (n, total) = (points.nrows(), weights.iter().sum::<f64>());
        let effective = 1.0 / weights.iter().map(|w| (w / total).powi(2)).sum::<f64>();
        // A covariance has n²/2 entries to learn.
        let trust = effective / (effective + (3 * n).max(n * n / 2) as f64);
        let used: Vec<usize> = (0..weights.len()).filter(|&j| weights[j] > 1e-6 * total).collect();
        let roots = Col::from_fn(used.len(), |j| (weights[used[j]] / total).sqrt());
        let offsets =
            Mat::from_fn(n, used.len(), |i, j| (points[(i, used[j])] - self.mean[i]) * roots[j]);
        let shift = &offsets * &roots * trust;
        let moments = &offsets * offsets.transpose() * trust + &self.covariance * (1.0 - trust);
        Self::new(&self.mean + &shift, moments - &shift * shift.transpose())
    }
}

#[derive(Clone)]
pub struct Mixture {
    components: Vec<Gaussian>,
    /// Each component's share of the target.
    masses: Vec<f64>,
    /// The share of the draws that is spread evenly, so that light components are well tried.
    pub even: f64,
}

/// For each point: the logarithm of the largest component's density, and each one's over that.
pub struct Densities {
    values: Vec<f64>,
    width: usize,
}

impl Densities {
    fn each(&self) -> impl Iterator<Item = (f64, &[f64])> {
        self.values.chunks(self.width).map(|point| (point[0], &point[1..]))
    }
}

impl Mixture {
    /// `masses` need not add up to 1.
    pub fn new(components: Vec<Gaussian>, masses: &[f64], even: f64) -> Self {
        let total: f64 = masses.iter().sum();
        Self { components, masses: masses.iter().map(|mass| mass / total).collect(), even }
    }

    fn chances(&self) -> Vec<f64> {
        let even = self.even / self.masses.len() as f64;
        self.masses.iter().map(|mass| (1.0 - self.even) * mass + even).collect()
    }

    /// `count` independent draws.
    pub fn draw(&self, count: usize, rng: &mut impl Rng) -> Mat<f64> {
        let (chances, n) = (self.chances(), self.components[0].mean.nrows());
        let mut columns = vec![vec![]; chances.len()];
        for j in 0..count {
            let mut left: f64 = rng.random();
            let chosen = chances.iter().position(|chance| {
                left -= chance;
                left < 0.0
            });
            columns[chosen.unwrap_or(0)].push(j);
        }
        let mut points = Mat::zeros(n, count);
        for (component, columns) in self.components.iter().zip(columns) {
            let white = Mat::from_fn(n, columns.len(), |_, _| rng.sample::<f64, _>(StandardNormal));
            let offsets = &component.root * white;
            for (k, j) in columns.into_iter().enumerate() {
                for i in 0..n {
                    points[(i, j)] = component.mean[i] + offsets[(i, k)];
                }
            }
        }
        points
    }

    pub fn densities(&self, points: MatRef<f64>, threads: &Threads) -> Densities {
        let width = 1 + self.components.len();
        let constant = -0.5 * points.nrows() as f64 * std::f64::consts::TAU.ln();
        let mut values = vec![0.0; width * points.ncols()];
        let blocks = values.chunks_mut(width * BLOCK).enumerate();
        threads.share(points.ncols() / (4 * BLOCK), blocks, |blocks| {
            for (number, block) in blocks {
                let points = points.subcols(number * BLOCK, block.len() / width);
                for (k, component) in self.components.iter().enumerate() {
                    for (point, distance) in
                        block.chunks_mut(width).zip(component.distances(points))
                    {
                        point[1 + k] = -0.5 * distance - component.ln_volume;
                    }
                }
                for point in block.chunks_mut(width) {
                    let peak = point[1..].iter().copied().fold(f64::MIN, f64::max);
                    point[0] = peak + constant;
                    for density in &mut point[1..] {
                        *density =
                            if *density > peak - 25.0 { (*density - peak).exp() } else { 0.0 };
                    }
                }
            }
        });
        Densities { values, width }
    }

    /// The logarithm of the density of the draws.
    pub fn ln_density(&self, densities: &Densities) -> Vec<f64> {
        let chances = self.chances();
        densities.each().map(|(peak, own)| dot(own, &chances).ln() + peak).collect()
    }

    /// One step of expectation–maximisation, towards the target that the weighted points sample.
    pub fn learn(&mut self, points: MatRef<f64>, densities: &Densities, weights: &[f64]) {
        let total: f64 = weights.iter().sum();
        let scaled =
            |((_, own), weight): ((f64, &[f64]), &f64)| weight / total / dot(own, &self.masses);
        let scales: Vec<f64> = densities.each().zip(weights).map(scaled).collect();
        let (mut components, mut masses) = (vec![], vec![]);
        for (k, component) in self.components.iter().enumerate() {
            let shares = densities.each().zip(&scales);
            let own: Vec<f64> =
                shares.map(|((_, own), scale)| scale * self.masses[k] * own[k]).collect();
            let mass: f64 = own.iter().sum();
            if mass > LEAST_MASS {
                components.push(component.refitted(points, &own).unwrap_or(component.clone()));
                masses.push(mass);
            }
        }
        if !masses.is_empty() {
            *self = Self::new(components, &masses, self.even);
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::{col, mat};
    use rand::{SeedableRng, rngs::ChaCha8Rng};

    use super::*;

    #[test]
    fn it_learns_the_masses_and_places_of_two_modes() {
        let gaussian = |mean: f64, variance: f64| Gaussian::new(col![mean], mat![[variance]]);
        let components = [gaussian(-1.0, 4.0), gaussian(9.0, 1.0)].into_iter().flatten().collect();
        let mut mixture = Mixture::new(components, &[1.0, 1.0], 0.5);
        let target =
            |x: f64| 0.99 * (-0.5 * x * x).exp() + 0.02 * (-2.0 * (x - 10.0).powi(2)).exp();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5 {
            let points = mixture.draw(20_000, &mut rng);
            let densities = mixture.densities(points.as_ref(), &Threads::ONE);
            let ln_q = mixture.ln_density(&densities);
            let weights: Vec<f64> =
                ln_q.iter().enumerate().map(|(j, q)| target(points[(0, j)]) / q.exp()).collect();
            mixture.learn(points.as_ref(), &densities, &weights);
        }
        let light = &mixture.components[1];
        assert!((mixture.masses[1] - 0.01).abs() < 5e-4);
        assert!((light.mean[0] - 10.0).abs() < 0.03);
        assert!((light.covariance[(0, 0)] - 0.25).abs() < 0.02);
    }
}
