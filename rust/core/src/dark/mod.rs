//! Dark energy: the forms of w(a), and the priors on them.

mod bins;
mod linear;
mod machine;
pub mod prior;
mod program;
mod tape;

use faer::{Mat, MatRef};

use self::bins::Curve;
pub use self::bins::MAX_BINS;
use self::linear::Basis;
pub use self::linear::LinearModel;
pub use self::machine::Machine;
pub use self::program::{Histories, MAX_PANELS, Program, SLACK, early_efolds, most_growth};
use crate::error::{Result, ensure, room};
use crate::numerics::panels::Grid;
use crate::spec::{Declaration, Formula, Model, Quantity};

/// The highest redshift at which anything is predicted, and a little over its ln(1 + z).
pub const MAX_REDSHIFT: f64 = 1e10;
const MAX_EFOLDS: f64 = 24.0;
/// The scale factors, from a = 0.001 back, at which dark energy may not outgrow matter.
const EARLY: [f64; 4] = [1e-3, 5e-4, 2e-4, 1e-15];

/// A [`Model`], checked and ready to evaluate.
#[derive(Clone)]
pub struct Eos {
    declarations: Vec<Declaration>,
    names: Vec<String>,
    pub(crate) dark: Dark,
}

/// The ways in which ρ depends on the parameters. An enum, so that it inlines into the kernel.
#[derive(Clone)]
pub enum Dark {
    /// ln ρ is linear in them.
    Linear(LinearModel),
    /// Any formula.
    Program(Program),
}

impl Eos {
    /// Checks the model.
    pub fn new(model: &Model) -> Result<Self> {
        let w0 = Declaration::w("w0", "w_0");
        let wa = Declaration::new("wa", "w_a", (-3.0, 2.0), 0.0).limits(-20.0, 20.0);
        let (declarations, basis) = match model {
            Model::Lcdm => (vec![], Basis::Cpl),
            Model::Wcdm => (vec![w0.early()], Basis::Cpl),
            Model::W0wa => (vec![w0, wa], Basis::Cpl),
            Model::Bins { edges, join } => {
                let curve = Curve::new(edges, *join)?;
                (curve.declarations(), Basis::Bins(curve))
            }
            Model::Formula(formula) => return Ok(Self::of(formula, Program::new(formula, None)?)),
            Model::Density { edges, join } => {
                let (formula, program) = Program::of_density(Curve::new(edges, *join)?)?;
                return Ok(Self::of(&formula, program));
            }
        };
        let names = declarations.iter().map(|declared| declared.name.clone()).collect();
        let lcdm = declarations.iter().map(|declared| declared.start).collect();
        Ok(Self { declarations, names, dark: Dark::Linear(LinearModel::new(basis, lcdm)) })
    }

    /// A formula's parameters have no default range, and start at NaN unless ΛCDM fixes them.
    fn of(formula: &Formula, program: Program) -> Self {
        let declare = |(name, lcdm): &(String, Option<f64>)| {
            Declaration::new(name, name, (0.0, 0.0), lcdm.unwrap_or(f64::NAN)).limits(-1e9, 1e9)
        };
        let names = formula.parameters.iter().map(|(name, _)| name.clone()).collect();
        let declarations = formula.parameters.iter().map(declare).collect();
        Self { declarations, names, dark: Dark::Program(program) }
    }

    /// The model's parameters, in order.
    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Their values in ΛCDM, or NaN for any that it does not fix.
    pub fn lcdm(&self) -> Vec<f64> {
        self.declarations.iter().map(|declared| declared.start).collect()
    }

    fn curve(&self) -> Option<&Curve> {
        match &self.dark {
            Dark::Linear(model) => model.curve(),
            Dark::Program(program) => program.curve.as_ref(),
        }
    }

    pub(crate) fn program(&self) -> Option<&Program> {
        if let Dark::Program(program) = &self.dark { Some(program) } else { None }
    }

    /// The `gp` join's ξ, whether given or chosen.
    pub fn length(&self) -> Option<f64> {
        self.curve().and_then(Curve::length)
    }

    /// Whether it is a formula that is no sum of fixed shapes, so that it may have many maxima.
    pub fn is_rugged(&self) -> bool {
        self.program().is_some_and(|program| program.tape.rest.is_some())
    }

    /// w at each redshift, for each of `count` rows of parameter values.
    pub fn w(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        let (points, x) = (self.columns(values, count)?, efolds(z)?);
        match &self.dark {
            Dark::Program(program) => in_blocks(points, x.len(), |block| program.w(&x, block)),
            Dark::Linear(model) => {
                let sums = model.combine(&model.w_basis(&x), values, count)?;
                Ok(sums.into_iter().map(|sum| sum - 1.0).collect())
            }
        }
    }

    /// ρ_DE over today's at each redshift, for each of `count` rows of parameter values.
    pub fn rho(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        self.rho_at(&efolds(z)?, values, count)
    }

    /// [`Eos::rho`] at each x = ln(1 + z).
    pub(crate) fn rho_at(&self, x: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        let points = self.columns(values, count)?;
        match &self.dark {
            Dark::Program(program) => {
                let stride = count.div_ceil(64).max(1);
                let some = Mat::from_fn(points.nrows(), count.div_ceil(stride), |i, k| {
                    points[(i, k * stride)]
                });
                let grid = self.inner_grid(some.as_ref(), x.iter().copied().fold(0.0, f64::max))?;
                in_blocks(points, x.len(), |block| {
                    program.histories(block.to_owned(), grid.clone()).rho(x)
                })
            }
            Dark::Linear(model) => {
                let sums = model.combine(&model.ln_rho_basis(x), values, count)?;
                Ok(sums.into_iter().map(f64::exp).collect())
            }
        }
    }

    /// The grid on which a formula for w is integrated up to `end`. Any other model needs none.
    pub(crate) fn inner_grid(&self, points: MatRef<f64>, end: f64) -> Result<Grid> {
        let of_w = self.program().filter(|program| program.quantity == Quantity::W);
        of_w.map_or_else(|| Ok(Grid::default()), |program| program.grid(points, end))
    }

    /// The x at which the distance integrand is least smooth.
    pub(crate) fn breaks(&self) -> Vec<f64> {
        let edges = || self.curve().into_iter().flat_map(Curve::breaks).map(|a| -a.ln()).collect();
        self.program().map_or_else(edges, |program| program.breaks.clone())
    }

    fn columns<'a>(&self, values: &'a [f64], count: usize) -> Result<MatRef<'a, f64>> {
        let n = self.names.len();
        ensure!(values.len() == count * n, "the model takes {n} values: {:?}", self.names);
        Ok(MatRef::from_column_major_slice(values, n, count))
    }
}

/// The `curves` of the columns of `points`, one after another, from a few thousand at a time.
fn in_blocks(
    points: MatRef<f64>,
    length: usize,
    curves: impl Fn(MatRef<f64>) -> Mat<f64>,
) -> Result<Vec<f64>> {
    const BLOCK: usize = 4096;
    let mut results = room(points.ncols(), length)?;
    for first in (0..points.ncols()).step_by(BLOCK) {
        let block = curves(points.subcols(first, BLOCK.min(points.ncols() - first)));
        for k in 0..block.ncols() {
            results[(first + k) * length..][..length].copy_from_slice(block.col_as_slice(k));
        }
    }
    Ok(results)
}

/// ln(1 + z) of redshifts that are in range.
pub fn efolds(z: &[f64]) -> Result<Vec<f64>> {
    let efold = |&z: &f64| {
        ensure!((0.0..=MAX_REDSHIFT).contains(&z), "a redshift must be from 0 to 1e10, not {z}");
        Ok(z.ln_1p())
    };
    z.iter().map(efold).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numerics::random::stream;
    use crate::spec::Join;

    #[test]
    fn every_model_conserves_energy_and_holds_lcdm() -> Result<()> {
        let joins =
            [Join::Step, Join::Linear, Join::Tanh { sharpness: 10.0 }, Join::Gp { length: None }];
        let bins = joins.map(|join| Model::Bins { edges: vec![0.8, 0.55, 0.3], join });
        let named = [Model::Lcdm, Model::Wcdm, Model::W0wa].into_iter();
        let mut rng = stream(1, 0);
        for model in named.chain(bins) {
            let eos = Eos::new(&model)?;
            assert_eq!(eos.rho(&[0.5, 1e3], &eos.lcdm(), 1)?, [1.0, 1.0]);
            for _ in 0..20 {
                let values: Vec<f64> =
                    eos.names().iter().map(|_| rng.random_range(-2.0..0.0)).collect();
                let x: f64 = rng.random_range(0.01..4.0);
                let rho = eos.rho_at(&[x - 1e-6, x + 1e-6], &values, 1)?;
                let w = eos.w(&[x.exp_m1()], &values, 1)?[0];
                assert!(
                    ((rho[1] / rho[0]).ln() / 2e-6 - 3.0 * (1.0 + w)).abs() < 1e-5,
                    "{model:?}"
                );
            }
        }
        Ok(())
    }
}
