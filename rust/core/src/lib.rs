//! Posteriors for the dark-energy equation of state w(z), at CAMB's accuracy and under a
//! microsecond a point.
//!
//! ```
//! use wde::{DataSet, Description, Model, Observable, Parameter, Posterior, Term, Threads};
//!
//! let hubble = Term::Gaussian {
//!     observables: vec![Observable::at("H", 0.5), Observable::at("H", 1.5)],
//!     mean: vec![92.0, 163.0],
//!     covariance: vec![vec![4.0, 0.0], vec![0.0, 9.0]],
//! };
//! let posterior = Posterior::new(Description {
//!     model: Model::Wcdm,
//!     parameters: vec![Parameter::flat("omegam", 0.1, 0.5), Parameter::flat("w0", -2.0, 0.0)],
//!     data: vec![DataSet { name: "mine".into(), terms: vec![hubble] }],
//!     ..Description::default()
//! })?;
//! let two_walkers = posterior.ln_posterior(&[0.3, -1.0, 0.4, -1.0], &Threads::ONE)?.values;
//! assert!(two_walkers[0] > two_walkers[1]);
//! assert!(posterior.best_fit(&[0.3, -1.0], &[])?.chi2 < 1e-4);
//! # Ok::<(), wde::Error>(())
//! ```

mod bins;
mod cosmology;
mod description;
mod eos;
mod error;
mod fit;
mod kernel;
mod likelihood;
mod mock;
mod numerics;
mod nuts;
mod posterior;
mod prior;
mod proposal;
mod search;
mod space;
mod threads;
mod valley;

pub use bins::{Join, MAX_BINS};
pub use cosmology::MAX_OBSERVABLES;
pub use description::{DataSet, Description, Emulator, Form, Observable, Parameter, Term};
pub use eos::{Eos, Model};
pub use error::{Error, Result};
pub use fit::Fit;
pub use likelihood::supernovae::{STENCIL, interpolation, supernova_nodes};
pub use nuts::{Chains, Draw, Nuts};
pub use posterior::{Batch, Posterior, Predictor};
pub use prior::{CorrelationPrior, Shape, Theory};
pub use proposal::{Proposal, WeightedSample};
pub use threads::Threads;
pub use valley::Valley;
