#![doc = include_str!("../README.md")]

// Each module uses only those before it.
mod error;

mod numerics;

mod spec;

mod dark;

mod cosmology;

mod likelihood;

mod posterior;

mod inference;

pub use cosmology::{MAX_OBSERVABLES, cosmological_parameters, needs};
pub use dark::{Eos, MAX_BINS};
pub use error::{Error, Result};
pub use inference::{Chains, Draw, Fit, Nuts, Proposal, Valley, WeightedSample};
pub use likelihood::supernovae::{STENCIL, interpolation, supernova_nodes};
pub use numerics::threads::Threads;
pub use posterior::{Batch, Posterior, Predictor};
pub use spec::{
    CorrelationPrior, DataSet, Declaration, Description, Emulator, Form, Formula, Join, Model,
    Observable, Operation, Parameter, Quantity, Shape, Term, Theory,
};
