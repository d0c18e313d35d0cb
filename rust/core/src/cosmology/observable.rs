//! Observables. Each is a power of a product and quotient of slots, or the logarithm of one.
//!
//! A new one is an arm of [`Formula::of`].

use std::f64::consts::PI;

use super::densities::C;
use super::lensing::MOMENTS;
use super::parameters::Parameters;
use super::stage::Stage;
use crate::numerics::real::Real;
use crate::spec::Observable;

/// What an observable is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Factor<'a> {
    /// A parameter, or the first output of an emulator.
    Named(&'a str),
    /// H0, and today's ω_b + ω_c, ω_m, ω_k and ω_DE.
    Hubble,
    Cold,
    Matter,
    Curvature,
    DarkToday,
    /// The sound horizons and redshifts of drag and of last scattering.
    Rdrag,
    Rstar,
    Zdrag,
    Zstar,
    /// Dark energy's share, and D_M, at last scattering.
    ShareStar,
    LastScattering,
    /// At z: D_M, 100/H, ω_DE, and dark energy's share in the window around it.
    Distance,
    InverseHubble,
    Dark,
    Share,
    /// Growth's u = D/a today, and its u and v at z.
    PotentialToday,
    Potential,
    Velocity,
    /// 100/H at z from the grid's nodes, which is quicker and ample for growth.
    Interpolated,
    /// fσ8 over √(1 + z) v 100/H, and σ in ShapeFit's spheres over σ8: see [`Factor::formula`].
    Amplitude,
    Sphere,
    /// One of the lensing moments.
    Lensing(usize),
}

/// (scale Π over / Π under)^power, or its logarithm.
#[derive(Clone)]
pub struct Formula<F> {
    scale: f64,
    over: Vec<F>,
    under: Vec<F>,
    power: f64,
    logarithm: bool,
    /// The parameter that a measurement of it calls for, besides the matter density.
    pub needs: Option<&'static str>,
}

/// A [`Formula`] in slots.
pub type Product = Formula<usize>;

impl Factor<'_> {
    /// What a factor is made of, if it is no stage's own. It is computed once for all redshifts.
    #[allow(clippy::enum_glob_use)]
    pub fn formula(self) -> Option<Formula<Self>> {
        use Factor::*;
        Some(match self {
            // σ8 counts the neutrinos among matter, and fσ8 does not.
            Amplitude => Formula::new(1.0, &[Named("sigma8"), Matter], &[Cold, PotentialToday]),
            // The spheres' radius is 8 r_d/99.0792 Mpc, and σ(R) goes as R^−0.69.
            Sphere => Formula::new(0.01 / 99.0792, &[Hubble, Rdrag], &[]).power(-0.69).needs("hrd"),
            _ => return None,
        })
    }
}

impl<'a> Formula<Factor<'a>> {
    #[allow(clippy::enum_glob_use)]
    pub fn of(observable: &'a Observable) -> Self {
        use Factor::*;
        let quantity = observable.quantity.trim_start_matches("ln ");
        let (z, hubble_distance) = (observable.z, C / 100.0);
        // D_V³ = z D_M² D_H.
        let volume =
            Self::new(z * hubble_distance, &[Distance, Distance, InverseHubble], &[Rdrag; 3]);
        let growth = |scale: f64, over: &[Factor<'a>], under: &[Factor<'a>]| {
            let over = [&[Amplitude, Interpolated, Velocity], over].concat();
            Self::new(scale * (1.0 + z).sqrt(), &over, under)
        };
        let formula = match quantity {
            "DM" => Self::new(1.0, &[Distance], &[]).needs("H0"),
            "H" => Self::new(100.0, &[], &[InverseHubble]).needs("H0"),
            "rho" => Self::new(1.0, &[Dark], &[DarkToday]),
            "share" => Self::new(1.0, &[Share], &[]),
            "DM/rd" => Self::new(1.0, &[Distance], &[Rdrag]).needs("hrd"),
            "DH/rd" => Self::new(hubble_distance, &[InverseHubble], &[Rdrag]).needs("hrd"),
            "DV/rd" => volume.power(1.0 / 3.0).needs("hrd"),
            "rd/DV" => volume.power(-1.0 / 3.0).needs("hrd"),
            "H*rd" => Self::new(100.0, &[Rdrag], &[InverseHubble]).needs("hrd"),
            "F_AP" => Self::new(1.0 / hubble_distance, &[Distance], &[InverseHubble]),
            "DH/DM" => Self::new(hubble_distance, &[InverseHubble], &[Distance]),
            "D" => Self::new(1.0 / (1.0 + z), &[Potential], &[PotentialToday]),
            "f" => Self::new((1.0 + z).powf(1.5), &[InverseHubble, Velocity], &[Potential]),
            "fsigma8" => growth(1.0, &[], &[]),
            "fsigma8/F_AP" => growth(hubble_distance, &[Interpolated], &[Distance]),
            "fsigma_s8" => growth(1.0, &[Sphere], &[]),
            "potential" => Self::new(1.0, &[Potential], &[]),
            "S8" => {
                let over = [Named("sigma8"), Named("sigma8"), Matter];
                Self::new(1e4 / 0.3, &over, &[Hubble; 2]).power(0.5).needs("sigma8")
            }
            "H0" => Self::new(1.0, &[Hubble], &[]).needs("H0"),
            "omegam" => Self::new(1e4, &[Matter], &[Hubble; 2]),
            "omegal" => Self::new(1e4, &[DarkToday], &[Hubble; 2]),
            "hrd" => Self::new(0.01, &[Hubble, Rdrag], &[]).needs("hrd"),
            "omkh2" => Self::new(1.0, &[Curvature], &[]).needs("H0"),
            "ombch2" => Self::early(1.0, &[Cold], &[]),
            "rdrag" => Self::early(1.0, &[Rdrag], &[]),
            "zdrag" => Self::early(1.0, &[Zdrag], &[]),
            "rstar" => Self::early(1.0, &[Rstar], &[]),
            "zstar" => Self::early(1.0, &[Zstar], &[]),
            "sharestar" => Self::early(1.0, &[ShareStar], &[]),
            "thetastar" => Self::early(100.0, &[Rstar], &[LastScattering]),
            "lA" => Self::early(PI, &[LastScattering], &[Rstar]),
            "R" => {
                let over = [Matter, LastScattering, LastScattering];
                Self::early(hubble_distance.powi(-2), &over, &[]).power(0.5)
            }
            name => {
                let moment = name.strip_prefix("lensing").and_then(|index| index.parse().ok());
                Self::new(1.0, &[moment.filter(|&k| k < MOMENTS).map_or(Named(name), Lensing)], &[])
            }
        };
        Self { logarithm: quantity != observable.quantity, ..formula }
    }

    fn new(scale: f64, over: &[Factor<'a>], under: &[Factor<'a>]) -> Self {
        let (over, under) = (over.to_vec(), under.to_vec());
        Self { scale, over, under, power: 1.0, logarithm: false, needs: None }
    }

    /// A quantity of the early universe.
    fn early(scale: f64, over: &[Factor<'a>], under: &[Factor<'a>]) -> Self {
        Self::new(scale, over, under).needs("ombh2")
    }

    fn needs(self, parameter: &'static str) -> Self {
        Self { needs: Some(parameter), ..self }
    }

    fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// It, and the formulas of its factors that have one.
    pub fn parts(self) -> Vec<Self> {
        let inner: Vec<Self> = self.factors().filter_map(Factor::formula).collect();
        [vec![self], inner].concat()
    }

    pub fn factors(&self) -> impl Iterator<Item = Factor<'a>> + '_ {
        self.over.iter().chain(&self.under).copied()
    }

    pub fn locate<E>(&self, slot: impl Fn(Factor) -> Result<usize, E>) -> Result<Product, E> {
        let slots = |factors: &[Factor]| factors.iter().map(|&f| slot(f)).collect::<Result<_, E>>();
        let (over, under) = (slots(&self.over)?, slots(&self.under)?);
        let Self { scale, power, logarithm, needs, .. } = *self;
        Ok(Formula { scale, over, under, power, logarithm, needs })
    }
}

/// The parameter without which a measurement of `observable` would be fitted at some default.
pub fn lacking(observable: &Observable, parameters: &Parameters) -> Option<&'static str> {
    let in_units = matches!(Formula::of(observable).needs, Some("H0" | "ombh2"));
    (in_units && !parameters.has("H0")).then_some("H0")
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
        if self.power == 1.0 && !self.logarithm {
            return value;
        }
        let logarithm = value.logarithm() * self.power;
        if self.logarithm { logarithm } else { logarithm.exponential() }
    }

    /// Adds `slope`, the derivative by the observable whose value is `value`, to its slots'.
    #[inline(always)]
    pub fn backward<T: Real>(&self, values: &[T], value: T, slope: T, slopes: &mut [T]) {
        // A lone factor may be zero, as w or the curvature can.
        if let ([slot], [], 1.0, false) =
            (&self.over[..], &self.under[..], self.power, self.logarithm)
        {
            slopes[*slot] += slope * self.scale;
            return;
        }
        let by_logarithm = if self.logarithm { slope } else { slope * value } * self.power;
        for &slot in &self.over {
            slopes[slot] += by_logarithm / values[slot];
        }
        for &slot in &self.under {
            slopes[slot] -= by_logarithm / values[slot];
        }
    }
}

/// A product that several observables share.
#[derive(Clone)]
pub struct Shared {
    pub product: Product,
    pub slot: usize,
}

impl Stage for Shared {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T], _: &mut [T]) {
        values[self.slot] = self.product.value(values);
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T], _: &mut [T]) {
        self.product.backward(values, values[self.slot], slopes[self.slot], slopes);
    }

    fn cost(&self) -> usize {
        20
    }
}
