//! Why a call failed.

/// A cause, with a message that names it.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is malformed, or contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// The input is past a stated limit of size.
    #[error("{0}")]
    TooLarge(String),
    /// The posterior is zero wherever it was needed.
    #[error("{0}")]
    Unphysical(String),
    /// A numerical method, or the system, gave up on valid input.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// The same cause, found in the data set or prior of this `name`.
    pub(crate) fn about(mut self, name: &str) -> Self {
        let (Self::Invalid(message)
        | Self::TooLarge(message)
        | Self::Unphysical(message)
        | Self::Failed(message)) = &mut self;
        *message = format!("{name}: {message}");
        self
    }
}

/// A value, or the reason why there is none.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error`] with the formatted message unless the condition holds. The cause is
/// `Invalid` unless another is named.
macro_rules! ensure {
    ($condition:expr, $cause:ident: $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::$cause(format!($($message)+)));
        }
    };
    ($condition:expr, $($message:tt)+) => {
        ensure!($condition, Invalid: $($message)+)
    };
}
pub(crate) use ensure;

/// Zeros for `rows` × `columns` results. A failed allocation would end the process.
pub(crate) fn room(rows: usize, columns: usize) -> Result<Vec<f64>> {
    let size = rows.saturating_mul(columns);
    ensure!(size <= 1_000_000_000, TooLarge: "{rows} × {columns} results are over the limit of 1e9 a call");
    Ok(vec![0.0; size])
}
