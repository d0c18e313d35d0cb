//! The model of dark energy, and the prior on it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Formula;

/// The form of w(a).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Model {
    /// w = −1.
    #[default]
    Lcdm,
    /// w = `w0`.
    Wcdm,
    /// w = `w0` + `wa` (1 − a).
    W0wa,
    /// Any formula for w or ρ.
    Formula(Formula),
    /// `w1` … `wN`, from today backwards. The last holds at all earlier times.
    Bins {
        /// The bins' lower edges in a, decreasing.
        edges: Vec<f64>,
        /// How the bins are joined.
        #[serde(flatten)]
        join: Join,
    },
    /// Bins of the density: 1 in the first, then `rho2` … `rhoN`, all over the curve's value today.
    Density {
        /// The bins' lower edges in a, decreasing.
        edges: Vec<f64>,
        /// How the bins are joined.
        #[serde(flatten)]
        join: Join,
    },
}

/// How w passes from one bin to the next.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "join", rename_all = "lowercase", try_from = "Map<String, Value>")]
#[non_exhaustive]
pub enum Join {
    /// w = w_i within bin i.
    Step,
    /// Straight lines in a through the bins' centres, constant beyond the first and last.
    Linear,
    /// w = w_1 + Σ (w_(i+1) − w_i)/2 · [1 + tanh(s (e_i − a)/(e_(i−1) − e_i))].
    Tanh {
        /// s; the paper's is 10.
        sharpness: f64,
    },
    /// The mean of a Gaussian process through the bins' centres, with prior mean −1 and kernel
    /// exp(−Δa²/2ξ²), constant beyond the first and last centre.
    Gp {
        /// ξ. By default the longest, up to two mean widths, with a gain of at most 3.
        length: Option<f64>,
    },
}

/// A stored join may hold the other joins' options too, but no misspelt one.
impl TryFrom<Map<String, Value>> for Join {
    type Error = serde_json::Error;

    fn try_from(fields: Map<String, Value>) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Stored {
            join: String,
            sharpness: Option<f64>,
            length: Option<f64>,
        }
        let Stored { join, sharpness, length } = serde_json::from_value(fields.into())?;
        match (join.as_str(), sharpness) {
            ("step", _) => Ok(Self::Step),
            ("linear", _) => Ok(Self::Linear),
            ("tanh", Some(sharpness)) => Ok(Self::Tanh { sharpness }),
            ("tanh", None) => Err(serde::de::Error::missing_field("sharpness")),
            ("gp", _) => Ok(Self::Gp { length }),
            _ => Err(serde::de::Error::unknown_variant(&join, &["step", "linear", "tanh", "gp"])),
        }
    }
}

/// The class of theories that the coefficients describe.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Theory {
    /// A minimally coupled scalar field; x = a.
    Quintessence,
    /// Generalised Brans–Dicke gravity; x = ln a.
    BransDicke,
    /// Horndeski gravity; x = ln a.
    #[default]
    Horndeski,
}

/// How the correlation falls with distance.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// ρ = exp[−(d/ξ)^n].
    #[default]
    Exp,
    /// ρ = 1/[1 + (d/ξ)^n].
    Cpz,
}

/// A theory's prior on the bins. Each coefficient that is given replaces the theory's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CorrelationPrior {
    /// Sets x and the default coefficients.
    pub theory: Theory,
    /// The form of ρ.
    pub shape: Shape,
    /// α.
    pub alpha: Option<f64>,
    /// β.
    pub beta: Option<f64>,
    /// γ.
    pub gamma: Option<f64>,
    /// ξ.
    pub length: Option<f64>,
    /// n.
    pub power: Option<f64>,
    /// Half the span in a over which the floating mean w̄ averages.
    pub window: Option<f64>,
    /// A fixed w̄, in place of the floating mean.
    pub mean: Option<f64>,
}
