//! Evaluates classes on one arbitrary input, to tell cheaply which of them cannot be equal.

use smallvec::SmallVec;

use crate::dialect::scalar::{self, Lane, Operator};
use crate::egraph::terms::{Id, Kind, Terms};

/// A class's value on the input, and whether that seems to be its value on all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sample {
    pub word: u64,
    pub is_constant: bool,
}

/// The samples of the classes of one graph. Leaves that are not set have arbitrary ones.
pub(super) struct Samples {
    known: Vec<Option<Sample>>,
    stack: Vec<Id>,
}

fn scramble(seed: u64, word: u64) -> u64 {
    let mixed = (seed ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(27)
}

impl Samples {
    pub fn new(terms: &Terms) -> Self {
        Self { known: vec![None; terms.node_count()], stack: Vec::new() }
    }

    pub fn set(&mut self, leaf: Id, sample: Sample) {
        self.known[usize::from(leaf)] = Some(sample);
    }

    pub fn get(&mut self, terms: &Terms, class: Id) -> Option<Sample> {
        let root = terms.resolve(class);
        self.stack.push(root);
        while let Some(&top) = self.stack.last() {
            if self.known[usize::from(top)].is_none() {
                let (open, node) = (self.stack.len(), terms.form(top));
                let children = node.operands().iter().map(|&child| terms.resolve(child));
                self.stack
                    .extend(children.filter(|&child| self.known[usize::from(child)].is_none()));
                // Only a circle of forwards can make the stack this deep.
                (self.stack.len() <= 4 * self.known.len()).then_some(())?;
                if self.stack.len() > open {
                    continue;
                }
                self.known[usize::from(top)] = Some(self.compute(terms, top));
            }
            self.stack.pop();
        }
        self.known[usize::from(root)]
    }

    /// Each child of the class's form has its sample.
    fn compute(&self, terms: &Terms, class: Id) -> Sample {
        use Operator::{Add, And, Mul, Or, Select, Shl, Sub, Xor};
        if let Some(word) = terms.word(class) {
            return Sample { word, is_constant: true };
        }
        let node = terms.form(class);
        let sample = |&child: &Id| self.known[usize::from(terms.resolve(child))];
        let operands: SmallVec<[Sample; 3]> = node.operands().iter().filter_map(sample).collect();
        let mut words = [0; 3];
        words.iter_mut().zip(&operands).for_each(|(word, sample)| *word = sample.word);
        let width = |class| match terms.lane(terms.sort_of(class)) {
            lane @ (Lane::Int(1..=64) | Lane::Index) => lane.width(),
            _ => None,
        };
        let all_constant = operands.iter().all(|sample| sample.is_constant);
        let result = node.operator().and_then(|operator| {
            if operator == Select && (operands[0].is_constant || operands[1] == operands[2]) {
                return Some(operands[if words[0] == 0 { 2 } else { 1 }]);
            }
            // Only a ring's operators tell much of all inputs by their result on one.
            let is_ring = matches!(operator, Add | Sub | Mul | And | Or | Xor | Shl);
            let is_reflexive = operands.len() == 2 && operands[0] == operands[1];
            let bits = width(class).filter(|_| is_ring || all_constant || is_reflexive)?;
            let word = scalar::eval_word(operator, width(node.operands()[0])?, bits, words)?;
            let has_zero = operands.iter().any(|sample| sample.is_constant && sample.word == 0);
            let vanishes =
                word == 0 && (has_zero || bits > 8 && matches!(operator, Add | Sub | Xor));
            Some(Sample {
                word,
                is_constant: all_constant || vanishes || is_reflexive && operator.is_comparison(),
            })
        });
        result.unwrap_or_else(|| {
            let seed =
                if operands.is_empty() { usize::from(class) as u64 } else { node.head().into() };
            let word = match node.kind() {
                _ if node.is_commutative() => {
                    scramble(seed, scramble(0, words[0]).wrapping_add(scramble(0, words[1])))
                }
                Kind::Result(at) => scramble(words[0], at.into()),
                _ => words.into_iter().fold(seed, scramble),
            };
            Sample {
                word: word & width(class).map_or(u64::MAX, |bits| u64::MAX >> (64 - bits)),
                is_constant: false,
            }
        })
    }
}
