//! Finds how far the matches of one rule get in a graph, and says which test stops the best.

use std::sync::Arc;

use ahash::AHashMap;

use super::frame::Frame;
use super::search::{Candidate, Search};
use super::views::Users;
use super::{Linked, Matcher};
use crate::dialect::scalar::Operator;
use crate::egraph::terms::{Id, Kind, Terms};
use crate::ir::Type;
use crate::pdl::bytecode::{Edge, Entry, Instr, LiteralId, LiteralKind, Part, Program, Reg};

/// One rule, compiled so that a search tells how many of its tests pass.
pub struct Probe {
    linked: Arc<Linked>,
    program: Program,
    path: Vec<Edge>,
    entry: Entry,
    /// The rule's number.
    pub rule: u32,
}

/// The best match of a rule in one graph.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The node at which it starts.
    pub root: Id,
    /// How many of the rule's tests it passes.
    pub passed: usize,
    /// The test that it fails, as a clause.
    pub failure: Option<String>,
}

impl Probe {
    /// The probe for the rule with this number.
    pub fn new(linked: &Arc<Linked>, rule: u32) -> Option<Self> {
        let (entry, path) = linked.program().path_of(rule)?;
        let (program, path) = linked.program().probing(&path);
        Some(Self { linked: linked.clone(), program, path, entry, rule })
    }

    /// The op that the rule starts at, in quotes.
    pub fn root_name(&self) -> String {
        self.path.first().map_or_else(String::new, |&edge| self.op_name(edge))
    }

    /// Whether the rule tests integer flags, which a probe leaves out.
    pub fn tests_flags(&self) -> bool {
        self.entry == Entry::Flagged
    }

    /// Whether the rule runs only at maximal effort.
    pub fn is_explosive(&self) -> bool {
        self.entry == Entry::Explosive
    }

    /// The match that passes the most tests; `None` if the graph has no op to start at.
    pub fn best_attempt(&self, terms: &Terms) -> Option<Attempt> {
        let matcher = Matcher::new(self.linked.clone());
        let users = (self.entry == Entry::MultiRoot).then(|| Users::new(terms));
        let mut frame = Frame::new(self.program.registers);
        let mut best = None;
        for id in (0..terms.node_count()).map(Id::from) {
            if !terms.is_live(id) || terms.is_above_pinned(id) {
                continue;
            }
            let before = frame.furthest.as_ref().map(|furthest| furthest.0);
            let mut search = Search::exploring(&matcher, terms, &mut frame);
            (search.program, search.users) = (&self.program, users.as_ref());
            if matches!(self.entry, Entry::General | Entry::Plain | Entry::MultiRoot) {
                search.start_at_op(Entry::Probe, id);
            } else if let Some(root) = Candidate::unfiltered(terms, terms.node(id), true) {
                search.start_at_node(Entry::Probe, id, &root);
            }
            if !frame.matches.is_empty() {
                return Some(Attempt { root: id, passed: self.path.len(), failure: None });
            }
            if frame.furthest.as_ref().map(|furthest| furthest.0) != before {
                best = Some(id);
            }
            frame.clear();
        }
        let (passed, state) = frame.furthest?;
        let failure = Some(self.describe(&matcher, terms, &state, passed.into()));
        Some(Attempt { root: best?, passed: passed.into(), failure })
    }

    fn text(&self, literal: i64) -> &str {
        &self.program.literals[literal as LiteralId as usize].1
    }

    fn op_name(&self, (instr, key): Edge) -> String {
        match instr {
            Instr::EachNode { .. } => format!("`{}`", Operator::ALL[key as usize].name()),
            Instr::EachOp { named: true, .. } | Instr::EachUser { named: true, .. } => {
                format!("`{}`", self.text(key))
            }
            _ => "any op".into(),
        }
    }

    /// What each register holds after the first `passed` tests, in words.
    fn register_names(&self, passed: usize) -> AHashMap<Reg, String> {
        let mut names = AHashMap::from([(0, "the root".to_owned())]);
        for &(instr, key) in &self.path[..passed] {
            let of = |reg: Reg| names.get(&reg).cloned().unwrap_or_default();
            let (out, name) = match instr {
                Instr::EachNode { out, .. } => {
                    let op = self.op_name((instr, key));
                    let arity = Operator::ALL[key as usize].arity() as Reg;
                    names.extend((0..arity).map(|at| (out + at, format!("operand {at} of {op}"))));
                    continue;
                }
                Instr::EachOp { out, .. } | Instr::EachUser { out, .. } => {
                    (out, self.op_name((instr, key)))
                }
                Instr::EachOrder { op, out, .. } => (out, format!("the operands of {}", of(op))),
                Instr::Get { part, from, out } => (out, self.part_name(part, &of(from))),
                Instr::Load { literal, out } => (out, format!("`{}`", self.text(literal.into()))),
                Instr::Call(call) => {
                    let call = &self.program.calls[call as usize];
                    let results = call.out..call.out + call.native.results().len() as Reg;
                    let name = format!("the result of `{}`", call.native.name());
                    names.extend(results.map(|out| (out, name.clone())));
                    continue;
                }
                _ => continue,
            };
            names.insert(out, name);
        }
        names
    }

    fn part_name(&self, part: Part, whole: &str) -> String {
        let member = |at: u32| match whole.split_once("s of ") {
            Some((kind, owner)) if !kind.contains("later") => {
                format!("{} {at} of {owner}", kind.trim_start_matches("the "))
            }
            _ => format!("the first of {whole}"),
        };
        match part {
            Part::Operands => format!("the operands of {whole}"),
            Part::Results => format!("the results of {whole}"),
            Part::ResultTypes => format!("the result types of {whole}"),
            Part::Attribute(name) => {
                format!("the attribute `{}` of {whole}", self.text(name.into()))
            }
            Part::Element(at) => member(at),
            Part::OperandGroup { group, .. } | Part::ResultGroup { group, .. } => {
                member(group.into())
            }
            Part::Rest | Part::After(_) => whole.replacen("the operands", "the later operands", 1),
            Part::Only => whole.into(),
            Part::TypesOfValues | Part::TypeOfAttribute => format!("the type of {whole}"),
        }
    }

    /// The test after the first `passed`, and what it finds in `state`.
    fn describe(&self, matcher: &Matcher, terms: &Terms, state: &Frame, passed: usize) -> String {
        let (cx, names) = (terms.setting.cx, self.register_names(passed));
        let of = |reg: Reg| names.get(&reg).map_or("", String::as_str);
        let forms =
            |class: Option<Id>| class.map_or("missing".into(), |it| forms(matcher, terms, it));
        let edge @ (instr, key) = self.path[passed];
        match instr {
            Instr::EachNode { class, .. } => {
                format!(
                    "{} is {}, not {}",
                    of(class),
                    forms(Some(state.class(class))),
                    self.op_name(edge)
                )
            }
            Instr::EachOp { values, .. } => {
                let place = match of(values) {
                    list if list.contains("operands of") => self.part_name(Part::Element(0), list),
                    single => single.into(),
                };
                format!(
                    "{place} is {}, not {}",
                    forms(state.classes_in(values).next()),
                    self.op_name(edge)
                )
            }
            Instr::EachUser { values, .. } => {
                format!("{} is not used by {}", of(values), self.op_name(edge))
            }
            Instr::Same(a, b, _) | Instr::SameList(a, b, _) => {
                format!("{} is not the same as {}", of(b), of(a))
            }
            Instr::SameType(a, b) => format!("{} and {} differ in type", of(a), of(b)),
            Instr::IsConstant(reg) => format!("{} is no constant", of(reg)),
            Instr::NotConstant(reg) => format!("{} is a constant", of(reg)),
            Instr::Integer(reg) => format!("{} is not {key}", of(reg)),
            Instr::HasFlags(flags) => {
                let flags: Vec<_> = flags.iter_names().map(|it| it.0.to_lowercase()).collect();
                format!("an op lacks the flag {}", flags.join(" or "))
            }
            Instr::InFamily(family) => format!("an op is not in the `{}` dialect", family.name()),
            Instr::Admits { class, .. } => {
                let ty = cx.show_type(terms.ty(terms.sort_of(state.class(class))));
                format!("{} has the type `{ty}`, which the rule is not for", of(class))
            }
            Instr::Length(list) => {
                format!("{} number {}, not {key}", of(list), state.items(list).len())
            }
            Instr::AtLeast(list, count) => format!("{} are fewer than {count}", of(list)),
            Instr::CameThrough { op, index } => {
                format!("the operand is not result {index} of {}", of(op))
            }
            Instr::Get { part: Part::After(results), from, .. } => {
                format!("{} do not start with all {}", of(from), of(results))
            }
            Instr::Get { part, from, .. } => {
                format!("{} is missing", self.part_name(part, of(from)))
            }
            Instr::Literal(reg, kind) => {
                let types = || state.items(reg).iter().map(|&ty| cx.show_type(Type(ty)));
                let found = match kind {
                    LiteralKind::Type => types().collect::<Vec<_>>().join(", "),
                    _ => cx.show_attr(state.attr(reg)),
                };
                format!("{} is `{found}`, not `{}`", of(reg), self.text(key))
            }
            Instr::Call(call) => {
                let call = &self.program.calls[call as usize];
                let arguments: Vec<_> = call.arguments.iter().map(|it| of(it.0)).collect();
                let outcome = if call.negated { "holds" } else { "fails" };
                format!("`{}` {outcome} on {}", call.native.name(), arguments.join(" and "))
            }
            _ => "a condition on its constants, or on what is known of its values, does not hold"
                .into(),
        }
    }
}

/// The kinds of op that compute a class, in words.
fn forms(matcher: &Matcher, terms: &Terms, class: Id) -> String {
    const MOST: usize = 4;
    let cx = terms.setting.cx;
    let name = |id: Id| {
        let mut node = terms.node(id);
        if let Kind::Result(_) = node.kind() {
            node = terms.form(node.operands()[0]);
        }
        match node.kind() {
            Kind::Opaque(op) => Some(format!("`{}`", cx.name(terms.op(op).name))),
            Kind::Scalar(_) => {
                let readings = matcher.readings.borrow_mut().of(terms, node);
                readings.first().map(|reading| format!("`{}`", cx.name(reading.0)))
            }
            Kind::Constant | Kind::Poison => Some("a constant".to_owned()),
            _ => None,
        }
    };
    let classes = terms.reachable(class);
    let mut names: Vec<String> =
        classes.iter().flat_map(|&it| terms.members(it)).filter_map(name).collect();
    names.sort_unstable();
    names.dedup();
    names.truncate(MOST);
    if names.is_empty() {
        return "an argument, or the result of an op with effects".into();
    }
    names.join(" or ")
}
