//! The expansion history and distances of one walker, and their derivatives.

use super::densities::inverse_hubble;
use super::recombination::Recombination;
use super::slots::{
    EOS, H0, HRD, Layout, OMBCH2, OMBH2, OMCH2, OMDEH2, OMEGAM, OMK, OMKH2, OMMH2, RDRAG, Slots,
};
use crate::cosmology::densities::C;
use crate::numerics::linear::Linear;
use crate::numerics::real::{Real, inverse_factorials};

/// sinh(√q)/√q as a series in q, which is sin(√−q)/√−q for a closed universe.
const SINH: [f64; 14] = inverse_factorials(1, 2);
/// q = ω_k χ² × this.
const BY_HUBBLE_SQUARED: f64 = (100.0 / C) * (100.0 / C);

#[derive(Clone)]
pub struct Background {
    pub layout: Layout,
    /// Whether matter is given as ω_b and ω_c, rather than as Ω_m and h r_d.
    pub physical: bool,
    pub curved: bool,
    /// Today's massive neutrino, and today's photons and all neutrinos.
    pub neutrino: f64,
    pub radiation_today: f64,
    /// Dark energy's parameters in ΛCDM.
    pub lcdm: Vec<f64>,
    /// 1 + z and the radiation density at each node.
    pub stretch: Vec<f64>,
    pub radiation: Vec<f64>,
    /// From (ln ω_DE, p − λ) to ln ω_DE at each node.
    pub ln_dark: Linear,
    /// From 100/H at the nodes to the distance between each stop and the one before.
    pub steps: Linear,
    /// From dark energy's share at the nodes to its share in each window.
    pub windows: Linear,
    pub recombination: Option<Recombination>,
}

impl Background {
    /// Fills `values` from the parameters in them. Returns 0, or NaN where there is no room for
    /// dark energy or H² < 0.
    #[inline(always)]
    pub fn forward<T: Real>(&self, values: &mut [T], scratch: &mut [T]) -> T {
        let mut v = self.layout.split(values);
        let zero = v.scalars[H0].splat(0.0);
        self.today(v.scalars);
        let (matter, curvature) = (v.scalars[OMBCH2], v.scalars[OMKH2]);

        let ln_dark_today = v.scalars[OMDEH2].logarithm();
        scratch[0] = ln_dark_today;
        for (i, &lcdm) in self.lcdm.iter().enumerate() {
            scratch[1 + i] = v.scalars[EOS + i] - lcdm;
        }
        self.ln_dark.apply(zero, scratch, v.dark);
        let n = v.dark.len();
        let (inverse, stretch, radiation) =
            (&mut v.inverse_hubble[..n], &self.stretch[..n], &self.radiation[..n]);
        for j in 0..n {
            v.dark[j] = v.dark[j].exponential();
            inverse[j] = inverse_hubble(matter, curvature, v.dark[j], stretch[j], radiation[j]);
        }

        if !v.shares.is_empty() {
            let share = &mut scratch[..n];
            for j in 0..n {
                share[j] = v.dark[j] * inverse[j] * inverse[j];
            }
            self.windows.apply(zero, share, v.shares);
        }

        let stops = v.radial.len() - 1;
        self.steps.apply(zero, inverse, &mut v.radial[..stops]);
        let mut reached = zero;
        for radial in &mut v.radial[..stops] {
            reached += *radial;
            *radial = reached;
        }
        if let Some(recombination) = &self.recombination {
            recombination.forward(&mut v);
        }
        if self.curved {
            let k = curvature * BY_HUBBLE_SQUARED;
            for (transverse, &radial) in v.transverse.iter_mut().zip(v.radial.iter()) {
                *transverse = radial * (k * radial * radial).polynomial(&SINH);
            }
        }
        (ln_dark_today + reached) * 0.0
    }

    #[inline(always)]
    fn today<T: Real>(&self, v: &mut [T]) {
        let h2 = v[H0] * v[H0] * 1e-4;
        if self.physical {
            v[OMBCH2] = v[OMBH2] + v[OMCH2];
        } else {
            v[OMBCH2] = v[OMEGAM] * h2 - self.neutrino;
            v[RDRAG] = v[HRD] * 100.0 / v[H0];
        }
        v[OMMH2] = v[OMBCH2] + self.neutrino;
        v[OMKH2] = v[OMK] * h2;
        v[OMDEH2] = h2 - v[OMKH2] - v[OMBCH2] - self.radiation_today;
    }

    /// Carries `slopes` back through [`Background::forward`], to the parameters.
    #[inline(always)]
    pub fn backward<T: Real>(&self, values: &mut [T], slopes: &mut [T], scratch: &mut [T]) {
        let (v, mut s) = (self.layout.split(values), self.layout.split(slopes));
        let zero = v.scalars[H0].splat(0.0);
        let (n, stops) = (v.dark.len(), v.radial.len() - 1);
        if self.curved {
            Self::flatten(&v, &mut s);
        }
        if let Some(recombination) = &self.recombination {
            recombination.backward(&v, &mut s);
        }
        let mut beyond = zero;
        for slope in s.radial[..stops].iter_mut().rev() {
            beyond += *slope;
            *slope = beyond;
        }

        let (inverse, stretch) = (&v.inverse_hubble[..n], &self.stretch[..n]);
        let (by_inverse, by_dark) = (&mut s.inverse_hubble[..n], &mut s.dark[..n]);
        let by_h2 = &mut scratch[..n];
        if !v.shares.is_empty() {
            self.windows.transposed(zero, s.shares, by_h2);
            for j in 0..n {
                by_dark[j] += by_h2[j] * inverse[j] * inverse[j];
                by_inverse[j] += by_h2[j] * inverse[j] * v.dark[j] * 2.0;
            }
        }
        self.steps.transposed(zero, s.radial, by_h2);
        for j in 0..n {
            let slope =
                (by_h2[j] + by_inverse[j]) * (inverse[j] * inverse[j]) * (inverse[j] * -0.5);
            by_dark[j] = (by_dark[j] + slope) * v.dark[j];
            by_h2[j] = slope * (stretch[j] * stretch[j]);
        }
        let (mut by_matter, mut by_curvature) = (zero, zero);
        for j in 0..n {
            by_matter += by_h2[j] * stretch[j];
            by_curvature += by_h2[j];
        }

        let by_eos = &mut scratch[..=self.lcdm.len()];
        self.ln_dark.transposed(zero, by_dark, by_eos);
        for i in 0..self.lcdm.len() {
            s.scalars[EOS + i] += by_eos[1 + i];
        }
        s.scalars[OMDEH2] += by_eos[0] / v.scalars[OMDEH2];
        s.scalars[OMBCH2] += by_matter;
        s.scalars[OMKH2] += by_curvature;
        self.today_backward(v.scalars, s.scalars);
    }

    /// From the slopes of D_M to those of the radial distances and the curvature.
    #[inline(always)]
    fn flatten<T: Real>(v: &Slots<T>, s: &mut Slots<T>) {
        let k = v.scalars[OMKH2] * BY_HUBBLE_SQUARED;
        for i in 0..v.radial.len() {
            let (radial, slope) = (v.radial[i], s.transverse[i]);
            let q = k * radial * radial;
            let bend = q.polynomial_slope(&SINH);
            s.radial[i] += slope * (q.polynomial(&SINH) + q * bend * 2.0);
            s.scalars[OMKH2] += slope * bend * (radial * radial * radial * BY_HUBBLE_SQUARED);
        }
    }

    #[inline(always)]
    fn today_backward<T: Real>(&self, v: &[T], s: &mut [T]) {
        let h2 = v[H0] * v[H0] * 1e-4;
        let by_matter = s[OMBCH2] + s[OMMH2] - s[OMDEH2];
        let by_curvature = s[OMKH2] - s[OMDEH2];
        let mut by_h2 = s[OMDEH2] + by_curvature * v[OMK];
        s[OMK] += by_curvature * h2;
        if self.physical {
            s[OMBH2] += by_matter;
            s[OMCH2] += by_matter;
        } else {
            by_h2 += by_matter * v[OMEGAM];
            s[OMEGAM] += by_matter * h2;
            s[HRD] += s[RDRAG] * 100.0 / v[H0];
            s[H0] = s[H0] - s[RDRAG] * v[RDRAG] / v[H0];
        }
        s[H0] += by_h2 * v[H0] * 2e-4;
    }
}
