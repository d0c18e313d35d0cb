//! A tape, checked, and split into Σ coefficient(parameters) × shape(x) and a rest.
//!
//! The sum is a matrix times a vector for each walker. Only the rest is run at every node.

use crate::error::{Result, ensure};
use crate::spec::Operation;

/// The most entries that a tape may have.
pub const MAX_OPERATIONS: usize = 4000;
const MAX_TERMS: usize = 400;

/// What an entry depends on.
#[derive(Clone, Copy, Default)]
pub struct Varies {
    pub with_parameters: bool,
    pub with_redshift: bool,
}

#[derive(Clone, Default)]
pub struct Tape {
    pub operations: Vec<Operation>,
    pub varies: Vec<Varies>,
    /// The entries of each term's coefficient and shape.
    pub terms: Vec<(usize, usize)>,
    pub rest: Option<usize>,
}

impl Tape {
    pub fn new(operations: &[Operation], parameters: usize, bins: usize) -> Result<Self> {
        ensure!(!operations.is_empty(), "the formula is empty");
        ensure!(
            operations.len() <= MAX_OPERATIONS,
            TooLarge: "the formula takes over {MAX_OPERATIONS} operations"
        );
        let mut tape = Self::default();
        for (k, &operation) in operations.iter().enumerate() {
            let known = match operation {
                Operation::Number(value) => value.is_finite(),
                Operation::Parameter(i) => i < parameters,
                Operation::Bin(i) => i < bins,
                _ => operation.operands().iter().all(|&operand| operand < k),
            };
            ensure!(known, "entry {k} of the formula's tape reads something that is not there");
            tape.push(operation);
        }
        tape.split(operations.len() - 1);
        Ok(tape)
    }

    fn push(&mut self, operation: Operation) -> usize {
        let mut varies = Varies {
            with_parameters: matches!(operation, Operation::Parameter(_)),
            with_redshift: matches!(operation, Operation::Efolds | Operation::Bin(_)),
        };
        for operand in operation.operands() {
            varies.with_parameters |= self.varies[operand].with_parameters;
            varies.with_redshift |= self.varies[operand].with_redshift;
        }
        self.operations.push(operation);
        self.varies.push(varies);
        self.operations.len() - 1
    }

    fn times(&mut self, a: usize, b: usize) -> usize {
        match (self.operations[a], self.operations[b]) {
            (Operation::Number(1.0), _) => b,
            (_, Operation::Number(1.0)) => a,
            _ => self.push(Operation::Multiply(a, b)),
        }
    }

    /// Whether an entry can join a coefficient or a shape.
    fn is_factor(&self, entry: usize) -> bool {
        !(self.varies[entry].with_parameters && self.varies[entry].with_redshift)
    }

    /// The coefficient and the shape, one of which has taken this `factor`.
    fn absorb(&mut self, factor: usize, coefficient: usize, shape: usize) -> (usize, usize) {
        if self.varies[factor].with_redshift {
            (coefficient, self.times(shape, factor))
        } else {
            (self.times(coefficient, factor), shape)
        }
    }

    /// Multiplies out the sums and products at the top of `result`.
    fn split(&mut self, result: usize) {
        let (one, minus) = (self.push(Operation::Number(1.0)), self.push(Operation::Number(-1.0)));
        let (mut pending, mut sums) = (vec![(result, (one, one))], 0);
        while let Some((entry, (coefficient, shape))) = pending.pop() {
            match self.operations[entry] {
                _ if self.is_factor(entry) => {
                    let term = self.absorb(entry, coefficient, shape);
                    self.terms.push(term);
                }
                Operation::Add(a, b) if sums < MAX_TERMS => {
                    pending.extend([(a, (coefficient, shape)), (b, (coefficient, shape))]);
                    sums += 1;
                }
                Operation::Subtract(a, b) if sums < MAX_TERMS => {
                    let negative = self.times(coefficient, minus);
                    pending.extend([(a, (coefficient, shape)), (b, (negative, shape))]);
                    sums += 1;
                }
                Operation::Multiply(factor, other) | Operation::Multiply(other, factor)
                    if self.is_factor(factor) =>
                {
                    pending.push((other, self.absorb(factor, coefficient, shape)));
                }
                Operation::Divide(other, divisor) if self.is_factor(divisor) => {
                    let factor = self.push(Operation::Divide(one, divisor));
                    pending.push((other, self.absorb(factor, coefficient, shape)));
                }
                _ => {
                    let shaped = self.times(entry, shape);
                    let part = self.times(shaped, coefficient);
                    self.rest =
                        Some(self.rest.map_or(part, |rest| self.push(Operation::Add(rest, part))));
                }
            }
        }
    }

    /// Whether each entry is needed for the `wanted` ones.
    pub fn needed(&self, wanted: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut needed = vec![false; self.operations.len()];
        for entry in wanted {
            needed[entry] = true;
        }
        for (entry, operation) in self.operations.iter().enumerate().rev() {
            for operand in operation.operands() {
                needed[operand] |= needed[entry];
            }
        }
        needed
    }
}
