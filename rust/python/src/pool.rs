//! The process's thread pool, which is started anew after a fork.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use wde::Threads;

use crate::refuse;

struct Pool {
    count: Option<usize>,
    /// The threads, and the process that started them.
    running: Option<(u32, Arc<Threads>)>,
}

/// Taken only under the GIL, so never held across `os.fork`.
fn pool(_: Python<'_>) -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { count: None, running: None });
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    // A child has none of its parent's threads, and must not wait for them to end.
    std::mem::forget(pool.running.take_if(|(owner, _)| *owner != std::process::id()));
    pool
}

pub fn threads(py: Python<'_>) -> PyResult<Arc<Threads>> {
    let mut pool = pool(py);
    if let Some((_, threads)) = &pool.running {
        return Ok(threads.clone());
    }
    let threads = Arc::new(Threads::new(pool.count).map_err(refuse)?);
    pool.running = Some((std::process::id(), threads.clone()));
    Ok(threads)
}

/// Use `count` threads from now on, or one for each core if None. No result depends on it.
#[pyfunction]
#[pyo3(signature = (count))]
pub fn set_threads(py: Python<'_>, count: Option<i64>) -> PyResult<()> {
    let count = count.map(|count| usize::try_from(count).unwrap_or(0));
    let threads = Arc::new(Threads::new(count).map_err(refuse)?);
    *pool(py) = Pool { count, running: Some((std::process::id(), threads)) };
    Ok(())
}

/// The number of threads that share a batch.
#[pyfunction]
pub fn get_threads(py: Python<'_>) -> PyResult<usize> {
    Ok(threads(py)?.count())
}
