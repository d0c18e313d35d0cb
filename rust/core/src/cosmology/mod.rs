//! Plans the least work that predicts a list of observables.

mod background;
mod densities;
mod grid;
mod observable;
mod recombination;
mod recombination_fit;
pub mod slots;

use faer::Mat;

pub use self::background::Background;
use self::densities::{massive_neutrino, radiation};
use self::grid::{Grid, Probes};
pub use self::observable::Product;
use self::observable::{Factor, Formula};
use self::recombination::{FITTED, REFERENCE, Recombination};
use self::slots::{HRD, Layout, OMBH2, OMCH2, OMK, RDRAG, RSTAR, SHARESTAR, ZDRAG, ZSTAR};
use crate::eos::{Eos, efolds};
use crate::error::{Result, ensure};
use crate::numerics::linear::Linear;
use crate::numerics::quadrature::sorted;
use crate::{Observable, space::Space};

/// The most observables in one posterior or one prediction.
pub const MAX_OBSERVABLES: usize = 10_000;
/// The width in √a of the Gaussian windows of the `share` observable.
const WINDOW: f64 = 0.12;

/// The ln(1 + z) at which each kind of factor is wanted.
struct Needs {
    stops: Vec<f64>,
    hubble: Vec<f64>,
    windows: Vec<f64>,
    recombination: bool,
}

impl Needs {
    fn new(space: &Space, observables: &[Observable]) -> Result<Self> {
        let count = observables.len();
        ensure!(
            count <= MAX_OBSERVABLES,
            "{count} predictions are over the limit of {MAX_OBSERVABLES}"
        );
        let x = efolds(&observables.iter().map(|o| o.z).collect::<Vec<_>>())?;
        let wanted = |kinds: &[Factor]| {
            let uses = |o| Formula::of(o).factors().any(|factor| kinds.contains(&factor));
            sorted(observables.iter().zip(&x).filter(|(o, _)| uses(o)).map(|(_, &x)| x))
        };
        let early = [RDRAG, RSTAR, ZDRAG, ZSTAR, SHARESTAR].map(Factor::Scalar);
        let early = wanted(&[&early[..], &[Factor::LastScattering]].concat());
        let recombination = space.physical() && !early.is_empty();
        ensure!(
            !recombination || (space.lies_in(OMBH2, FITTED[0]) && space.lies_in(OMCH2, FITTED[1])),
            "recombination is fitted only for ombh2 in {:?} and omch2 in {:?}",
            FITTED[0],
            FITTED[1]
        );
        Ok(Self {
            stops: wanted(&[Factor::Distance]),
            hubble: wanted(&[Factor::InverseHubble, Factor::Dark]),
            windows: wanted(&[Factor::Share]),
            recombination,
        })
    }

    /// Whether the grid runs to recombination. A curved universe's does, to find any bounce.
    fn deep(&self, space: &Space) -> bool {
        self.recombination || !self.windows.is_empty() || space.varies_from(OMK, 0.0)
    }
}

/// A quadrature fit for a model, its ranges and the redshifts of the data.
pub struct Quadrature<'a> {
    eos: &'a Eos,
    space: &'a Space,
    probes: Probes<'a>,
    grid: Grid,
}

/// A [`Background`], and where it puts what observables are made of.
pub struct Plan<'a> {
    pub background: Background,
    space: &'a Space,
    needs: Needs,
    /// The node of the first of `needs.hubble`.
    first_hubble: usize,
}

impl<'a> Quadrature<'a> {
    pub fn new(eos: &'a Eos, space: &'a Space, observables: &[Observable]) -> Result<Self> {
        let needs = Needs::new(space, observables)?;
        let probes = Probes::new(eos, &space.eos_ranges());
        let end = if needs.deep(space) { REFERENCE } else { 0.0 };
        let window = if needs.windows.is_empty() { f64::INFINITY } else { WINDOW };
        let grid = Grid::new(&probes, needs.stops.last().copied().unwrap_or(0.0), end, window)?;
        Ok(Self { eos, space, probes, grid })
    }

    /// The comoving distance to each of the increasing `z` (rows) in extreme histories (columns).
    pub fn extreme_distances(&self, z: &[f64]) -> Result<Mat<f64>> {
        let integrand = self.probes.inverse_hubble(&self.grid.x)?;
        let mut distances = self.grid.steps(&efolds(z)?) * integrand.transpose();
        for column in 0..distances.ncols() {
            let column = distances.col_as_slice_mut(column);
            (1..column.len()).for_each(|k| column[k] += column[k - 1]);
        }
        Ok(distances)
    }

    /// Plans `observables`, which reach no further than those that the quadrature was made for.
    pub fn plan(&self, observables: &[Observable]) -> Result<Plan<'a>> {
        let (space, grid) = (self.space, &self.grid);
        let mut needs = Needs::new(space, observables)?;
        if needs.deep(space) {
            needs.stops = sorted(needs.stops.into_iter().chain([REFERENCE]));
        }
        let mut x = [&grid.x[..], &needs.hubble].concat();
        let reference = needs.stops.partition_point(|&stop| stop < REFERENCE);
        let recombination = needs.recombination.then(|| Recombination::new(&mut x, reference));

        let basis = self.eos.ln_rho_basis(&x);
        let ln_dark = Mat::from_fn(x.len(), 1 + basis.nrows(), |j, i| match i {
            0 => 1.0,
            _ => basis[(i - 1, j)],
        });
        let mut steps = grid.steps(&needs.stops);
        steps.resize_with(needs.stops.len(), x.len(), |_, _| 0.0);
        let windows = Mat::from_fn(needs.windows.len(), x.len(), |i, j| {
            let distance = ((-x[j] / 2.0).exp() - (-needs.windows[i] / 2.0).exp()) / WINDOW;
            grid.weights.get(j).map_or(0.0, |dx| dx * (-0.5 * distance * distance).exp())
        });
        let background = Background {
            layout: Layout::new(basis.nrows(), x.len(), needs.stops.len() + 1, needs.windows.len()),
            physical: space.physical(),
            curved: space.varies_from(OMK, 0.0),
            neutrino: massive_neutrino(1.0),
            radiation_today: radiation(1.0),
            lcdm: self.eos.lcdm(),
            stretch: x.iter().map(|x| x.exp()).collect(),
            radiation: x.iter().map(|x| radiation((-x).exp())).collect(),
            ln_dark: Linear::new(ln_dark.as_ref()),
            steps: Linear::new(steps.as_ref()),
            windows: Linear::new(windows.as_ref()),
            recombination,
        };
        Ok(Plan { background, space, needs, first_hubble: grid.x.len() })
    }
}

impl Plan<'_> {
    /// The slot of D_M at a planned redshift.
    pub fn distance(&self, z: f64) -> usize {
        self.first_distance() + position(&self.needs.stops, z)
    }

    fn first_distance(&self) -> usize {
        let Background { layout, curved, .. } = self.background;
        if curved { layout.transverse } else { layout.radial }
    }

    pub fn products(&self, observables: &[Observable]) -> Result<Vec<Product>> {
        observables.iter().map(|o| Formula::of(o).locate(|factor| self.slot(factor, o))).collect()
    }

    fn slot(&self, factor: Factor, observable: &Observable) -> Result<usize> {
        let (layout, Observable { quantity, z }) = (self.background.layout, observable);
        let node = self.first_hubble + position(&self.needs.hubble, *z);
        if matches!(factor, Factor::LastScattering | Factor::Scalar(RDRAG..=SHARESTAR)) {
            let measured = factor == Factor::Scalar(RDRAG) && self.space.has(HRD);
            ensure!(self.space.physical() || measured, "{quantity} needs ombh2 and omch2");
        }
        Ok(match factor {
            Factor::Parameter(name) => self.space.slot(name)?,
            Factor::Scalar(slot) => slot,
            Factor::Distance => self.distance(*z),
            Factor::LastScattering => self.first_distance() + self.needs.stops.len(),
            Factor::InverseHubble => layout.inverse_hubble + node,
            Factor::Dark => layout.dark + node,
            Factor::Share => layout.shares + position(&self.needs.windows, *z),
        })
    }
}

fn position(x: &[f64], z: f64) -> usize {
    x.partition_point(|&x| x < z.ln_1p())
}
