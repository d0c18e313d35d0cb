//! Arithmetic that knows no cosmology.

pub mod dense;
pub mod linear;
pub mod mixture;
pub mod panels;
pub mod quadrature;
pub mod random;
pub mod real;
pub mod threads;
