//! The scratch space of one search and of applying its matches. It is reused, so matching a node
//! allocates nothing.

use crate::dialect::scalar::{Bits, Family, Flags};
use crate::egraph::analysis::Facts;
use crate::egraph::terms::Id;
use crate::pdl::bytecode::Reg;

/// What a path through the trie has passed on its way.
#[derive(Clone, Copy)]
pub(super) struct Trail {
    /// It crossed a one-way edge or a node with fast-math flags.
    pub one_way: bool,
    /// The fast-math flags that all its float nodes have, once it has passed one.
    pub common: Option<Flags>,
    /// The flags and the family of the node that it bound last.
    pub flags: Flags,
    pub family: Family,
}

impl Trail {
    pub const START: Trail =
        Trail { one_way: false, common: None, flags: Flags::empty(), family: Family::Arith };

    /// The trail after a one-way edge.
    #[inline]
    pub fn crossing(self) -> Trail {
        Trail { one_way: true, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Cook(u32),
    Run(u32),
}

/// A rule whose pattern and conditions hold.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub action: Action,
    pub trail: Trail,
    /// Where its registers, and then its constants, start in [`Frame::saved`].
    pub start: usize,
}

#[derive(Default)]
pub(super) struct Frame {
    /// A scalar register holds a class in its low half, and in its high half an input value.
    pub registers: Vec<u64>,
    /// The constants of a recipe. One of more than 64 bits is its position in `wide`.
    pub words: Vec<u64>,
    pub wide: Vec<Bits>,
    pub facts: Vec<Facts>,
    pub classes: Vec<Id>,
    pub matches: Vec<Match>,
    pub saved: Vec<u64>,
}

impl Frame {
    pub fn new(size: usize) -> Self {
        Self {
            registers: vec![0; size],
            words: vec![0; size],
            facts: vec![Facts::default(); size],
            classes: vec![Id::from(0); size],
            ..Self::default()
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.wide.clear();
        self.matches.clear();
        self.saved.clear();
    }

    /// The class in a register.
    #[inline]
    pub fn class(&self, reg: Reg) -> Id {
        class_in(self.registers[usize::from(reg)])
    }
}

#[inline]
pub(super) fn class_in(register: u64) -> Id {
    Id::from(register as u32 as usize)
}

#[inline]
pub(super) fn register_for(class: Id) -> u64 {
    usize::from(class) as u64
}
