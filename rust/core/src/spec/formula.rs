//! A model of dark energy as plain data: a tape of operations.

use serde::{Deserialize, Serialize};

/// One entry of a tape. Its operands are the numbers of earlier entries.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Operation {
    /// A constant.
    Number(f64),
    /// ln(1 + z).
    Efolds,
    /// The formula's parameter of this number.
    Parameter(usize),
    /// The weight of this bin in a [`crate::Model::Density`]. A [`Formula`] has no bins.
    #[serde(skip)]
    Bin(usize),
    /// a + b.
    Add(usize, usize),
    /// a − b.
    Subtract(usize, usize),
    /// a b.
    Multiply(usize, usize),
    /// a/b.
    Divide(usize, usize),
    /// e^a.
    Exp(usize),
    /// ln a. At 0 it is −1e100, so that a power of 0 is 0.
    Log(usize),
    /// √a.
    Sqrt(usize),
    /// sin a.
    Sin(usize),
    /// tanh a.
    Tanh(usize),
    /// erf a.
    Erf(usize),
    /// c where a < b, and d elsewhere.
    Below(usize, usize, usize, usize),
}

/// What a formula gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Quantity {
    /// The equation of state.
    W,
    /// The density, which is then divided by its value today.
    Rho,
}

/// w or ρ, as the last entry of a tape. The posterior is zero where that is NaN.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formula {
    /// What it gives.
    pub quantity: Quantity,
    /// Each parameter's name and, if ΛCDM fixes it, its value there.
    pub parameters: Vec<(String, Option<f64>)>,
    /// The operations.
    pub tape: Vec<Operation>,
    /// How many more times than seems needed each panel of the quadrature is halved.
    #[serde(default)]
    pub refine: u32,
}

impl Operation {
    pub(crate) fn operands(self) -> Vec<usize> {
        use Operation::{Add, Below, Divide, Erf, Exp, Log, Multiply, Sin, Sqrt, Subtract, Tanh};
        match self {
            Self::Number(_) | Self::Efolds | Self::Parameter(_) | Self::Bin(_) => vec![],
            Exp(a) | Log(a) | Sqrt(a) | Sin(a) | Tanh(a) | Erf(a) => vec![a],
            Add(a, b) | Subtract(a, b) | Multiply(a, b) | Divide(a, b) => vec![a, b],
            Below(a, b, c, d) => vec![a, b, c, d],
        }
    }
}
