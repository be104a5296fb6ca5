//! What satura may assume of an op, by its name.

use std::sync::Arc;

bitflags::bitflags! {
    /// The yes-or-no facts of an op.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// A dialect table describes the op. Without this, no other fact can be ruled out.
        const KNOWN = 1 << 0;
        const TERMINATOR = 1 << 1;
        /// Its regions use no value from outside.
        const ISOLATED = 1 << 2;
        const SYMBOL = 1 << 3;
        const SYMBOL_TABLE = 1 << 4;
        const COMMUTATIVE = 1 << 5;
        const CONSTANT_LIKE = 1 << 6;
        /// Its blocks need no terminator.
        const NO_TERMINATOR = 1 << 7;
        /// In its regions a use may come before its definition.
        const GRAPH_REGIONS = 1 << 8;
        /// It is defined on all operands, so it may run where the input did not run it.
        const SPECULATABLE = 1 << 9;
        /// It talks to other threads, so it is never moved, shared or merged.
        const CONVERGENT = 1 << 10;
        /// Two equal ops give two values, as `freeze` does. An unused one may still go.
        const DISTINCT = 1 << 11;
        /// It also has the effects of the ops in its regions.
        const RECURSIVE_EFFECTS = 1 << 12;
        /// It has a body and a signature, as `func.func` does.
        const FUNCTION = 1 << 13;
    }
}

bitflags::bitflags! {
    /// What an op may do besides computing its results.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
        const ALLOCATE = 1 << 2;
        const FREE = 1 << 3;
        /// Anything else: input and output, or never returning.
        const OTHER = 1 << 4;
    }
}

/// The facts of one op name.
#[derive(Clone, Debug)]
pub struct OpFacts {
    pub traits: Traits,
    /// All of them, for an op that declares none.
    pub effects: Effects,
}

/// The op facts in force: the built-in dialects and a user's own.
#[derive(Clone, Debug, Default)]
pub struct Dialects {}

impl Dialects {
    /// The facts of the op `name`; the most cautious ones if it is not known.
    pub fn facts(&self, _name: &str) -> Arc<OpFacts> {
        Arc::new(OpFacts { traits: Traits::empty(), effects: Effects::all() })
    }
}
