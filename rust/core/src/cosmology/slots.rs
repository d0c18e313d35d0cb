//! Where each number lives. One array holds a walker's parameters and everything computed from
//! them, and a second holds ∂χ²/∂ of each.

/// The parameters other than dark energy's, in the order of their slots.
pub const PARAMETERS: [&str; 10] =
    ["H0", "ombh2", "omch2", "omegam", "hrd", "omk", "tau", "logA", "ns", "A_planck"];

pub const H0: usize = 0;
pub const OMBH2: usize = 1;
pub const OMCH2: usize = 2;
pub const OMEGAM: usize = 3;
pub const HRD: usize = 4;
pub const OMK: usize = 5;
pub const TAU: usize = 6;
pub const LOG_A: usize = 7;
pub const A_PLANCK: usize = 9;

pub const OMBCH2: usize = 10;
/// ω_m, with the massive neutrino.
pub const OMMH2: usize = 11;
pub const OMKH2: usize = 12;
pub const OMDEH2: usize = 13;
pub const RDRAG: usize = 14;
pub const RSTAR: usize = 15;
pub const ZDRAG: usize = 16;
pub const ZSTAR: usize = 17;
pub const SHARESTAR: usize = 18;

/// Dark energy's parameters start here.
pub const EOS: usize = 19;

/// Where the runs of slots that follow dark energy's parameters start.
#[derive(Clone, Copy)]
pub struct Layout {
    /// 100/H at each node.
    pub inverse_hubble: usize,
    /// ω_DE at each node.
    pub dark: usize,
    /// The radial comoving distance to each stop, then to z*.
    pub radial: usize,
    /// D_M, likewise.
    pub transverse: usize,
    /// Dark energy's share in each window.
    pub shares: usize,
    pub end: usize,
}

/// A walker's slots, by run.
pub struct Slots<'a, T> {
    pub scalars: &'a mut [T],
    pub inverse_hubble: &'a mut [T],
    pub dark: &'a mut [T],
    pub radial: &'a mut [T],
    pub transverse: &'a mut [T],
    pub shares: &'a mut [T],
}

impl Layout {
    pub fn new(eos: usize, nodes: usize, distances: usize, windows: usize) -> Self {
        let inverse_hubble = EOS + eos;
        let radial = inverse_hubble + 2 * nodes;
        let shares = radial + 2 * distances;
        let (dark, transverse) = (inverse_hubble + nodes, radial + distances);
        Self { inverse_hubble, dark, radial, transverse, shares, end: shares + windows }
    }

    #[inline(always)]
    pub fn split<T>(self, all: &mut [T]) -> Slots<'_, T> {
        let (rest, shares) = all[..self.end].split_at_mut(self.shares);
        let (rest, transverse) = rest.split_at_mut(self.transverse);
        let (rest, radial) = rest.split_at_mut(self.radial);
        let (rest, dark) = rest.split_at_mut(self.dark);
        let (scalars, inverse_hubble) = rest.split_at_mut(self.inverse_hubble);
        Slots { scalars, inverse_hubble, dark, radial, transverse, shares }
    }
}
