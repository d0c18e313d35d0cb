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

/// The slots in which ω_DE at each node arrives.
pub enum Density {
    Itself(Range<usize>),
    /// Its exponential is taken here, where it overlaps with the slow roots and divisions.
    Logarithm(Range<usize>),
}

#[derive(Clone)]
pub struct Expansion {
    ln_dark: Option<usize>,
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
        dark: Density,
        x: &[f64],
    ) -> Self {
        let radiation = match neutrinos {
            Some(stage) => Radiation::Slots(stage.radiation.clone()),
            None => Radiation::Default(x.iter().map(|x| radiation((-x).exp())).collect()),
        };
        let (ln_dark, dark) = match dark {
            Density::Itself(slots) => (None, slots),
            Density::Logarithm(slots) => (Some(slots.start), cosmology.reserve(x.len())),
        };
        let (stretch, inverse) = (x.iter().map(|x| x.exp()).collect(), cosmology.reserve(x.len()));
        Self {
            ln_dark,
            cold: today.cold,
            curvature: today.curvature,
            dark,
            radiation,
            stretch,
            inverse,
        }
    }
}

impl Stage for Expansion {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        let (cold, curvature) = (values[self.cold], values[self.curvature]);
        let (inputs, outputs) = values.split_at_mut(self.inverse.start);
        let (inputs, dark) = inputs.split_at_mut(self.dark.start);
        let n = self.stretch.len();
        let (inverse, dark) = (&mut outputs[..n], &mut dark[..n]);
        // One loop for each case, so that none branches within it.
        macro_rules! friedmann {
            ($radiation:expr) => {{
                let (radiation, stretch) = (&$radiation[..n], &self.stretch);
                if let Some(first) = self.ln_dark {
                    let ln_dark = &inputs[first..][..n];
                    for j in 0..n {
                        dark[j] = ln_dark[j].exponential();
                        inverse[j] =
                            inverse_hubble(cold, curvature, dark[j] + radiation[j], stretch[j]);
                    }
                } else {
                    for j in 0..n {
                        inverse[j] =
                            inverse_hubble(cold, curvature, dark[j] + radiation[j], stretch[j]);
                    }
                }
            }};
        }
        match &self.radiation {
            Radiation::Default(radiation) => friedmann!(radiation),
            Radiation::Slots(slots) => friedmann!(inputs[slots.start..]),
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
        if let Some(first) = self.ln_dark {
            let (earlier, by_dark) = by_inputs.split_at_mut(self.dark.start);
            let (by_logarithm, by_dark) = (&mut earlier[first..][..n], &by_dark[..n]);
            let dark = &values[self.dark.start..][..n];
            for j in 0..n {
                by_logarithm[j] += by_dark[j] * dark[j];
            }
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
        40 * self.stretch.len()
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
