//! Dark energy: the forms of w(a), and the priors on them.

mod bins;
mod forms;
mod linear;
pub mod prior;

use self::bins::Curve;
pub use self::bins::MAX_BINS;
pub use self::forms::{FORMS, NamedForm};
use self::linear::Basis;
pub use self::linear::LinearModel;
use crate::error::{Error, Result, ensure};
use crate::spec::{Declaration, Model};

/// The highest redshift at which anything is predicted.
pub const MAX_REDSHIFT: f64 = 1e10;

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
}

impl Eos {
    /// Checks the model.
    pub fn new(model: &Model) -> Result<Self> {
        let named = |kind: &str| {
            let form = FORMS.iter().find(|form| form.kind == kind);
            let form = form.ok_or_else(|| Error::Invalid(format!("unknown model {kind:?}")))?;
            Ok(((form.parameters)(), Basis::Named(form)))
        };
        let (declarations, basis) = match model {
            Model::Lcdm => named("lcdm")?,
            Model::Wcdm => named("wcdm")?,
            Model::W0wa => named("w0wa")?,
            Model::Named { name } => named(name)?,
            Model::Bins { edges, join } => {
                let curve = Curve::new(edges, *join)?;
                (curve.declarations(), Basis::Bins(curve))
            }
        };
        let names = declarations.iter().map(|declared| declared.name.clone()).collect();
        let lcdm = declarations.iter().map(|declared| declared.start).collect();
        Ok(Self { declarations, names, dark: Dark::Linear(LinearModel::new(basis, lcdm)) })
    }

    /// The model's parameters, in order.
    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Their values in ΛCDM.
    pub fn lcdm(&self) -> Vec<f64> {
        self.declarations.iter().map(|declared| declared.start).collect()
    }

    /// The Gaussian process's ξ, whether given or chosen.
    pub fn length(&self) -> Option<f64> {
        let Dark::Linear(model) = &self.dark;
        model.curve().and_then(Curve::length)
    }

    /// w at each redshift, for each of `count` rows of parameter values.
    pub fn w(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        self.check(values, count)?;
        let Dark::Linear(model) = &self.dark;
        let sums = model.combine(&model.w_basis(&efolds(z)?), values, count)?;
        Ok(sums.into_iter().map(|sum| sum - 1.0).collect())
    }

    /// ρ_DE over today's at each redshift, for each of `count` rows of parameter values.
    pub fn rho(&self, z: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        self.rho_at(&efolds(z)?, values, count)
    }

    /// [`Eos::rho`] at each x = ln(1 + z).
    pub(crate) fn rho_at(&self, x: &[f64], values: &[f64], count: usize) -> Result<Vec<f64>> {
        self.check(values, count)?;
        let Dark::Linear(model) = &self.dark;
        let sums = model.combine(&model.ln_rho_basis(x), values, count)?;
        Ok(sums.into_iter().map(f64::exp).collect())
    }

    /// The x at which the distance integrand is least smooth.
    pub(crate) fn breaks(&self) -> Vec<f64> {
        let Dark::Linear(model) = &self.dark;
        model.curve().iter().flat_map(|curve| curve.breaks()).map(|a| -a.ln()).collect()
    }

    /// Parameter values that make extreme histories within `ranges`, to size a grid with.
    pub(crate) fn extremes(&self, ranges: &[(f64, f64)]) -> Vec<Vec<f64>> {
        let Dark::Linear(model) = &self.dark;
        model.extremes(ranges)
    }

    fn check(&self, values: &[f64], count: usize) -> Result<()> {
        let n = self.names.len();
        ensure!(values.len() == count * n, "the model takes {n} values: {:?}", self.names);
        Ok(())
    }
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
        let joins = [Join::Step, Join::Tanh { sharpness: 10.0 }, Join::Gp { length: None }];
        let bins = joins.map(|join| Model::Bins { edges: vec![0.8, 0.55, 0.3], join });
        let named = FORMS.iter().map(|form| Model::Named { name: form.kind.into() });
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
