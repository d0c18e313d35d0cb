//! A tape laid out on some nodes in x = ln(1 + z), which runs forwards and backwards.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2};
use std::ops::Range;

use faer::Mat;

use super::tape::Tape;
use crate::numerics::real::Real;
use crate::spec::Operation;

/// A run of slots, one for each node, or with a `stride` of 0 one slot for them all.
#[derive(Clone, Copy, Default)]
struct Place {
    start: usize,
    stride: usize,
}

#[derive(Clone)]
struct Step {
    operation: Operation,
    operands: [Place; 4],
    outputs: Range<usize>,
}

#[derive(Clone)]
pub struct Machine {
    steps: Vec<Step>,
    /// The slots that never change, and their values.
    pub constants: Vec<(usize, f64)>,
    /// Each term's coefficient's slot, and its shape (a column) at each node.
    pub coefficients: Vec<usize>,
    pub shapes: Mat<f64>,
    /// The first slot of the rest, which has one for each node.
    pub rest: Option<usize>,
    /// The first slot that it leaves free.
    pub end: usize,
}

/// A slope times a derivative, where a branch that was not taken may be undefined.
#[inline(always)]
fn chained<T: Real>(slope: T, derivative: T) -> T {
    let zero = slope.splat(0.0);
    zero.below(slope * slope, slope * derivative, zero)
}

impl Step {
    #[inline(always)]
    fn forward<T: Real>(&self, values: &mut [T]) {
        let (inputs, outputs) = values.split_at_mut(self.outputs.start);
        // One loop for each operation, so that none branches within it.
        macro_rules! each {
            (|$($name:ident: $k:literal),+| $value:expr) => {
                for (j, output) in outputs[..self.outputs.len()].iter_mut().enumerate() {
                    $(let $name = inputs[self.operands[$k].start + j * self.operands[$k].stride];)+
                    *output = $value;
                }
            };
        }
        match self.operation {
            Operation::Add(..) => each!(|a: 0, b: 1| a + b),
            Operation::Subtract(..) => each!(|a: 0, b: 1| a - b),
            Operation::Multiply(..) => each!(|a: 0, b: 1| a * b),
            Operation::Divide(..) => each!(|a: 0, b: 1| a / b),
            Operation::Exp(_) => each!(|a: 0| a.exponential()),
            Operation::Log(_) => {
                each!(|a: 0| (a * a).below(a.splat(1e-300), a.splat(-1e100), a.logarithm()))
            }
            Operation::Sqrt(_) => each!(|a: 0| a.root()),
            Operation::Sin(_) => each!(|a: 0| a.sine()),
            Operation::Tanh(_) => each!(|a: 0| a.hyperbolic_tangent()),
            Operation::Erf(_) => each!(|a: 0| a.error_function()),
            Operation::Below(..) => {
                each!(|a: 0, b: 1, c: 2, d: 3| a.below(b, c, d) + (a + b) * 0.0)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn backward<T: Real>(&self, values: &[T], slopes: &mut [T]) {
        let (zero, one) = (values[0].splat(0.0), values[0].splat(1.0));
        // Each operand's number, and the derivative by it of the result y.
        macro_rules! each {
            (|$y:pat_param, $a:pat_param, $b:pat_param| $($k:literal => $derivative:expr),+) => {
                for (j, output) in self.outputs.clone().enumerate() {
                    let slot = |k: usize| self.operands[k].start + j * self.operands[k].stride;
                    let (slope, $y, $a, $b) = (slopes[output], values[output], values[slot(0)], values[slot(1)]);
                    $(slopes[slot($k)] += chained(slope, $derivative);)+
                }
            };
        }
        match self.operation {
            Operation::Add(..) => each!(|_, _, _| 0 => one, 1 => one),
            Operation::Subtract(..) => each!(|_, _, _| 0 => one, 1 => zero - one),
            Operation::Multiply(..) => each!(|_, a, b| 0 => b, 1 => a),
            Operation::Divide(..) => each!(|y, _, b| 0 => one / b, 1 => zero - y / b),
            Operation::Exp(_) => each!(|y, _, _| 0 => y),
            Operation::Log(_) => each!(|_, a, _| 0 => zero.below(a, one / a, zero)),
            Operation::Sqrt(_) => each!(|y, _, _| 0 => zero.below(y, one / (y + y), zero)),
            Operation::Sin(_) => each!(|_, a, _| 0 => (a + FRAC_PI_2).sine()),
            Operation::Tanh(_) => each!(|y, _, _| 0 => one - y * y),
            Operation::Erf(_) => {
                each!(|_, a, _| 0 => (zero - a * a).exponential() * FRAC_2_SQRT_PI)
            }
            Operation::Below(..) => {
                each!(|_, a, b| 2 => a.below(b, one, zero), 3 => a.below(b, zero, one));
            }
            _ => {}
        }
    }
}

/// At each `x`, the `needed` entries that no parameter moves. `bins` has a column for each `x`.
pub fn fixed_values(tape: &Tape, needed: &[bool], x: &[f64], bins: &Mat<f64>) -> Vec<Vec<f64>> {
    let mut found: Vec<Vec<f64>> = vec![];
    for (entry, &operation) in tape.operations.iter().enumerate() {
        found.push(match operation {
            _ if tape.varies[entry].with_parameters || !needed[entry] => vec![],
            Operation::Number(value) => vec![value; x.len()],
            Operation::Efolds => x.to_vec(),
            Operation::Bin(i) => bins.row(i).iter().copied().collect(),
            _ => {
                let mut values: Vec<f64> = vec![];
                for operand in operation.operands() {
                    values.extend(&found[operand]);
                }
                let operands = [0, 1, 2, 3].map(|k| Place { start: k * x.len(), stride: 1 });
                let outputs = values.len()..values.len() + x.len();
                values.resize(outputs.end, 0.0);
                Step { operation, operands, outputs: outputs.clone() }.forward(&mut values);
                values.split_off(outputs.start)
            }
        });
    }
    found
}

impl Machine {
    /// It reads the `parameters` from their slots, and takes the slots from `first` for itself.
    pub fn new(
        tape: &Tape,
        x: &[f64],
        bins: &Mat<f64>,
        parameters: &[usize],
        first: usize,
    ) -> Self {
        let (coefficients, shapes): (Vec<_>, Vec<_>) = tape.terms.iter().copied().unzip();
        let running = coefficients.iter().copied().chain(tape.rest);
        let fixed =
            fixed_values(tape, &tape.needed(running.clone().chain(shapes.clone())), x, bins);
        let (mut steps, mut constants, mut end) = (vec![], vec![], first);
        let mut places: Vec<Option<Place>> = vec![None; fixed.len()];
        // A fixed entry gets slots only when something reads it.
        let mut place = |entry: usize, places: &mut [Option<Place>], end: &mut usize| {
            *places[entry].get_or_insert_with(|| {
                let stride = usize::from(tape.varies[entry].with_redshift);
                let (start, count) = (*end, if stride == 0 { 1 } else { x.len() });
                constants.extend((start..start + count).zip(fixed[entry].iter().copied()));
                *end += count;
                Place { start, stride }
            })
        };
        for (entry, needed) in tape.needed(running).into_iter().enumerate() {
            let operation = tape.operations[entry];
            if let Operation::Parameter(i) = operation {
                places[entry] = Some(Place { start: parameters[i], stride: 0 });
            } else if needed && tape.varies[entry].with_parameters {
                let mut operands = [Place::default(); 4];
                for (slot, operand) in operands.iter_mut().zip(operation.operands()) {
                    *slot = place(operand, &mut places, &mut end);
                }
                let start = place(entry, &mut places, &mut end).start;
                steps.push(Step { operation, operands, outputs: start..end });
            }
        }
        let mut start = |entry| place(entry, &mut places, &mut end).start;
        let (coefficients, rest) =
            (coefficients.into_iter().map(&mut start).collect(), tape.rest.map(start));
        let shapes = Mat::from_fn(x.len(), shapes.len(), |j, k| fixed[shapes[k]][j]);
        Self { steps, constants, coefficients, shapes, rest, end }
    }

    #[inline(always)]
    pub fn forward<T: Real>(&self, values: &mut [T]) {
        for step in &self.steps {
            step.forward(values);
        }
    }

    #[inline(always)]
    pub fn backward<T: Real>(&self, values: &[T], slopes: &mut [T]) {
        for step in self.steps.iter().rev() {
            step.backward(values, slopes);
        }
    }

    pub fn cost(&self) -> usize {
        self.steps.iter().map(|step| 8 * step.outputs.len()).sum()
    }
}
