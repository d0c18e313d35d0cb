//! Makes a posterior from its own arrays, and samples it with NUTS.
//!
//! `cargo run --release --example own_arrays`

use wde::{
    CorrelationPrior, DataSet, Description, Join, Model, Nuts, Observable, Parameter, Posterior,
    Term, Threads,
};

fn main() -> wde::Result<()> {
    // A made-up survey of H(z) with 2% errors, in a flat universe with Ω_m = 0.3 and w = −1.
    let z: Vec<f64> = (1..=20).map(|k| 0.1 * f64::from(k)).collect();
    let hubble: Vec<f64> =
        z.iter().map(|z| 70.0 * (0.3 * (1.0 + z).powi(3) + 0.7).sqrt()).collect();
    let variance = |i: usize, j: usize| if i == j { (0.02 * hubble[i]).powi(2) } else { 0.0 };
    let survey = Term::Gaussian {
        observables: z.iter().map(|&z| Observable::at("H", z)).collect(),
        covariance: (0..z.len()).map(|i| (0..z.len()).map(|j| variance(i, j)).collect()).collect(),
        mean: hubble,
    };

    let mut parameters =
        vec![Parameter::flat("H0", 40.0, 100.0), Parameter::flat("omegam", 0.1, 0.5)];
    parameters.extend(["w1", "w2", "w3"].map(|name| Parameter::flat(name, -3.0, 0.0)));
    let posterior = Posterior::new(Description {
        model: Model::Bins { edges: vec![0.75, 0.5, 0.25], join: Join::Tanh { sharpness: 10.0 } },
        parameters,
        prior: Some(CorrelationPrior::default()),
        data: vec![DataSet { name: "survey".into(), terms: vec![survey] }],
        ..Description::default()
    })?;

    let best = posterior.best_fit(&[67.0, 0.33, -0.9, -0.9, -0.9], &[])?;
    let chains = Nuts::default().start(&posterior, &best.point, &Threads::new(None)?)?;
    let draws = chains.take(2000).collect::<wde::Result<Vec<_>>>()?.concat();
    for (i, parameter) in posterior.parameters().iter().enumerate() {
        let moment = |k| draws.iter().map(|d| d.point[i].powi(k)).sum::<f64>() / draws.len() as f64;
        println!(
            "{} {:.3} ± {:.3}",
            parameter.name,
            moment(1),
            (moment(2) - moment(1).powi(2)).sqrt()
        );
    }
    Ok(())
}
