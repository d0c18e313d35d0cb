//! The crate's one error.

/// Bad input, with a message that names the cause.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// A value, or the reason why the input was refused.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error`] with the formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Zeros for `rows` × `columns` results. A failed allocation would end the process.
pub(crate) fn room(rows: usize, columns: usize) -> Result<Vec<f64>> {
    let size = rows.saturating_mul(columns);
    ensure!(size <= 1_000_000_000, "{rows} × {columns} results are over the limit of 1e9 a call");
    Ok(vec![0.0; size])
}
