//! The threads that share a batch.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result, ensure};

/// The calling thread, and a rayon pool that helps it. No result depends on their number.
#[derive(Debug, Default)]
pub struct Threads(Option<ThreadPool>);

impl Threads {
    /// The calling thread alone.
    pub const ONE: Self = Self(None);

    /// `count` threads in all, or one for each core.
    pub fn new(count: Option<usize>) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let count = count.unwrap_or_else(cores);
        ensure!((1..=1024).contains(&count), "there must be 1 to 1024 threads, not {count}");
        let pool = (count > 1).then(|| ThreadPoolBuilder::new().num_threads(count - 1).build());
        pool.transpose().map(Self).map_err(|e| Error::Failed(format!("cannot start threads: {e}")))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        1 + self.0.as_ref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Calls `work` on up to `most` threads, which draw on the same `jobs`.
    pub(crate) fn share<J>(
        &self,
        most: usize,
        mut jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut dyn Iterator<Item = J>) + Sync,
    ) {
        let helpers = most.min(self.count()).saturating_sub(1);
        let Some(pool) = self.0.as_ref().filter(|_| helpers > 0) else {
            return work(&mut jobs);
        };
        let (jobs, working) = (Mutex::new(jobs), AtomicUsize::new(helpers));
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        pool.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    work(&mut std::iter::from_fn(next));
                    working.fetch_sub(1, Ordering::Relaxed);
                });
            }
            work(&mut std::iter::from_fn(next));
            // The helpers' last jobs end sooner than a sleeping thread wakes.
            let patience = Instant::now() + Duration::from_micros(50);
            while working.load(Ordering::Relaxed) > 0 && Instant::now() < patience {
                std::hint::spin_loop();
            }
        });
    }
}
