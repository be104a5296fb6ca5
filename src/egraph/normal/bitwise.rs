//! Gives and, or and xor their truth tables, and relates the classes that have the same one.
//!
//! A constant other than 0 and -1 is an atom like any other.

use hashbrown::HashTable;

use super::plan::{Builder, PLAIN, Plan};
use super::ring::Ring;
use super::truth::Function;
use super::{MEMBERS, is_current, mix};
use crate::egraph::terms::{Id, Node, Terms};

const NAME: &str = "truth-table";

struct Form {
    function: Function,
    /// The size of the shortest spelling that the graph has.
    ops: u32,
    node: Id,
}

/// The truth tables of a graph.
#[derive(Default)]
pub(super) struct Forms {
    forms: Vec<Form>,
    /// One more than the node's place in `forms`; 0 without one.
    of_node: Vec<u32>,
    /// The first form of each function of more than one op.
    index: HashTable<u32>,
}

impl Forms {
    #[inline]
    fn get(&self, id: Id) -> Option<&Form> {
        self.forms.get((*self.of_node.get(usize::from(id))? as usize).checked_sub(1)?)
    }

    fn lookup(&self, function: &Function) -> Option<(Id, u32)> {
        let at = self
            .index
            .find(hash_of(function), |&at| self.forms[at as usize].function == *function)?;
        Some((self.forms[*at as usize].node, self.forms[*at as usize].ops))
    }

    /// Returns the form's place.
    fn store(&mut self, form: Form, is_indexed: bool) -> usize {
        let (at, node) = (self.forms.len(), usize::from(form.node));
        if is_indexed {
            let rehash = |&at: &u32| hash_of(&self.forms[at as usize].function);
            self.index.insert_unique(hash_of(&form.function), at as u32, rehash);
        }
        self.forms.push(form);
        if self.of_node.len() <= node {
            self.of_node.resize(2 * node + 64, 0);
        }
        self.of_node[node] = at as u32 + 1;
        at
    }
}

fn hash_of(function: &Function) -> u64 {
    let atoms = function.atoms.iter().map(|&atom| usize::from(atom) as u64);
    mix(atoms.fold(mix(0, function.table), mix), 0)
}

/// The bitwise function that a class is, and how many ops it takes.
#[inline]
pub(super) fn function_of<'a>(terms: &'a Terms, class: Id) -> Option<(&'a Function, u32)> {
    let mut forms =
        terms.members(class).take(MEMBERS).filter_map(|id| terms.normal.bitwise.get(id));
    let first = forms.next()?;
    let best = forms.fold(first, |best, form| if form.ops < best.ops { form } else { best });
    Some((&best.function, best.ops))
}

/// The function of a node, and how many ops it takes as it is written.
fn expand(terms: &Terms, ring: Ring, node: Node) -> Option<(Function, u32)> {
    let classes: [Id; 2] = node.operands().try_into().ok()?;
    if classes.iter().any(|&class| terms.sort_of(class) != node.sort()) {
        return None;
    }
    let operand = |class| match ring.coefficient(terms, class) {
        Some(number @ (0 | -1)) => (Function::constant(number != 0), 0),
        Some(_) => (Function::atom(class), 0),
        None => function_of(terms, class).map_or((Function::atom(class), 0), |(f, ops)| (*f, ops)),
    };
    let mut operands = [operand(classes[0]), operand(classes[1])];
    // A result that is too large starts afresh, with its larger operand as an atom.
    loop {
        let [(a, a_ops), (b, b_ops)] = &operands;
        if let Some(function) = Function::combine(node.operator()?, a, b) {
            return Some((function, a_ops.saturating_add(*b_ops).saturating_add(1)));
        }
        let larger = usize::from(b.atoms.len() > a.atoms.len());
        operands[larger] = (Function::atom(classes[larger]), 0);
    }
}

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    let is_new = terms.normal.bitwise.get(id).is_none();
    let Some(ring) = Ring::of(terms, node.sort()).filter(|_| is_new) else { return };
    let Some((function, mut ops)) = expand(terms, ring, node) else { return };
    let forms = &mut terms.normal.bitwise;
    if ops == 1 || function.atoms.is_empty() {
        forms.store(Form { function, ops, node: id }, false);
        return;
    }
    let twin = forms.lookup(&function);
    let reduced = function.without_idle_atoms();
    let at = forms.store(Form { function, ops, node: id }, twin.is_none());
    let mut builder = Builder::like(node);
    let reduced_twin = reduced.as_ref().and_then(|reduced| forms.lookup(reduced));
    for (twin, is_exact) in [(twin, true), (reduced_twin, reduced.is_none())] {
        builder.is_exact = is_exact;
        if let Some((twin, twin_ops)) = twin {
            builder.relate(terms, id, twin, NAME);
            ops = ops.min(twin_ops);
        }
    }
    let value = reduced.unwrap_or(function);
    if ops as usize >= value.atoms.len() && !terms.normal.is_building && is_current(terms, id) {
        let mut plan = Plan::default();
        if let Some(result) = value.spell(&mut plan).filter(|_| plan.cost / PLAIN < ops) {
            ops = plan.cost / PLAIN;
            let result = plan.build(terms, &mut builder, ring, result);
            builder.relate(terms, id, result, NAME);
        }
    }
    terms.normal.bitwise.forms[at].ops = ops.max(1);
}
