//! The scratch space of one search and of applying its matches. It is reused, so matching a node
//! allocates nothing.

use std::ops::Range;

use crate::dialect::scalar::{Bits, Family, Flags};
use crate::egraph::analysis::Facts;
use crate::egraph::terms::{Id, OpaqueId, Visit};
use crate::ir::{Attr, OpName};
use crate::pdl::bytecode::{Outline, Reg};

/// What a path through the trie has passed on its way.
#[derive(Clone, Copy)]
pub(super) struct Trail {
    /// It crossed a one-way edge or a node with fast-math flags.
    pub one_way: bool,
    /// It crossed a one-way edge.
    pub crossed: bool,
    /// It passed an op that is not speculatable.
    pub is_guarded: bool,
    /// It passed a node that has changed since the rules last looked.
    pub is_fresh: bool,
    /// The fast-math flags that all its float nodes have, once it has passed one.
    pub common: Option<Flags>,
    /// The flags and the family of the node that it bound last.
    pub flags: Flags,
    pub family: Family,
}

impl Trail {
    pub const START: Trail = Trail {
        one_way: false,
        crossed: false,
        is_guarded: false,
        is_fresh: true,
        common: None,
        flags: Flags::empty(),
        family: Family::Arith,
    };

    /// The trail after a one-way edge.
    #[inline]
    pub fn crossing(self) -> Trail {
        Trail { one_way: true, crossed: true, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Cook(u32),
    Run(u32),
    Plain(u32),
}

/// A rule whose pattern and conditions hold.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub action: Action,
    pub trail: Trail,
    /// Where its registers, and then its constants, start in [`Frame::saved`].
    pub start: usize,
    /// The nodes that it passed, in [`Frame::visits`].
    pub visits: List,
}

/// A run of classes or of types in [`Frame::lists`]. It fits a register.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    start: u32,
    len: u32,
}

impl List {
    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }

    /// The first `count` members, or all if there are fewer, and the others.
    pub fn split_at(self, count: usize) -> (List, List) {
        let len = count.min(self.len()) as u32;
        (List { len, ..self }, List { start: self.start + len, len: self.len - len })
    }

    /// `len` members from the one at `start` on, if there are so many.
    pub fn slice(self, start: usize, len: usize) -> Option<List> {
        (start.checked_add(len)? <= self.len())
            .then(|| List { start: self.start + start as u32, len: len as u32 })
    }
}

impl From<List> for u64 {
    fn from(list: List) -> u64 {
        u64::from(list.start) << 32 | u64::from(list.len)
    }
}

/// An op that a rule has matched or made.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub name: OpName,
    pub properties: Attr,
    pub attributes: Attr,
    pub operands: List,
    pub types: List,
    /// The values that its regions capture.
    pub captures: List,
    /// The op, if it is an opaque one.
    pub op: Option<OpaqueId>,
    /// The class of its result or of the tuple of them, if it was matched and has no effects.
    pub class: Option<Id>,
    /// The one of several results that the match came through, and the class that stands for it.
    pub through: Option<(u32, Id)>,
    /// Its results, if it was made.
    pub results: Option<List>,
}

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// A scalar register holds a class in its low half, and in its high half an input value.
    pub registers: Vec<u64>,
    /// That of the class in each scalar register.
    pub outlines: Vec<Outline>,
    /// The constants of a recipe. One of more than 64 bits is its position in `wide`.
    pub words: Vec<u64>,
    pub wide: Vec<Bits>,
    pub facts: Vec<Facts>,
    pub classes: Vec<Id>,
    pub matches: Vec<Match>,
    pub saved: Vec<u64>,
    pub lists: Vec<u32>,
    pub views: Vec<View>,
    /// The nodes that the search has passed on its way here, if proofs are recorded.
    pub path: Vec<Visit>,
    visits: Vec<Visit>,
    /// The most tests of a probed rule that have passed, with the registers and lists at that point.
    pub furthest: Option<(u16, Box<Frame>)>,
}

impl Frame {
    pub fn new(size: usize) -> Self {
        Self {
            registers: vec![0; size],
            outlines: vec![0; size],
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
        self.lists.clear();
        self.views.clear();
        self.visits.clear();
    }

    /// Notes a match, with the first `registers` registers.
    #[inline]
    pub fn accept(&mut self, action: Action, trail: Trail, registers: usize) {
        let visits = List { start: self.visits.len() as u32, len: self.path.len() as u32 };
        self.matches.push(Match { action, trail, start: self.saved.len(), visits });
        self.saved.extend_from_slice(&self.registers[..registers]);
        if !self.path.is_empty() {
            self.visits.extend_from_slice(&self.path);
        }
    }

    pub fn visits_of(&self, found: Match) -> &[Visit] {
        &self.visits[found.visits.range()]
    }

    /// The class in a register.
    #[inline]
    pub fn class(&self, reg: Reg) -> Id {
        class_in(self.registers[usize::from(reg)])
    }

    #[inline]
    pub fn attr(&self, reg: Reg) -> Attr {
        Attr(self.registers[usize::from(reg)] as u32)
    }

    pub fn view(&self, reg: Reg) -> View {
        self.views[self.registers[usize::from(reg)] as usize]
    }

    pub fn set_view(&mut self, reg: Reg, view: View) {
        self.registers[usize::from(reg)] = self.views.len() as u64;
        self.views.push(view);
    }

    pub fn list_in(&self, reg: Reg) -> List {
        let register = self.registers[usize::from(reg)];
        List { start: (register >> 32) as u32, len: register as u32 }
    }

    /// The members of the list in a register.
    pub fn items(&self, reg: Reg) -> &[u32] {
        &self.lists[self.list_in(reg).range()]
    }

    pub fn classes_in(&self, reg: Reg) -> impl Iterator<Item = Id> {
        self.items(reg).iter().map(|&class| Id::from(class as usize))
    }

    /// The list of all that was appended to `lists` from `start` on.
    pub fn list_since(&self, start: usize) -> List {
        List { start: start as u32, len: (self.lists.len() - start) as u32 }
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = u32>) -> List {
        let start = self.lists.len();
        self.lists.extend(items);
        self.list_since(start)
    }

    pub fn list_of_classes(&mut self, classes: impl IntoIterator<Item = Id>) -> List {
        self.list(classes.into_iter().map(|class| usize::from(class) as u32))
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
