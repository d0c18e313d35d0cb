//! What is asked of a posterior: its maxima, mock data and samples.

mod fit;
mod mock;
mod newton;
mod nuts;
mod proposal;
mod search;
mod valley;

pub use fit::Fit;
pub use nuts::{Chains, Draw, Nuts};
pub use proposal::{Proposal, WeightedSample};
pub use valley::Valley;
