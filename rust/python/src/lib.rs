//! The extension module `wde_rs._core`: conversions and the thread pool, and no physics.
//!
//! Arrays arrive as contiguous float64 and leave flat. Everything else crosses as JSON.
#![allow(clippy::needless_pass_by_value)] // PyO3 hands over its arguments by value

mod eos;
mod pool;
mod posterior;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Input<'py> = PyReadonlyArrayDyn<'py, f64>;
type Flat<'py> = Bound<'py, PyArray1<f64>>;

#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
fn refuse(error: wde::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn encode(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn parse<T: serde::de::DeserializeOwned>(json: &[u8]) -> PyResult<T> {
    serde_json::from_slice(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pyfunction]
fn needs(observables: &[u8], named: Vec<String>) -> PyResult<String> {
    encode(&wde::needs(&parse::<Vec<_>>(observables)?, &named))
}

#[pyfunction]
fn cosmological_parameters() -> PyResult<String> {
    encode(&wde::cosmological_parameters())
}

#[pyfunction]
fn supernova_nodes(py: Python<'_>, z_min: f64, z_max: f64, count: usize) -> Flat<'_> {
    wde::supernova_nodes(z_min, z_max, count).into_pyarray(py)
}

type Stencils<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray2<f64>>);

#[pyfunction]
fn interpolation<'py>(nodes: Input<'py>, z: Input<'py>) -> PyResult<Stencils<'py>> {
    let [at, z] = [&nodes, &z].map(|array| array.as_array().iter().copied().collect::<Vec<_>>());
    let stencils = wde::interpolation(&at, &z).map_err(refuse)?;
    let first = stencils.iter().map(|(first, _)| i64::from(*first as u32));
    let weights =
        PyArray1::from_iter(nodes.py(), stencils.iter().flat_map(|(_, weights)| *weights));
    Ok((PyArray1::from_iter(nodes.py(), first), weights.reshape([z.len(), wde::STENCIL])?))
}

#[pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use super::{
        cosmological_parameters,
        eos::Eos,
        interpolation, needs,
        pool::{get_threads, set_threads},
        posterior::{Chains, Fit, Posterior, Predictor, Proposal, Valley},
        supernova_nodes,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_BINS: usize = wde::MAX_BINS;
}
