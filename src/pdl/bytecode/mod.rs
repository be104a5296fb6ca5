//! One bytecode for all rules: a trie of tests, and for each rule what to do once it has matched.
//!
//! Each rule compiles to a path of [`Instr`]s, with registers numbered in the order of binding.
//! Paths that start alike share that start, and siblings that differ only in a key become one
//! switch, so the cost of a node depends on the rules that nearly match it and not on their number.

mod display;
mod filter;
mod general;
mod number;
mod plain;
mod probe;
mod recipe;
mod scalar;
mod script;
mod trie;

use std::ops::Range;

use ahash::AHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::filter::{CONSTANT, Filter, Outline, fold_tags};
pub(crate) use self::plain::{Literal, PLAIN_REGISTERS, PlainBuild, PlainRule, PlainTest};
pub(crate) use self::recipe::{Build, Calculation, Known, Probe, Recipe, Slot, Ty};
pub(crate) use self::script::{Creation, Edit, Replacement, ResultTypes, Script};
pub(crate) use self::trie::Edge;
use self::trie::Trie;
use super::equation::TypeBound;
use super::natives::Definition;
use super::pattern::Sort;
use crate::dialect::scalar::{Family, Flags};
use crate::ir::Text;

/// A register of the matcher.
pub(crate) type Reg = u16;

/// A position in [`Program::literals`].
pub(crate) type LiteralId = u32;

/// One test. It continues with its block once for each way in which it passes.
///
/// Those marked *switch* continue with the case for the key that they find. The scalar tests keep
/// one class in a register; the others keep an op, an attribute, or a list of classes or types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Instr {
    /// *Switch* on the operator of each node of `class`, with its operands in `out` and on.
    EachNode {
        class: Reg,
        out: Reg,
    },
    /// As `EachNode`, but for the one input op that computes `value`.
    InputOp {
        value: Reg,
        out: Reg,
    },
    /// The node or op bound last has these flags.
    HasFlags(#[serde(with = "number")] Flags),
    /// The node or op bound last is of this family.
    InFamily(#[serde(with = "number")] Family),
    /// Two classes, or two attributes, agree.
    Same(Reg, Reg, Agreement),
    IsConstant(Reg),
    NotConstant(Reg),
    /// *Switch* on a constant, read as signed and as unsigned.
    Integer(Reg),
    SameType(Reg, Reg),
    /// The class's type is within `bound`, or is no number if `or_opaque`.
    Admits {
        class: Reg,
        bound: TypeBound,
        or_opaque: bool,
    },
    /// A rule has matched, if the conditions of this recipe hold.
    Cook(u32),

    /// Each op that defines the first of `values`; a *switch* on its name if `named`.
    EachOp {
        values: Reg,
        out: Reg,
        named: bool,
    },
    /// As `EachOp`, for the ops that use the first of `values`.
    EachUser {
        values: Reg,
        out: Reg,
        named: bool,
    },
    /// The operands of `op`. If they commute, with each choice of the first `picks`.
    EachOrder {
        op: Reg,
        out: Reg,
        picks: u16,
    },
    /// The op was come to through its result at `index`.
    CameThrough {
        op: Reg,
        index: u32,
    },
    /// Passes if the part exists.
    Get {
        part: Part,
        from: Reg,
        out: Reg,
    },
    Load {
        literal: LiteralId,
        out: Reg,
    },
    /// *Switch* on the length of a list.
    Length(Reg),
    AtLeast(Reg, u16),
    SameList(Reg, Reg, Agreement),
    /// *Switch* on which literal an attribute or a type is.
    Literal(Reg, LiteralKind),
    /// Runs one of [`Program::calls`].
    Call(u32),
    /// A rule has matched, and this script rewrites.
    Run(u32),
    /// Notes that so many tests of a rule have passed.
    Reached(u16),
}

/// What it takes for two classes to count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Agreement {
    /// They are no classes, and must be identical.
    Identical,
    /// They are a variable: some class refines both, and the variable then stands for that.
    Joinable,
    /// The first is an op that was matched: it refines the second.
    Reaching,
}

/// What [`Instr::Get`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Part {
    Operands,
    Results,
    ResultTypes,
    Attribute(LiteralId),
    /// One member of a list, as a list.
    Element(u32),
    /// All members of a list but the first.
    Rest,
    /// What follows in a list, if it starts with the list in this register.
    After(Reg),
    /// The list, if it has exactly one member.
    Only,
    /// A group of a list that runs parallel to the operands of `op`.
    OperandGroup {
        op: Reg,
        group: u16,
    },
    /// A group of a list that runs parallel to the results of `op`.
    ResultGroup {
        op: Reg,
        group: u16,
    },
    TypesOfValues,
    TypeOfAttribute,
}

/// What the text of a literal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum LiteralKind {
    OpName,
    AttributeName,
    Attribute,
    Type,
}

/// A call of a native. Its results go to `out` and on.
#[derive(Clone)]
pub(crate) struct NativeCall {
    pub native: Definition,
    pub arguments: Vec<(Reg, Sort)>,
    pub out: Reg,
    pub negated: bool,
}

/// Steps that are tried one after another.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Block {
    start: u32,
    end: u32,
}

impl Block {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A test, and what follows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub instr: Instr,
    /// The block of the first case, which is the only one unless this is a switch.
    pub then: Block,
    cases: Range<u32>,
    /// The keys below 128 that have a case.
    pub keys: u128,
}

/// What follows a test for one key.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Case {
    pub key: i64,
    pub block: Block,
    pub guard: Option<Guard>,
    /// Some rule in the block looks at a further op.
    pub descends: bool,
}

/// No rule in a block can match unless the outline of `class` has one of these bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub class: Reg,
    pub outline: Outline,
}

/// Where a search starts. The first steps of each are applied to the root itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// The built-in rules that simplify.
    Scalar,
    /// The built-in rules that explore.
    Explosive,
    /// A user's scalar rules.
    Exploring,
    /// Scalar rules that test an integer flag, and so run on the input's ops.
    Flagged,
    /// Rules that name their ops.
    General,
    /// Those of them that also have a [`PlainRule`].
    Plain,
    /// Those of them that look at users.
    MultiRoot,
    /// One rule, with a [`Instr::Reached`] after each test.
    Probe,
}

impl Entry {
    const ALL: [Entry; 8] = {
        use Entry::*;
        [Scalar, Explosive, Exploring, Flagged, General, Plain, MultiRoot, Probe]
    };
}

/// All rules, compiled. It belongs to no module. Only its scalar rules can be serialized.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    steps: Vec<Step>,
    /// The cases of each step, sorted by key.
    cases: Vec<Case>,
    entries: [Block; Entry::ALL.len()],
    /// By operator, for the scalar and the explosive entries.
    pub filters: Vec<Filter>,
    pub recipes: Vec<Recipe>,
    #[serde(skip)]
    pub scripts: Vec<Script>,
    #[serde(skip)]
    pub plain: Vec<PlainRule>,
    /// How many ops those build in all.
    #[serde(skip)]
    pub plain_ops: u32,
    #[serde(skip)]
    pub calls: Vec<NativeCall>,
    #[serde(skip)]
    pub literals: Vec<(LiteralKind, Text)>,
    /// How many registers, or slots of a recipe, one rule needs at most.
    pub registers: usize,
    /// How many levels below its root a rule of each entry can look.
    reaches: [usize; Entry::ALL.len()],
    /// A bit for each operator that a user's scalar rule matches.
    #[serde(skip)]
    pub watched_operators: u128,
    /// The names of the ops that rules match.
    #[serde(skip)]
    pub watched_names: Vec<LiteralId>,
    /// Whether a rule matches an op whatever its name.
    pub matches_any_op: bool,
}

impl Program {
    #[inline]
    pub fn entry(&self, entry: Entry) -> Block {
        self.entries[entry as usize]
    }

    #[inline]
    pub fn steps(&self, block: Block) -> &[Step] {
        &self.steps[block.start as usize..block.end as usize]
    }

    #[inline]
    pub fn cases(&self, step: &Step) -> &[Case] {
        &self.cases[step.cases.start as usize..step.cases.end as usize]
    }

    /// How many levels below its root a rule of `entry` can look.
    pub fn reach(&self, entry: Entry) -> usize {
        self.reaches[entry as usize]
    }

    /// Makes a rule's result only refine what it matches.
    pub fn make_one_way(&mut self, rule: u32) {
        if let Ok(at) = self.recipes.binary_search_by_key(&rule, |recipe| recipe.rule) {
            self.recipes[at].one_way = true;
        }
        if let Ok(at) = self.scripts.binary_search_by_key(&rule, |script| script.rule) {
            self.scripts[at].one_way = true;
        }
    }

    /// The case of a switch for `key`.
    #[inline]
    pub fn case(&self, step: &Step, key: i64) -> Option<&Case> {
        match self.cases(step) {
            [only] => Some(only).filter(|case| case.key == key),
            cases => cases.binary_search_by_key(&key, |case| case.key).ok().map(|at| &cases[at]),
        }
    }

    /// The case of a switch on operators for a node's tag.
    #[inline]
    pub fn operator_case(&self, step: &Step, tag: u8) -> Option<&Case> {
        let bit = 1u128.checked_shl(tag.into()).filter(|bit| step.keys & bit != 0)?;
        self.cases.get((step.cases.start + (step.keys & (bit - 1)).count_ones()) as usize)
    }
}

/// Compiles rules one by one into a [`Program`].
#[derive(Default)]
pub(super) struct Compiler {
    program: Program,
    trie: Trie,
    literals: AHashMap<(LiteralKind, Text), LiteralId>,
}

impl Compiler {
    /// A compiler that adds to the scalar rules of `program`.
    pub fn after(program: Program) -> Self {
        Self { program, ..Self::default() }
    }

    fn literal(&mut self, kind: LiteralKind, text: &Text) -> LiteralId {
        *self.literals.entry((kind, text.clone())).or_insert_with(|| {
            self.program.literals.push((kind, text.clone()));
            self.program.literals.len() as LiteralId - 1
        })
    }

    fn add_path(&mut self, entry: Entry, path: &[Edge], registers: usize, reach: usize) {
        self.trie.insert(entry, path);
        self.program.registers = self.program.registers.max(registers);
        let known = &mut self.program.reaches[entry as usize];
        *known = reach.max(*known);
    }

    pub fn finish(mut self) -> Program {
        self.trie.flatten(&mut self.program);
        self.program
    }
}
