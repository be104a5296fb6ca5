//! Decides which integer flags the emitted ops keep.
//!
//! An emitted value must refine every input value that it stands for. So an op keeps the flags that
//! all the ops it stands for had. Where a rule has made a new op, what it uses keeps its flags only
//! if poison there would have reached the op that it replaces.

use ahash::AHashSet;
use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use super::place::has_form;
use crate::dialect::scalar::{Flags, Operand};
use crate::egraph::skeleton::{Source, Val};
use crate::egraph::terms::{Id, Kind, OpForm};
use crate::egraph::{Choice, RegionGraph};
use crate::ir::Entity;

/// How many values below a replaced op, and how many new ops in its place, are looked at.
const MAX_STEPS: usize = 32;

struct Analysis<'g, 'a> {
    graph: &'g mut RegionGraph<'a>,
    choice: &'g Choice,
    allowed: Vec<Flags>,
    /// The classes below which all flags are gone.
    cleared: FixedBitSet,
    served: FixedBitSet,
    /// The demands that a value has made of another class than its own.
    served_otherwise: AHashSet<(Val, Id)>,
    /// Each class that must refine a value.
    demands: Vec<(Val, Id)>,
}

/// For each class, the flags that its op may have.
pub(super) fn allowed_flags(graph: &mut RegionGraph, choice: &Choice) -> Vec<Flags> {
    if !graph.skeleton.has_flags {
        return Vec::new();
    }
    let uses = graph.flow.order.iter().flat_map(|&block| graph.skeleton.uses(block));
    let mut analysis = Analysis {
        choice,
        allowed: vec![Flags::all(); graph.terms.node_count()],
        cleared: FixedBitSet::with_capacity(graph.terms.node_count()),
        served: FixedBitSet::with_capacity(graph.skeleton.vals.len()),
        served_otherwise: AHashSet::new(),
        demands: uses.filter_map(|val| Some((val, graph.known_class(val)?))).collect(),
        graph,
    };
    while let Some((val, class)) = analysis.demands.pop() {
        analysis.serve(val, class);
    }
    analysis.allowed
}

impl Analysis<'_, '_> {
    fn serve(&mut self, val: Val, class: Id) {
        let node = self.choice.node(&self.graph.terms, class);
        let is_new = match self.graph.known_class(val) == Some(class) {
            true => !self.served.put(val.index()),
            false => self.served_otherwise.insert((val, class)),
        };
        if !is_new || node.operands().is_empty() {
            return;
        }
        let instr = match self.graph.skeleton.vals[val].source {
            Source::Same(other) => return self.demands.push((other, class)),
            Source::Either(a, b) => return self.demands.extend([(a, class), (b, class)]),
            Source::Argument(_) | Source::Term => return self.clear(class),
            Source::Result(instr) => instr,
        };
        let whole = match (
            node.kind(),
            self.graph.skeleton.instrs[instr].results().position(|own| own == val),
        ) {
            (Kind::Result(at), Some(own)) if at as usize == own => node.operands()[0],
            _ => class,
        };
        if !has_form(self.graph, instr, self.choice.node(&self.graph.terms, whole)) {
            return self.serve_by_new_ops(val, class);
        }
        let data = &self.graph.skeleton.instrs[instr];
        self.allowed[usize::from(whole)] &= data.flags;
        self.demands.extend(
            data.operands
                .iter()
                .filter_map(|&operand| Some((operand, self.graph.known_class(operand)?))),
        );
    }

    /// The values whose poison makes `val` poison.
    fn poison_sources(&self, val: Val) -> SmallVec<[Val; 16]> {
        let (skeleton, terms) = (&self.graph.skeleton, &self.graph.terms);
        let mut found: SmallVec<[Val; 16]> = smallvec![val];
        for at in 0..MAX_STEPS {
            let Some(&next) = found.get(at) else { break };
            match skeleton.vals[next].source {
                Source::Same(other) => found.push(other),
                Source::Result(instr) => {
                    let data = &skeleton.instrs[instr];
                    let OpForm::Scalar(scalar) = terms.op_form(data.op) else { continue };
                    for (position, operand) in scalar.operands.iter().enumerate() {
                        if let (Operand::Input(input), true) =
                            (operand, scalar.operator.propagates_poison(position))
                        {
                            found.push(data.operands[usize::from(*input)]);
                        }
                    }
                }
                _ => {}
            }
        }
        found.remove(0);
        found
    }

    fn serve_by_new_ops(&mut self, val: Val, class: Id) {
        let sources = self.poison_sources(val);
        let mut open: SmallVec<[Id; 8]> = smallvec![class];
        let mut steps = 0;
        while let Some(class) = open.pop() {
            steps += 1;
            match sources.iter().find(|&&source| self.graph.known_class(source) == Some(class)) {
                Some(&source) => self.demands.push((source, class)),
                None if steps > MAX_STEPS => self.clear(class),
                None => {
                    self.allowed[usize::from(class)] = Flags::empty();
                    open.extend_from_slice(self.choice.node(&self.graph.terms, class).operands());
                }
            }
        }
    }

    fn clear(&mut self, class: Id) {
        let mut open = vec![class];
        while let Some(class) = open.pop() {
            if !self.cleared.put(class.into()) {
                self.allowed[usize::from(class)] = Flags::empty();
                open.extend_from_slice(self.choice.node(&self.graph.terms, class).operands());
            }
        }
    }
}
