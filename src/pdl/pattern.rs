//! The one form that PDL and PDLL are both read into: a list of definitions, as in the PDL dialect.
//!
//! A definition refers only to earlier ones. Attributes and types stay text, so that a pattern
//! belongs to no module.

use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::natives::Linkage;
use crate::ir::Text;

/// A position in [`Pattern::defs`].
pub(crate) type Var = u32;

/// A short list of definitions.
pub(crate) type Vars = SmallVec<[Var; 4]>;

/// A place in one of the files that a set of rules was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: u32,
    pub offset: u32,
}

/// What is wrong with a rule, and where.
#[derive(Debug)]
pub(crate) struct Fault {
    pub place: Place,
    pub message: String,
}

/// The outcome of a step of reading a rule.
pub(crate) type Checked<T> = Result<T, Box<Fault>>;

impl Place {
    /// Fails with `message` at this place.
    #[cold]
    pub fn fail<T>(self, message: impl fmt::Display) -> Checked<T> {
        Err(Box::new(Fault { place: self, message: message.to_string() }))
    }
}

/// What kind of thing a definition stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// An attribute.
    Attr,
    /// An op.
    Op,
    /// A type.
    Type,
    /// A list of types.
    TypeRange,
    /// A value.
    Value,
    /// A list of values.
    ValueRange,
}

impl Sort {
    /// Whether it is a list.
    pub(crate) fn is_range(self) -> bool {
        matches!(self, Sort::TypeRange | Sort::ValueRange)
    }

    /// The sort of a list's members; any other sort itself. PDLL takes either for the other.
    pub(crate) fn element(self) -> Sort {
        match self {
            Sort::ValueRange => Sort::Value,
            Sort::TypeRange => Sort::Type,
            other => other,
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What to match, followed by what to do then.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    pub name: Option<Text>,
    pub place: Place,
    pub benefit: u16,
    pub defs: Vec<Def>,
    /// Where the rewrite begins in `defs`.
    pub rewrite: Var,
    /// The op that the rewrite names as its root.
    pub root: Option<Var>,
    /// How much of [`Pattern::MOST_PARTS`] is used.
    pub parts: usize,
}

/// One line of a pattern.
#[derive(Clone, Debug)]
pub(crate) struct Def {
    pub kind: DefKind,
    pub place: Place,
}

/// What a [`Def`] matches or, in the rewrite, makes.
#[derive(Clone, Debug, Hash)]
pub(crate) enum DefKind {
    Type(Option<Text>),
    Types(Option<Box<[Text]>>),
    Attribute {
        value: Option<Text>,
        ty: Option<Var>,
    },
    Operand {
        ty: Option<Var>,
    },
    Operands {
        types: Option<Var>,
    },
    Operation(Operation),
    Result {
        op: Var,
        index: u32,
    },
    /// A group of results, or all of them. A `single` group has exactly one.
    Results {
        op: Var,
        group: Option<u32>,
        single: bool,
    },
    Range {
        parts: Vars,
        sort: Sort,
    },
    Call(Call),
    CallResult {
        call: Var,
        sort: Sort,
    },
    /// `with` is one op, or values and ranges of them.
    Replace {
        op: Var,
        with: Vars,
    },
    Erase(Var),
}

/// An op, by its parts.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Operation {
    pub name: Option<Text>,
    pub operands: Vars,
    pub attributes: Vec<(Text, Var)>,
    pub types: Vars,
}

/// A call of a native constraint or rewrite.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub name: Text,
    pub linkage: Linkage,
    pub arguments: Vars,
    pub results: SmallVec<[Sort; 4]>,
    pub negated: bool,
}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.arguments, &self.results, self.negated).hash(state);
    }
}

impl Pattern {
    /// The most definitions, and members of their lists, in one pattern. It bounds the registers
    /// that a pattern needs, and the depth of every walk over one.
    pub const MOST_PARTS: usize = 4000;

    /// Appends a definition.
    pub fn push(&mut self, kind: DefKind, place: Place) -> Checked<Var> {
        self.parts += 1 + match &kind {
            DefKind::Operation(op) => op.operands.len() + op.attributes.len() + op.types.len(),
            DefKind::Types(Some(types)) => types.len(),
            DefKind::Range { parts: list, .. } | DefKind::Replace { with: list, .. } => list.len(),
            _ => 0,
        };
        if self.parts > Self::MOST_PARTS {
            return self
                .place
                .fail(format!("this pattern has more than {} parts", Self::MOST_PARTS));
        }
        self.defs.push(Def { kind, place });
        Ok(self.defs.len() as Var - 1)
    }

    /// Appends a call and its results, which follow it in order.
    pub fn push_call(&mut self, call: Call, place: Place) -> Checked<Var> {
        let results = call.results.clone();
        let call = self.push(DefKind::Call(call), place)?;
        for sort in results {
            self.push(DefKind::CallResult { call, sort }, place)?;
        }
        Ok(call)
    }

    /// A number that depends only on what the pattern says, and is the same on every machine.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        self.defs.iter().for_each(|def| def.kind.hash(&mut hasher));
        hasher.finish()
    }

    pub fn kind(&self, var: Var) -> &DefKind {
        &self.defs[var as usize].kind
    }

    pub fn place_of(&self, var: Var) -> Place {
        self.defs[var as usize].place
    }

    /// The definitions of the match.
    pub fn matched(&self) -> impl DoubleEndedIterator<Item = (Var, &DefKind)> {
        (0..self.rewrite).map(|var| (var, self.kind(var)))
    }

    /// The definitions of the rewrite.
    pub fn rewritten(&self) -> impl DoubleEndedIterator<Item = (Var, &DefKind)> {
        (self.rewrite..self.defs.len() as Var).map(|var| (var, self.kind(var)))
    }

    /// The op that `var` defines, if it defines one by its parts.
    pub fn operation(&self, var: Var) -> Option<&Operation> {
        match self.kind(var) {
            DefKind::Operation(operation) => Some(operation),
            _ => None,
        }
    }

    /// What `var` stands for; `None` for a statement.
    pub fn sort(&self, var: Var) -> Option<Sort> {
        Some(match *self.kind(var) {
            DefKind::Type(_) => Sort::Type,
            DefKind::Types(_) => Sort::TypeRange,
            DefKind::Attribute { .. } => Sort::Attr,
            DefKind::Operand { .. }
            | DefKind::Result { .. }
            | DefKind::Results { single: true, .. } => Sort::Value,
            DefKind::Operands { .. } | DefKind::Results { .. } => Sort::ValueRange,
            DefKind::Operation(_) => Sort::Op,
            DefKind::Range { sort, .. } | DefKind::CallResult { sort, .. } => sort,
            DefKind::Call(_) | DefKind::Replace { .. } | DefKind::Erase(_) => return None,
        })
    }

    /// Whether `var` stands for a list.
    pub fn is_range(&self, var: Var) -> bool {
        self.sort(var).is_some_and(Sort::is_range)
    }

    /// The op that `var` is one or more results of.
    pub fn producer(&self, var: Var) -> Option<Var> {
        match *self.kind(var) {
            DefKind::Result { op, .. } | DefKind::Results { op, .. } => Some(op),
            _ => None,
        }
    }

    /// The matched ops whose results no other matched op uses; the rewrite's root first.
    pub fn roots(&self) -> Vec<Var> {
        let mut is_used = vec![false; self.rewrite as usize];
        let operands =
            self.matched().filter_map(|(var, _)| self.operation(var)).flat_map(|op| &op.operands);
        for producer in operands.filter_map(|&operand| self.producer(operand)) {
            is_used[producer as usize] = true;
        }
        let is_root = |&var: &Var| self.operation(var).is_some() && !is_used[var as usize];
        let mut roots: Vec<Var> = (0..self.rewrite).filter(is_root).collect();
        roots.sort_by_key(|&var| Some(var) != self.root);
        roots
    }

    /// The op whose place the new op `var` takes, with all its results.
    pub fn replaced_by(&self, var: Var) -> Option<Var> {
        let is_whole = |with: Var| {
            with == var
                || matches!(*self.kind(with), DefKind::Results { op, group: None, .. } if op == var)
        };
        self.rewritten().find_map(|(_, kind)| match kind {
            DefKind::Replace { op, with } if with.len() == 1 && is_whole(with[0]) => Some(*op),
            _ => None,
        })
    }

    /// The definitions that `var` refers to.
    pub fn uses(&self, var: Var) -> Vars {
        match self.kind(var) {
            DefKind::Type(_) | DefKind::Types(_) => Vars::new(),
            DefKind::Attribute { ty, .. }
            | DefKind::Operand { ty }
            | DefKind::Operands { types: ty } => ty.iter().copied().collect(),
            DefKind::Operation(op) => {
                let attributes = op.attributes.iter().map(|entry| &entry.1);
                op.operands.iter().chain(attributes).chain(&op.types).copied().collect()
            }
            DefKind::Result { op, .. }
            | DefKind::Results { op, .. }
            | DefKind::CallResult { call: op, .. }
            | DefKind::Erase(op) => Vars::from_slice(&[*op]),
            DefKind::Range { parts, .. } => parts.clone(),
            DefKind::Call(call) => call.arguments.clone(),
            DefKind::Replace { op, with } => [*op].into_iter().chain(with.clone()).collect(),
        }
    }
}
