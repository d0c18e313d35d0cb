//! Random numbers that depend on a seed alone.

use rand::{SeedableRng, rngs::ChaCha8Rng};

/// Each mock and each chain has its own stream of one seed.
pub fn stream(seed: u64, index: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(index);
    rng
}
