//! The outline of a program: what kinds of code it has, and how they nest.

use satura::verify::run::Seed;

/// What a program is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Algebra,
    Branches,
    Loops,
    Memory,
    Symbols,
}

impl Theme {
    pub const ALL: [Theme; 5] =
        [Theme::Algebra, Theme::Branches, Theme::Loops, Theme::Memory, Theme::Symbols];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Any scalar operator.
    Operator,
    /// What one of the built-in rules matches.
    Pattern,
    /// Several operators of one kind over a few values, which is what normal forms are for.
    Chain,
    Condition,
    /// One operator on the same operands, with all its flags and with none.
    FlagTwins,
    /// An operator on constants.
    Folded,
    /// A value, and a term that equals it unless another value is poison.
    Absorbed,
    /// Twin arms that start from values of which different things are known.
    Funnel,
    /// A division that nothing guards.
    Division,
    /// A division that is guarded by a test of its divisor.
    GuardedDivision,
    /// A call of an external function.
    External,
    Unknown,
    Assert,
    Allocate,
    Load,
    Store,
    /// Another name for memory: a view, or one of two objects.
    Alias,
    Escape,
    Call,
    /// Its part, twice.
    Twins,
    If,
    Switch,
    For,
    EqualLoops,
    While,
    /// A block for each part, with any edges between them.
    Graph,
    UnknownRegion,
    Function,
}

/// How often each theme has a kind, whether that is pure, and how many parts it has at most.
const KINDS: [(Kind, [usize; 5], bool, usize); 27] = [
    (Kind::Operator, [20, 16, 14, 8, 12], true, 0),
    (Kind::Pattern, [30, 6, 5, 2, 4], true, 0),
    (Kind::Chain, [16, 4, 4, 1, 2], true, 0),
    (Kind::Condition, [8, 8, 3, 1, 2], true, 0),
    (Kind::FlagTwins, [5, 2, 1, 1, 1], true, 0),
    (Kind::Folded, [6, 1, 0, 0, 1], true, 0),
    (Kind::Absorbed, [6, 1, 0, 0, 0], true, 0),
    (Kind::Funnel, [0, 2, 0, 0, 0], false, 0),
    (Kind::Division, [3, 3, 3, 1, 2], true, 0),
    (Kind::GuardedDivision, [1, 3, 3, 1, 2], true, 0),
    (Kind::External, [4, 8, 4, 4, 3], false, 0),
    (Kind::Unknown, [1, 1, 1, 1, 1], false, 0),
    (Kind::Assert, [1, 1, 1, 1, 1], false, 0),
    (Kind::Allocate, [0, 1, 1, 8, 2], false, 0),
    (Kind::Load, [1, 2, 3, 22, 6], false, 0),
    (Kind::Store, [1, 2, 3, 24, 6], false, 0),
    (Kind::Alias, [0, 0, 0, 4, 1], false, 0),
    (Kind::Escape, [0, 0, 0, 3, 1], false, 0),
    (Kind::Call, [0, 0, 0, 1, 20], true, 0),
    (Kind::Twins, [8, 4, 7, 3, 5], true, 1),
    (Kind::If, [2, 16, 6, 8, 4], true, 2),
    (Kind::Switch, [0, 4, 1, 1, 1], true, 3),
    (Kind::For, [1, 1, 12, 4, 2], true, 1),
    (Kind::EqualLoops, [0, 0, 4, 0, 0], false, 1),
    (Kind::While, [0, 1, 6, 2, 1], true, 2),
    (Kind::Graph, [0, 8, 6, 4, 1], true, 5),
    (Kind::UnknownRegion, [0, 1, 1, 1, 1], false, 1),
];

/// How deep steps nest.
const DEPTH: usize = 3;

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: Kind,
    pub seed: Seed,
    pub parts: Vec<Vec<Step>>,
}

/// A module: its functions, of which each may call those before it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub seed: Seed,
    pub theme: Theme,
    pub functions: Vec<Step>,
}

impl Plan {
    pub fn new(seed: Seed, theme: Option<Theme>) -> Self {
        let theme = theme.unwrap_or(Theme::ALL[seed.with(1).below(Theme::ALL.len())]);
        let count = match theme {
            Theme::Symbols => 2 + seed.with(2).below(4),
            Theme::Memory => 1 + seed.with(2).below(2),
            _ => 1,
        };
        let function = |at: usize| {
            let seed = seed.with(3).with(at as u64);
            let is_last = at + 1 == count;
            let length = if is_last { 2 + seed.below(9) } else { seed.below(5) };
            let is_pure = !is_last && seed.with(1).below(2) == 0;
            let body = steps(seed.with(2), theme, length, usize::from(!is_last), is_pure);
            Step { kind: Kind::Function, seed, parts: vec![body] }
        };
        Self { seed, theme, functions: (0..count).map(function).collect() }
    }
}

fn steps(seed: Seed, theme: Theme, length: usize, depth: usize, is_pure: bool) -> Vec<Step> {
    let weight = |&(_, weights, pure, parts): &(Kind, [usize; 5], bool, usize)| match parts {
        _ if is_pure && !pure => 0,
        0 => weights[theme as usize] * (1 + depth),
        _ => weights[theme as usize] * usize::from(depth < DEPTH),
    };
    let total = KINDS.iter().map(weight).sum();
    let step = |at: usize| {
        let seed = seed.with(at as u64);
        let mut roll = seed.with(1).below(total);
        let passes = |row: &&_| roll.checked_sub(weight(row)).map(|rest| roll = rest).is_none();
        let &(kind, _, _, most) = KINDS.iter().find(passes).unwrap();
        let count = if kind == Kind::Graph { 2 + seed.with(2).below(most - 1) } else { most };
        let pure_thirds = if kind == Kind::EqualLoops { 2 } else { 1 };
        let is_pure = is_pure || theme != Theme::Memory && seed.with(3).below(3) < pure_thirds;
        let part = |at: usize| {
            let seed = seed.with(4).with(at as u64);
            let length = seed.below(4) + usize::from(count == 1);
            steps(seed, theme, length, depth + 1, is_pure)
        };
        Step { kind, seed: seed.with(5), parts: (0..count).map(part).collect() }
    };
    (0..length).map(step).collect()
}
