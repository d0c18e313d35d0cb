//! The named forms of w(a) that are linear in their parameters. A new one is an entry of [`FORMS`].

use crate::spec::Declaration;

/// w(a) = −1 + Σ b_i(a) (p_i − λ_i), where the λ_i are the parameters' values in ΛCDM.
#[non_exhaustive]
pub struct NamedForm {
    /// The name of the model.
    pub kind: &'static str,
    /// The formula, for people.
    pub formula: &'static str,
    /// The papers to cite.
    pub citations: &'static [&'static str],
    pub(crate) parameters: fn() -> Vec<Declaration>,
    /// The b_i at scale factor a.
    pub(crate) basis: fn(f64) -> Vec<f64>,
}

/// Every named form.
pub static FORMS: &[NamedForm] = &[
    NamedForm {
        kind: "lcdm",
        formula: "w = −1",
        citations: &[],
        parameters: Vec::new,
        basis: |_| vec![],
    },
    NamedForm {
        kind: "wcdm",
        formula: "w = w0",
        citations: &[],
        parameters: || vec![w0().early()],
        basis: |_| vec![1.0],
    },
    NamedForm {
        kind: "w0wa",
        formula: "w = w0 + wa (1 − a)",
        citations: &[
            "Chevallier & Polarski 2001, gr-qc/0009008 (w0wa)",
            "Linder 2003, astro-ph/0208512 (w0wa)",
        ],
        parameters: || vec![w0(), wa()],
        basis: |a| vec![1.0, 1.0 - a],
    },
    NamedForm {
        kind: "jbp",
        formula: "w = w0 + wa a (1 − a)",
        citations: &["Jassal, Bagla & Padmanabhan 2005, astro-ph/0404378 (the model)"],
        parameters: || vec![w0().early(), wa()],
        basis: |a| vec![1.0, a * (1.0 - a)],
    },
];

fn w0() -> Declaration {
    Declaration::w("w0", "w_0")
}

fn wa() -> Declaration {
    Declaration::new("wa", "w_a", (-3.0, 2.0), 0.0).limits(-20.0, 20.0)
}
