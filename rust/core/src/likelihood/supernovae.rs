//! Supernovae see only ln(D_M/z), a smooth function that a few nodes can carry.

use faer::Mat;

use super::quadratic::Quadratic;
use crate::cosmology::Quadrature;
use crate::error::{Result, ensure};
use crate::numerics::quadrature::lagrange;
use crate::spec::Form;

/// The nodes that each interpolated value rests on.
pub const STENCIL: usize = 6;
/// The weighted rms error in ln D_M that thinning the nodes may bring, in extreme histories.
const TOLERANCE: f64 = 5e-6;

fn coordinate(z: f64) -> f64 {
    z.ln_1p().sqrt()
}

/// `count` redshifts from `z_min` to `z_max`, uniform in √ln(1 + z).
pub fn supernova_nodes(z_min: f64, z_max: f64, count: usize) -> Vec<f64> {
    let (low, high) = (coordinate(z_min), coordinate(z_max));
    let node = |k: usize| match k {
        0 => z_min,
        _ if k == count - 1 => z_max,
        _ => (low + (high - low) * k as f64 / (count - 1) as f64).powi(2).exp_m1(),
    };
    (0..count).map(node).collect()
}

/// For each `z`, the first of the nearest `nodes` and their Lagrange weights in √ln(1 + z).
pub fn interpolation(nodes: &[f64], z: &[f64]) -> Result<Vec<(usize, [f64; STENCIL])>> {
    ensure!(nodes.len() >= STENCIL, "interpolation takes at least {STENCIL} nodes");
    let nodes: Vec<f64> = nodes.iter().map(|&z| coordinate(z)).collect();
    let stencil = |&z: &f64| {
        let after = nodes.partition_point(|&node| node <= coordinate(z));
        let first = after.saturating_sub(STENCIL / 2).min(nodes.len() - STENCIL);
        let mut weights = lagrange(&nodes[first..first + STENCIL], coordinate(z));
        (first, std::array::from_fn(|_| weights.next().unwrap_or_default()))
    };
    Ok(z.iter().map(stencil).collect())
}

/// The survey's χ² on the fewest nodes that the model needs.
pub fn thin(z: &[f64], form: &Form, quadrature: &Quadrature) -> Result<(Vec<f64>, Quadratic)> {
    ensure!(
        z.first().is_some_and(|&z| z > 0.0) && z.is_sorted_by(|a, b| a < b),
        "the supernova nodes must be positive and increasing"
    );
    let root = form.matrix(z.len())?;
    let extremes = |z: &[f64]| -> Result<Mat<f64>> {
        let d = quadrature.extreme_distances(z)?;
        Ok(Mat::from_fn(d.nrows(), d.ncols(), |k, history| (d[(k, history)] / z[k]).ln()))
    };
    let exact = &root * extremes(z)?;
    let counts = [16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160];
    for count in counts.into_iter().take_while(|&count| count < z.len() && !quadrature.is_refined())
    {
        let nodes = supernova_nodes(z[0], z[z.len() - 1], count);
        let mut spread = Mat::<f64>::zeros(z.len(), count);
        for (i, (first, weights)) in interpolation(&nodes, z)?.into_iter().enumerate() {
            (first..).zip(weights).for_each(|(k, weight)| spread[(i, k)] = weight);
        }
        let thinned = &root * spread;
        let error = &thinned * extremes(&nodes)? - &exact;
        if error.col_iter().all(|error| error.norm_l2() <= TOLERANCE * root.norm_l2()) {
            return Ok((nodes, Quadratic::triangulated(&thinned, &form.target, form.constant)?));
        }
    }
    Ok((z.to_vec(), Quadratic::triangulated(&root, &form.target, form.constant)?))
}
