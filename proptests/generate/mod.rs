//! Generates well-typed programs.
//!
//! A program starts as a [`plan`]: a tree of steps, each with a kind and a seed. Writing it out picks
//! the operands of each step from the values in scope, so any step may be deleted and the rest is
//! still a valid program. A step that is written twice gives twins, which a variation then changes in
//! ways that keep its value, or nearly do.

mod branches;
mod graph;
mod loops;
mod memory;
mod module;
mod patterns;
mod plan;
mod scalars;
mod shrink;
mod writer;

use std::fmt;

use proptest::prelude::*;
use proptest::strategy::NewTree;
use proptest::test_runner::TestRunner;
use satura::Module;
use satura::ir::Form;
use satura::verify::run::Seed;

use self::plan::Plan;
pub use self::plan::Theme;
use self::shrink::Shrinker;

/// A program, and a seed for whatever else a property must choose.
#[derive(Clone)]
pub struct Case {
    pub text: String,
    pub seed: Seed,
}

impl Case {
    pub fn module(&self) -> Module {
        Module::parse(&self.text).unwrap_or_else(|error| panic!("{error}\n{}", self.text))
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}\n{}", self.seed, self.module().to_text(Form::Custom))
    }
}

/// The programs of a theme, or of any.
#[derive(Clone, Copy, Debug)]
pub struct Programs(pub Option<Theme>);

impl Programs {
    /// The program for a seed, ready to be shrunk.
    pub fn tree(self, seed: Seed) -> Shrinker {
        Shrinker::new(Plan::new(seed, self.0))
    }
}

impl Strategy for Programs {
    type Tree = Shrinker;
    type Value = Case;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(self.tree(Seed(runner.rng().next_u64())))
    }
}
