//! [`wde::Eos`] for Python.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::{Flat, Input, encode, parse, refuse};

#[pyclass(frozen, module = "wde_rs._core")]
pub struct Eos(wde::Eos);

#[pymethods]
impl Eos {
    #[new]
    fn new(model: &[u8]) -> PyResult<Self> {
        wde::Eos::new(&parse(model)?).map(Self).map_err(refuse)
    }

    fn declarations(&self) -> PyResult<String> {
        encode(&self.0.declarations())
    }

    fn is_rugged(&self) -> bool {
        self.0.is_rugged()
    }

    fn length(&self) -> Option<f64> {
        self.0.length()
    }

    fn w<'py>(&self, z: Input<'py>, values: Input<'py>, count: usize) -> PyResult<Flat<'py>> {
        Ok(self.0.w(z.as_slice()?, values.as_slice()?, count).map_err(refuse)?.into_pyarray(z.py()))
    }

    fn rho<'py>(&self, z: Input<'py>, values: Input<'py>, count: usize) -> PyResult<Flat<'py>> {
        Ok(self
            .0
            .rho(z.as_slice()?, values.as_slice()?, count)
            .map_err(refuse)?
            .into_pyarray(z.py()))
    }
}
