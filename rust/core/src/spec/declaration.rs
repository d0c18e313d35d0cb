//! Parameters, as the model or the stage that has them declares them.

use serde::Serialize;

/// What there is to know about a parameter before anyone gives it a range.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Declaration {
    /// Its name in a [`crate::Description`].
    pub name: String,
    /// Its symbol, in LaTeX.
    pub label: String,
    /// Its default range.
    pub range: (f64, f64),
    /// What no range may pass: beyond these it means nothing, or is not computed accurately.
    pub limits: (f64, f64),
    /// A plausible value. For a model's parameter, the one that gives ΛCDM.
    pub start: f64,
    /// A name that stands for it and its like, as `w` does for every bin.
    pub alias: Option<String>,
    /// A value at which every range is cut, since the posterior is zero above it.
    pub ceiling: Option<f64>,
}

impl Declaration {
    pub(crate) fn new(name: &str, label: &str, range: (f64, f64), start: f64) -> Self {
        let (name, label) = (name.into(), label.into());
        Self { name, label, range, limits: range, start, alias: None, ceiling: None }
    }

    pub(crate) fn limits(self, least: f64, most: f64) -> Self {
        Self { limits: (least, most), ..self }
    }

    /// A value of w.
    pub(crate) fn w(name: &str, label: &str) -> Self {
        let w = Self::new(name, label, (-3.0, 1.0), -1.0).limits(-20.0, 20.0);
        Self { alias: Some("w".into()), ..w }
    }

    /// The same value of w, where it holds at early times.
    pub(crate) fn early(self) -> Self {
        Self { ceiling: Some(0.0), ..self }
    }
}
