//! Friedmann's equation at each node, and dark energy's share of it.

use std::ops::Range;

use faer::Mat;

use super::densities::{inverse_hubble, radiation};
use super::grid::Grid;
use super::neutrinos::Neutrinos;
use super::stage::{Cosmology, Stage};
use super::today::Today;
use crate::numerics::linear::Linear;
use crate::numerics::real::Real;

/// The width in √a of the Gaussian windows of the `share` observable.
pub const WINDOW: f64 = 0.12;

/// Photons and all neutrinos at each node.
#[derive(Clone)]
enum Radiation {
    Default(Vec<f64>),
    Slots(Range<usize>),
}

#[derive(Clone)]
pub struct Expansion {
    cold: usize,
    curvature: usize,
    pub dark: Range<usize>,
    radiation: Radiation,
    /// 1 + z at each node.
    stretch: Vec<f64>,
    /// 100 km/s/Mpc over H, which is NaN where H² < 0.
    pub inverse: Range<usize>,
}

impl Expansion {
    pub fn new(
        cosmology: &mut Cosmology,
        today: &Today,
        neutrinos: Option<&Neutrinos>,
        dark: Range<usize>,
        x: &[f64],
    ) -> Self {
        let radiation = match neutrinos {
            Some(stage) => Radiation::Slots(stage.radiation.clone()),
            None => Radiation::Default(x.iter().map(|x| radiation((-x).exp())).collect()),
        };
        let (stretch, inverse) = (x.iter().map(|x| x.exp()).collect(), cosmology.reserve(x.len()));
        Self { cold: today.cold, curvature: today.curvature, dark, radiation, stretch, inverse }
    }
}

impl Stage for Expansion {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let (inputs, outputs) = values.split_at_mut(self.inverse.start);
        let (cold, curvature) = (inputs[self.cold], inputs[self.curvature]);
        let n = self.stretch.len();
        let (inverse, dark) = (&mut outputs[..n], &inputs[self.dark.start..][..n]);
        match &self.radiation {
            Radiation::Default(radiation) => {
                let radiation = &radiation[..n];
                for j in 0..n {
                    inverse[j] =
                        inverse_hubble(cold, curvature, dark[j] + radiation[j], self.stretch[j]);
                }
            }
            Radiation::Slots(slots) => {
                let radiation = &inputs[slots.start..][..n];
                for j in 0..n {
                    inverse[j] =
                        inverse_hubble(cold, curvature, dark[j] + radiation[j], self.stretch[j]);
                }
            }
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], _: &mut [T]) {
        let (by_inputs, by_outputs) = slopes.split_at_mut(self.inverse.start);
        let n = self.stretch.len();
        let (inverse, by_h2) = (&values[self.inverse.start..][..n], &mut by_outputs[..n]);
        let by_dark = &mut by_inputs[self.dark.start..][..n];
        for j in 0..n {
            by_h2[j] = by_h2[j] * (inverse[j] * inverse[j]) * (inverse[j] * -0.5);
            by_dark[j] += by_h2[j];
        }
        if let Radiation::Slots(slots) = &self.radiation {
            for (by_radiation, &slope) in by_inputs[slots.clone()].iter_mut().zip(&*by_h2) {
                *by_radiation += slope;
            }
        }
        let (mut by_cold, mut by_curvature) = (values[0].splat(0.0), values[0].splat(0.0));
        for (&slope, &stretch) in by_h2.iter().zip(&self.stretch) {
            let diluted = slope * (stretch * stretch);
            by_cold += diluted * stretch;
            by_curvature += diluted;
        }
        by_inputs[self.cold] += by_cold;
        by_inputs[self.curvature] += by_curvature;
    }

    fn cost(&self) -> usize {
        20 * self.stretch.len()
    }
}

/// Dark energy's share of the density, integrated over ln a in Gaussian windows.
#[derive(Clone)]
pub struct Shares {
    dark: usize,
    inverse: usize,
    nodes: usize,
    windows: Linear,
    pub shares: Range<usize>,
}

impl Shares {
    /// `centres` holds the windows' ln(1 + z).
    pub fn new(
        cosmology: &mut Cosmology,
        expansion: &Expansion,
        grid: &Grid,
        centres: &[f64],
    ) -> Self {
        let windows = Mat::from_fn(centres.len(), grid.x.len(), |i, j| {
            let distance = ((-grid.x[j] / 2.0).exp() - (-centres[i] / 2.0).exp()) / WINDOW;
            grid.weights[j] * (-0.5 * distance * distance).exp()
        });
        Self {
            dark: expansion.dark.start,
            inverse: expansion.inverse.start,
            nodes: grid.x.len(),
            windows: Linear::new(windows.as_ref()),
            shares: cosmology.reserve(centres.len()),
        }
    }
}

impl Stage for Shares {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], scratch: &mut [T]) {
        let n = self.nodes;
        let (dark, inverse, share) =
            (&values[self.dark..][..n], &values[self.inverse..][..n], &mut scratch[..n]);
        for j in 0..n {
            share[j] = dark[j] * inverse[j] * inverse[j];
        }
        self.windows.apply(values[0].splat(0.0), share, &mut values[self.shares.clone()]);
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], scratch: &mut [T]) {
        let by_share = &mut scratch[..self.nodes];
        self.windows.transposed(values[0].splat(0.0), &slopes[self.shares.clone()], by_share);
        for (j, &slope) in by_share.iter().enumerate() {
            let (dark, inverse) = (values[self.dark + j], values[self.inverse + j]);
            slopes[self.dark + j] += slope * inverse * inverse;
            slopes[self.inverse + j] += slope * inverse * dark * 2.0;
        }
    }

    fn cost(&self) -> usize {
        self.windows.cost() + 3 * self.nodes
    }
}
