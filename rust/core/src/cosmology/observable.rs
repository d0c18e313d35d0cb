//! Observables. Each is a slot, or a power of a product and quotient of slots.

use std::f64::consts::PI;

use super::densities::C;
use super::slots::{H0, OMBCH2, OMDEH2, OMKH2, OMMH2, RDRAG, RSTAR, SHARESTAR, ZDRAG, ZSTAR};
use crate::Observable;
use crate::numerics::real::Real;

/// What an observable is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Factor<'a> {
    Parameter(&'a str),
    Scalar(usize),
    /// D_M(z).
    Distance,
    /// D_M(z*).
    LastScattering,
    /// 100/H(z).
    InverseHubble,
    /// ω_DE(z).
    Dark,
    /// Dark energy's share in the window around z.
    Share,
}

/// (scale Π over / Π under)^power.
#[derive(Clone)]
pub struct Formula<F> {
    scale: f64,
    over: Vec<F>,
    under: Vec<F>,
    power: f64,
}

/// A [`Formula`] in slots.
pub type Product = Formula<usize>;

impl<'a> Formula<Factor<'a>> {
    pub fn of(observable: &'a Observable) -> Self {
        use Factor::{Dark, Distance, InverseHubble, LastScattering, Parameter, Scalar, Share};
        let (rd, h0, hubble) = (Scalar(RDRAG), Scalar(H0), C / 100.0);
        // D_V³ = z D_M² D_H.
        let (volume, z) = (vec![Distance, Distance, InverseHubble], observable.z);
        let (scale, over, under, power) = match observable.quantity.as_str() {
            "DM" => (1.0, vec![Distance], vec![], 1.0),
            "H" => (100.0, vec![], vec![InverseHubble], 1.0),
            "rho" => (1.0, vec![Dark], vec![Scalar(OMDEH2)], 1.0),
            "share" => (1.0, vec![Share], vec![], 1.0),
            "DM/rd" => (1.0, vec![Distance], vec![rd], 1.0),
            "DH/rd" => (hubble, vec![InverseHubble], vec![rd], 1.0),
            "DV/rd" => (z * hubble, volume, vec![rd; 3], 1.0 / 3.0),
            "rd/DV" => (z * hubble, volume, vec![rd; 3], -1.0 / 3.0),
            "H*rd" => (100.0, vec![rd], vec![InverseHubble], 1.0),
            "omegam" => (1e4, vec![Scalar(OMMH2)], vec![h0; 2], 1.0),
            "omegal" => (1e4, vec![Scalar(OMDEH2)], vec![h0; 2], 1.0),
            "hrd" => (0.01, vec![h0, rd], vec![], 1.0),
            "thetastar" => (100.0, vec![Scalar(RSTAR)], vec![LastScattering], 1.0),
            "lA" => (PI, vec![LastScattering], vec![Scalar(RSTAR)], 1.0),
            "R" => {
                (hubble.powi(-2), vec![Scalar(OMMH2), LastScattering, LastScattering], vec![], 0.5)
            }
            name => {
                let factor = match name {
                    "ombch2" => Scalar(OMBCH2),
                    "omkh2" => Scalar(OMKH2),
                    "rdrag" => rd,
                    "zdrag" => Scalar(ZDRAG),
                    "rstar" => Scalar(RSTAR),
                    "zstar" => Scalar(ZSTAR),
                    "sharestar" => Scalar(SHARESTAR),
                    _ => Parameter(name),
                };
                (1.0, vec![factor], vec![], 1.0)
            }
        };
        Self { scale, over, under, power }
    }

    pub fn factors(&self) -> impl Iterator<Item = Factor<'a>> {
        self.over.iter().chain(&self.under).copied()
    }

    pub fn locate<E>(&self, slot: impl Fn(Factor) -> Result<usize, E>) -> Result<Product, E> {
        let slots = |factors: &[Factor]| factors.iter().map(|&f| slot(f)).collect::<Result<_, E>>();
        let (over, under) = (slots(&self.over)?, slots(&self.under)?);
        Ok(Formula { scale: self.scale, over, under, power: self.power })
    }
}

impl Product {
    #[inline(always)]
    pub fn value<T: Real>(&self, values: &[T]) -> T {
        let mut value = values[0].splat(self.scale);
        for &slot in &self.over {
            value = value * values[slot];
        }
        if let Some((&first, rest)) = self.under.split_first() {
            let mut under = values[first];
            for &slot in rest {
                under = under * values[slot];
            }
            value = value / under;
        }
        if self.power == 1.0 { value } else { (value.logarithm() * self.power).exponential() }
    }

    /// Adds `slope`, the derivative by the observable whose value is `value`, to its slots'.
    #[inline(always)]
    pub fn backward<T: Real>(&self, values: &[T], value: T, slope: T, slopes: &mut [T]) {
        // A lone factor may be zero, as w or the curvature can.
        if let ([slot], [], 1.0) = (&self.over[..], &self.under[..], self.power) {
            slopes[*slot] += slope * self.scale;
            return;
        }
        let by_logarithm = slope * value * self.power;
        for &slot in &self.over {
            slopes[slot] += by_logarithm / values[slot];
        }
        for &slot in &self.under {
            slopes[slot] = slopes[slot] - by_logarithm / values[slot];
        }
    }
}
