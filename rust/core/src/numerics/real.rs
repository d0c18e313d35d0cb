//! One number, or one for each of several walkers.
//!
//! The kernel is written once over [`Real`]. With [`Wide`] each SIMD lane is a walker; with `f64`
//! the compiler vectorises along the grid instead. Both do the same correctly rounded operations
//! in the same order, so a walker's value never depends on its batch.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};
use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

const TWO_TO_52: f64 = 4_503_599_627_370_496.0;

pub trait Real:
    Copy
    + AddAssign
    + SubAssign
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    const LANES: usize;
    /// The processor's registers that it fills.
    const REGISTERS: usize;

    /// `value` in every lane. `self` only proves that the instructions exist.
    fn splat(self, value: f64) -> Self;
    fn lanes(&mut self) -> &mut [f64];
    /// self × a + b, rounded once.
    fn fma(self, a: Self, b: Self) -> Self;
    fn root(self) -> Self;
    /// `then` where self < bound, and `otherwise` elsewhere and for NaN.
    fn below(self, bound: Self, then: Self, otherwise: Self) -> Self;
    /// The bits ((self + add) << left >> right) + offset.
    fn twiddle(self, add: u64, left: u32, right: u32, offset: u64) -> Self;
    /// Every bit flipped.
    fn complement(self) -> Self;
    /// The nearest value from `low` to `high`. NaN stays NaN.
    fn clamped(self, low: f64, high: f64) -> Self;

    #[inline(always)]
    fn inverse(self) -> Self {
        self.splat(1.0) / self
    }

    /// 1/√self to rounding, and NaN unless self is positive. It takes half the time of a root and a
    /// division: halving and negating the exponent is right to 4%, and two steps mend that.
    #[inline(always)]
    fn inverse_root(self) -> Self {
        // Newton's step has 3, and always falls short.
        const CENTRED: f64 = 3.001_77;
        // (1 − e)^−½ = 1 + e × this series.
        const BINOMIAL: [f64; 5] = [0.5, 0.375, 0.3125, 0.273_437_5, 0.246_093_75];
        let (zero, flipped) = (self.splat(0.0), self.complement());
        let guess = flipped.twiddle(0, 0, 1, 0xDFE6_EB50_C7B5_37AA);
        let half = flipped.twiddle(0, 0, 1, 0xDFD6_EB50_C7B5_37AA);
        let negative = zero.below(self, zero - self, self.splat(f64::NAN));
        let root = (negative * guess).fma(guess, self.splat(CENTRED)) * half;
        let error = (negative * root).fma(root, self.splat(1.0));
        (root * error).fma(error.polynomial(&BINOMIAL), root)
    }

    /// `inside` within the closed range, and `outside` beyond it.
    #[inline(always)]
    fn within(self, (low, high): (f64, f64), inside: Self, outside: Self) -> Self {
        self.below(self.splat(low), outside, self.splat(high).below(self, outside, inside))
    }

    /// Σ c_k self^k.
    #[inline(always)]
    fn polynomial(self, c: &[f64]) -> Self {
        let mut sum = self.splat(c[c.len() - 1]);
        for k in (0..c.len() - 1).rev() {
            sum = sum.fma(self, self.splat(c[k]));
        }
        sum
    }

    /// The derivative of [`Real::polynomial`].
    #[inline(always)]
    fn polynomial_slope(self, c: &[f64]) -> Self {
        let mut sum = self.splat(0.0);
        for k in (1..c.len()).rev() {
            sum = sum.fma(self, self.splat(k as f64 * c[k]));
        }
        sum
    }

    /// 2^self to 5e-14, saturating at 2^±1000.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        const ROUND: f64 = 1.5 * TWO_TO_52 + 1023.0;
        // The polynomial through 2^r at Chebyshev's nodes on [−½, ½]. Its even and odd terms are two
        // short chains of multiplications, which finish sooner than one long one.
        const EVEN: [f64; 5] = [
            1.0,
            2.402_265_069_581_299e-1,
            9.618_129_159_402_558e-3,
            1.540_345_585_245_383_8e-4,
            1.325_522_487_866_881_7e-6,
        ];
        const ODD: [f64; 5] = [
            LN_2,
            5.550_410_866_476_042_4e-2,
            1.333_355_817_904_311_2e-3,
            1.525_268_684_626_772e-5,
            1.020_312_106_339_172_9e-7,
        ];
        let x = self.clamped(-1000.0, 1000.0);
        let biased = x + ROUND;
        let rest = x - (biased - ROUND);
        let square = rest * rest;
        square.polynomial(&ODD).fma(rest, square.polynomial(&EVEN)) * biased.twiddle(0, 52, 0, 0)
    }

    /// e^self.
    #[inline(always)]
    fn exponential(self) -> Self {
        (self * LOG2_E).power_of_two()
    }

    /// ln self to 2e-14, and NaN unless self is positive.
    #[inline(always)]
    fn logarithm(self) -> Self {
        // 2 artanh(s)/s as a polynomial in s², through Chebyshev's nodes.
        const ARTANH: [f64; 6] = [
            1.999_999_999_999_947_2,
            6.666_666_667_957_926e-1,
            3.999_999_489_183_238e-1,
            2.857_216_614_587_572_7e-1,
            2.217_424_991_007_749e-1,
            1.960_809_563_975_304_8e-1,
        ];
        let shift = 1f64.to_bits() - FRAC_1_SQRT_2.to_bits();
        let exponent = self.twiddle(shift, 0, 52, TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
        let mantissa = self.twiddle(shift, 12, 12, FRAC_1_SQRT_2.to_bits());
        let s = (mantissa - 1.0) / (mantissa + 1.0);
        let nan_or_zero = s.splat(0.0).below(self, s.splat(0.0), s.splat(f64::NAN));
        (s * s).polynomial(&ARTANH).fma(s, exponent.fma(s.splat(LN_2), nan_or_zero))
    }

    /// |self|.
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.below(self.splat(0.0), self * -1.0, self)
    }

    /// sin self to 1e-14, or to the rounding of self if that is more.
    #[inline(always)]
    fn sine(self) -> Self {
        const ROUND: f64 = 1.5 * TWO_TO_52;
        const TAYLOR: [f64; 13] = inverse_factorials(1, 2);
        let turns = self.fma(self.splat(1.0 / TAU), self.splat(ROUND)) - ROUND;
        let angle = turns.fma(self.splat(-TAU), self);
        // Past 2⁵² turns, rounding leaves no angle.
        let angle = angle.within((-4.0, 4.0), angle, angle * 0.0);
        (angle * angle * -1.0).polynomial(&TAYLOR) * angle
    }

    /// tanh self to 3e-13.
    #[inline(always)]
    fn hyperbolic_tangent(self) -> Self {
        let grown = (self + self).exponential();
        (grown - 1.0) / (grown + 1.0)
    }

    #[inline(always)]
    fn error_function(mut self) -> Self {
        for lane in self.lanes() {
            *lane = libm::erf(*lane);
        }
        self
    }
}

/// 1/first!, 1/(first + step)!, …
pub const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut out, mut factorial, mut n, mut k) = ([0.0; N], 1.0, 0, 0);
    while k < N {
        if n == first + k * step {
            out[k] = 1.0 / factorial;
            k += 1;
        }
        n += 1;
        factorial *= n as f64;
    }
    out
}

impl Real for f64 {
    const LANES: usize = 1;
    const REGISTERS: usize = 1;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn lanes(&mut self) -> &mut [f64] {
        std::slice::from_mut(self)
    }
    #[inline(always)]
    fn fma(self, a: Self, b: Self) -> Self {
        self.mul_add(a, b)
    }
    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn below(self, bound: Self, then: Self, otherwise: Self) -> Self {
        if self < bound { then } else { otherwise }
    }
    #[inline(always)]
    fn twiddle(self, add: u64, left: u32, right: u32, offset: u64) -> Self {
        Self::from_bits((self.to_bits().wrapping_add(add) << left >> right).wrapping_add(offset))
    }
    #[inline(always)]
    fn complement(self) -> Self {
        Self::from_bits(!self.to_bits())
    }
    #[inline(always)]
    fn clamped(self, low: f64, high: f64) -> Self {
        self.clamp(low, high)
    }
}

/// Eight walkers. Where they fill several registers, those hide one another's latency.
#[derive(Clone, Copy)]
pub struct Wide<S: Simd>(f64x8<S>);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self(f64x8::splat(simd, 0.0))
    }
}

impl<S: Simd> Real for Wide<S> {
    const LANES: usize = 8;
    const REGISTERS: usize = Self::LANES / S::f64s::LEN;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        Self(f64x8::splat(self.0.token(), value))
    }
    #[inline(always)]
    fn lanes(&mut self) -> &mut [f64] {
        self.0.as_mut_slice()
    }
    #[inline(always)]
    fn fma(self, a: Self, b: Self) -> Self {
        Self(self.0.mul_add_precise(a.0, b.0))
    }
    #[inline(always)]
    fn root(self) -> Self {
        Self(self.0.sqrt())
    }
    #[inline(always)]
    fn below(self, bound: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0.simd_lt(bound.0).select(then.0, otherwise.0))
    }
    #[inline(always)]
    fn twiddle(self, add: u64, left: u32, right: u32, offset: u64) -> Self {
        Self(f64x8::from_bits(((self.0.to_bits() + add) << left >> right) + offset))
    }
    #[inline(always)]
    fn complement(self) -> Self {
        Self(f64x8::from_bits(!self.0.to_bits()))
    }
    #[inline(always)]
    fn clamped(self, low: f64, high: f64) -> Self {
        // In this order, both x86 and Arm hand on a NaN.
        Self(self.splat(high).0.min(self.splat(low).0.max(self.0)))
    }
}

impl<S: Simd> AddAssign for Wide<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl<S: Simd> SubAssign for Wide<S> {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),+) => {$(
        impl<S: Simd> $operator for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
        impl<S: Simd> $operator<f64> for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.splat(other))
            }
        }
    )+};
}
lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library_in_every_lane() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let x = rng.random_range(-1.0..1.0f64).powi(3) * 690.0;
            let (exp, ln) = (x.exponential(), x.exp().logarithm());
            assert!((exp / x.exp() - 1.0).abs() < 2e-13 && (ln - x).abs() < 2e-13, "{x}");
            dispatch!(Level::new(), simd => {
                let wide = Wide::zero(simd);
                assert!(wide.splat(x).exponential().lanes().iter().all(|&v| v == exp));
                assert!(wide.splat(x.exp()).logarithm().lanes().iter().all(|&v| v == ln));
            });
        }
    }

    #[test]
    fn the_inverse_root_is_right_to_rounding() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let x = rng.random_range(-690.0..690.0f64).exp();
            assert!((x.inverse_root() * x.sqrt() - 1.0).abs() < 5e-16, "{x}");
        }
        assert!([0.0, -1.0, f64::NAN].iter().all(|x| x.inverse_root().is_nan()));
    }

    #[test]
    fn sin_and_tanh_match_the_standard_library() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let x = rng.random_range(-1.0..1.0f64).powi(3) * 500.0;
            assert!((x.sine() - x.sin()).abs() < 1e-13, "{x}");
            assert!((x.hyperbolic_tangent() - x.tanh()).abs() < 3e-13, "{x}");
        }
    }

    #[test]
    fn undefined_values_are_nan() {
        assert!([0.0, -1.0, f64::NAN].iter().all(|x| x.logarithm().is_nan()));
        assert!(f64::NAN.exponential().is_nan());
        dispatch!(Level::new(), simd => {
            assert!(Wide::zero(simd).splat(f64::NAN).exponential().lanes()[0].is_nan());
        });
    }
}
