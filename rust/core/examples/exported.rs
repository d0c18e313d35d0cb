//! Loads what Python's `Posterior.export` wrote, prints ln P at a point, and times it.
//!
//! `cargo run --release --example exported -- posterior.json 67.5 0.0223 0.119 -0.85 -0.55`

use std::hint::black_box;
use std::time::Instant;

use wde::{Description, Posterior, Threads};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("give a posterior's file, and then its parameters")?;
    let posterior = Posterior::new(Description::from_json(&std::fs::read_to_string(path)?)?)?;
    let point = arguments.map(|value| value.parse()).collect::<Result<Vec<f64>, _>>()?;
    println!("{:?}", posterior.ln_posterior(&point, &Threads::ONE)?.values);

    for walkers in [1, 256, 100_000] {
        let (points, mut least) = (point.repeat(walkers), f64::INFINITY);
        for _ in 0..3 + 10_000 / walkers {
            let began = Instant::now();
            black_box(posterior.ln_posterior(black_box(&points), &Threads::ONE)?);
            least = least.min(began.elapsed().as_secs_f64());
        }
        println!("{walkers} walkers: {:.3} µs each", 1e6 * least / walkers as f64);
    }
    Ok(())
}
