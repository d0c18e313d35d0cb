//! Arithmetic that knows no cosmology.

pub mod dense;
pub mod linear;
pub mod quadrature;
pub mod real;
