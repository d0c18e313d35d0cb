//! The quadrature for distances, in x = ln(1 + z).
//!
//! Gauss–Legendre panels start at the model's edges. Each takes the fewest nodes that integrate a
//! set of extreme expansion histories to [`TOLERANCE`], and is halved when none suffice.

use faer::Mat;

use super::densities::{C, inverse_hubble, radiation};
use crate::dark::Eos;
use crate::error::{Result, ensure};
use crate::numerics::dense::times;
use crate::numerics::quadrature::{gauss, integral_weights, sorted};

const TOLERANCE: f64 = 2e-6;
const MAX_ORDER: usize = 16;
const REFERENCE_ORDER: usize = 28;
/// Where in a panel the running integral is tested.
const FRACTIONS: [f64; 7] = [0.002, 0.1, 0.27, 0.45, 0.6, 0.78, 0.93];

#[derive(Clone)]
struct Panel {
    low: f64,
    high: f64,
    nodes: std::ops::Range<usize>,
}

#[derive(Clone, Default)]
pub struct Grid {
    panels: Vec<Panel>,
    /// The nodes.
    pub x: Vec<f64>,
    /// Their weights in ∫ dx.
    pub weights: Vec<f64>,
}

/// Expansion histories at the corners of the parameters' ranges.
pub struct Probes<'a> {
    eos: &'a Eos,
    values: Vec<f64>,
    patterns: usize,
}

impl<'a> Probes<'a> {
    const MATTER: [f64; 2] = [0.3, 0.02];

    pub fn new(eos: &'a Eos, ranges: &[(f64, f64)]) -> Self {
        let corners = eos.extremes(ranges);
        Self { eos, patterns: corners.len(), values: corners.concat() }
    }

    /// 100/H for each history (rows) at each `x` (columns).
    pub fn inverse_hubble(&self, x: &[f64]) -> Result<Mat<f64>> {
        let rho = self.eos.rho_at(x, &self.values, self.patterns)?;
        let radiation: Vec<f64> = x.iter().map(|x| radiation((-x).exp())).collect();
        Ok(Mat::from_fn(2 * self.patterns, x.len(), |row, j| {
            let (matter, h2) = (Self::MATTER[row % 2], 0.49);
            let dark = (1.0 - matter) * h2 * rho[row / 2 * x.len() + j];
            inverse_hubble(matter * h2, 0.0, dark + radiation[j], x[j].exp())
        }))
    }

    /// Each history's ∫ e^x/H dx from `low` to each of `stops`, by the rule of `order` nodes.
    fn integrals(&self, order: usize, low: f64, high: f64, stops: &[f64]) -> Result<Vec<Vec<f64>>> {
        let x: Vec<f64> = gauss(order, low, high).map(|(x, _)| x).collect();
        let integrand = self.inverse_hubble(&x)?;
        let up_to = |&stop: &f64| {
            let weights = integral_weights(&x, low, stop).into_iter().zip(&x);
            times(integrand.as_ref(), &weights.map(|(w, &x)| in_mpc(w, x)).collect::<Vec<_>>())
        };
        Ok(stops.iter().map(up_to).collect())
    }
}

/// From a node's weight in ∫ dx to that of its 100/H in the comoving distance.
fn in_mpc(weight: f64, x: f64) -> f64 {
    weight * x.exp() * C / 100.0
}

impl Grid {
    /// A grid that gives distances anywhere up to x = `dense`, and at x = `end`. It also
    /// integrates Gaussians of width `window` in √a.
    pub fn new(probes: &Probes, dense: f64, end: f64, window: f64) -> Result<Self> {
        let end = end.max(dense);
        let breaks = probes.eos.breaks().into_iter().filter(|&x| x < end);
        let breaks = sorted(breaks.chain([0.0, dense, end]));
        let mut pending: Vec<_> = breaks.windows(2).rev().map(|b| (b[0], b[1])).collect();
        let mut reached = vec![0.0; 2 * probes.patterns];
        let mut grid = Self::default();
        'panels: while let Some((low, high)) = pending.pop() {
            let inner = FRACTIONS.iter().filter(|_| low < dense).map(|f| low + f * (high - low));
            let stops: Vec<f64> = std::iter::once(high).chain(inner).collect();
            let exact = probes.integrals(REFERENCE_ORDER, low, high, &stops)?;
            // A whole panel's error carries into every later distance, so it gets only its share.
            let carried =
                |stop: usize| if stop == 0 { (high - low) / high.max(end / 4.0) } else { 1.0 };
            let widths = (high - low) * (-low / 2.0).exp() / 2.0 / window;
            for order in 2 + (3.0 * widths.sqrt() + widths) as usize..=MAX_ORDER {
                let found = probes.integrals(order, low, high, &stops)?;
                let accurate = (0..stops.len()).all(|s| {
                    let allowed =
                        |p: usize| TOLERANCE * (carried(s) * reached[p] + exact[s][p]) / 2.0;
                    (0..reached.len()).all(|p| (found[s][p] - exact[s][p]).abs() <= allowed(p))
                });
                if accurate || high - low < 1e-9 {
                    reached.iter_mut().zip(&exact[0]).for_each(|(sum, part)| *sum += part);
                    grid.push(order, low, high);
                    continue 'panels;
                }
            }
            ensure!(
                grid.panels.len() + pending.len() < 2000,
                TooLarge: "w(a) is too wild to integrate: narrow the ranges of its parameters"
            );
            pending.extend([(low.midpoint(high), high), (low, low.midpoint(high))]);
        }
        Ok(grid)
    }

    fn push(&mut self, order: usize, low: f64, high: f64) {
        self.panels.push(Panel { low, high, nodes: self.x.len()..self.x.len() + order });
        for (x, weight) in gauss(order, low, high) {
            self.x.push(x);
            self.weights.push(weight);
        }
    }

    /// The nodes, with their weights, of ∫ dx from `low` to `high`.
    pub fn integral(&self, low: f64, high: f64) -> Vec<(usize, f64)> {
        let mut weights = vec![];
        for panel in self.panels.iter().filter(|panel| panel.high > low && panel.low < high) {
            let x = &self.x[panel.nodes.clone()];
            let own = integral_weights(x, low.max(panel.low), high.min(panel.high));
            weights.extend(panel.nodes.clone().zip(own));
        }
        weights
    }

    /// The matrix that turns 100/H at the nodes into the comoving distance from each of the
    /// increasing `stops` to the next, starting from today.
    pub fn steps(&self, stops: &[f64]) -> Mat<f64> {
        let mut steps = Mat::zeros(stops.len(), self.x.len());
        for (k, (&to, &from)) in stops.iter().zip(std::iter::once(&0.0).chain(stops)).enumerate() {
            for (j, weight) in self.integral(from, to) {
                steps[(k, j)] = in_mpc(weight, self.x[j]);
            }
        }
        steps
    }
}
