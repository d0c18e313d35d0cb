//! What to evaluate: plain, serialisable values.

mod declaration;
mod description;
mod formula;
mod model;
mod term;

pub use declaration::Declaration;
pub use description::{DataSet, Description, Observable, Parameter};
pub use formula::{Formula, Operation, Quantity};
pub use model::{CorrelationPrior, Join, Model, Shape, Theory};
pub use term::{Emulator, Form, Term};
