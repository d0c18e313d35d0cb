//! Straightens the valley that θ* carves in the posterior.
//!
//! The CMB fixes θ* to 2.5e-4, and θ* is far from linear in the early bins, so the valley bends by
//! many times its width. Moving H0, ω_b and ω_c by a function of dark energy's parameters alone
//! undoes the bend, and leaves volumes as they are.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use crate::error::Result;
use crate::kernel::Output;
use crate::numerics::dense::dot;
use crate::{DataSet, Description, Observable, Posterior, Term, Threads};

pub struct Shear {
    /// A posterior whose ln P is −θ*²/2.
    angle: Posterior,
    best: Vec<f64>,
    dark: Vec<bool>,
    /// θ* and its gradient at the best fit.
    tangent: Vec<f64>,
    /// The move that lowers θ* by 1 at the least cost in χ².
    pub direction: Vec<f64>,
}

impl Shear {
    /// The shear around `best`, if the data measure θ* and there is something to move.
    pub fn new(posterior: &Posterior, best: &[f64]) -> Result<Option<Self>> {
        let Description { model, parameters, fixed, data, .. } = &posterior.description;
        let mut observables = data.iter().flat_map(|set| &set.terms).flat_map(Term::observables);
        let dark: Vec<bool> =
            parameters.iter().map(|p| posterior.eos.names().contains(&p.name)).collect();
        let moved: Vec<usize> = (0..best.len())
            .filter(|&i| matches!(&*parameters[i].name, "H0" | "ombh2" | "omch2"))
            .collect();
        if !observables.any(|o| matches!(&*o.quantity, "thetastar" | "lA"))
            || moved.is_empty()
            || !dark.contains(&true)
        {
            return Ok(None);
        }
        let observables = vec![Observable::named("thetastar")];
        let terms =
            vec![Term::Gaussian { observables, mean: vec![0.0], covariance: vec![vec![1.0]] }];
        let flat = parameters.iter().map(|p| crate::Parameter { normal: None, ..p.clone() });
        let angle = Posterior::new(Description {
            model: model.clone(),
            parameters: flat.collect(),
            fixed: fixed.clone(),
            prior: None,
            data: vec![DataSet { name: "angle".into(), terms }],
        })?;
        let mut tangent = angle.gradient(best, &Threads::ONE)?.values;
        unsquare(&mut tangent);

        let (n, curvature) = (best.len(), posterior.curvature(best)?);
        let block =
            Mat::from_fn(moved.len(), moved.len(), |i, j| curvature[moved[i] * n + moved[j]]);
        let slopes = Col::from_fn(moved.len(), |i| tangent[1 + moved[i]]);
        Ok(block.llt(Side::Lower).ok().map(|factor| {
            let step = factor.solve(&slopes);
            let (mut direction, size) = (vec![0.0; n], slopes.transpose() * &step);
            moved.iter().zip(step.iter()).for_each(|(&i, step)| direction[i] = -step / size);
            Self { angle, best: best.to_vec(), dark, tangent, direction }
        }))
    }

    /// Fills `bend` with how far dark energy's parameters in `point` take θ* from its tangent, and
    /// then with the gradient of that. `probe` is room for a point.
    pub fn bend(&self, point: &[f64], probe: &mut [f64], bend: &mut [f64]) {
        for i in 0..point.len() {
            probe[i] = if self.dark[i] { point[i] } else { self.best[i] };
        }
        self.angle.kernel.run(Output::Gradient, &mut std::iter::once((&*probe, &mut *bend)));
        unsquare(bend);
        probe.iter_mut().zip(&self.best).for_each(|(value, best)| *value -= best);
        bend[0] -= self.tangent[0] + dot(&self.tangent[1..], probe);
        for i in 0..point.len() {
            bend[1 + i] = if self.dark[i] { bend[1 + i] - self.tangent[1 + i] } else { 0.0 };
        }
    }
}

/// From −θ*²/2 and its gradient to θ* and its gradient.
fn unsquare(values: &mut [f64]) {
    let angle = (-2.0 * values[0]).sqrt();
    values.iter_mut().for_each(|value| *value /= -angle);
    values[0] = angle;
}
