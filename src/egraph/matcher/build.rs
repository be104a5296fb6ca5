//! Builds the result of a scalar rule that has matched.

use super::apply::Applier;
use super::constants::changes_width;
use super::frame::{Frame, class_in};
use crate::dialect::scalar::Operator;
use crate::egraph::terms::{Id, Node, Sort, Terms};
use crate::pdl::bytecode::{Build, Recipe, Ty};

impl Applier<'_, '_> {
    /// The class of the rule's result at `root`.
    ///
    /// There is none if it needs an op that the root's dialects cannot spell.
    pub fn build(&mut self, frame: &mut Frame, recipe: &Recipe, root: Node) -> Option<Id> {
        let Frame { saved, words, wide, classes, .. } = frame;
        let (registers, constants) = saved[self.found.start..].split_at(recipe.registers.into());
        for (&(slot, _), &word) in recipe.exported.iter().zip(constants) {
            words[usize::from(slot)] = word;
        }
        let (root_sort, common_flags) = (self.terms.plain(root.sort()), self.found.trail.common);
        let sort_of = |terms: &mut Terms, ty: Ty| match ty {
            Ty::Of(0) => root_sort,
            Ty::Of(reg) => terms.sort_of(class_in(registers[usize::from(reg)])),
            Ty::Int(1) => terms.boolean(root_sort),
            Ty::Int(width) => terms.with_element(root_sort, terms.setting.cx.int_type(width)),
        };
        for &step in &recipe.builds {
            let terms = &mut *self.terms;
            let (out, class) = match step {
                Build::Class { out, class: 0 } => (out, terms.add(root)),
                Build::Class { out, class } => (out, class_in(registers[usize::from(class)])),
                Build::Constant { slot, ty } => {
                    let (sort, word) = (sort_of(terms, ty), words[usize::from(slot)]);
                    match terms.lane(sort).width()? {
                        ..=64 => (slot, terms.add_word(sort, word)),
                        _ => (slot, terms.add_bits(sort, wide[word as usize].clone())),
                    }
                }
                Build::Node { out, operator, operands, ty, only_find } => {
                    let operands =
                        &operands.map(|slot| classes[usize::from(slot)])[..operator.arity()];
                    let from = terms.sort_of(operands[0]);
                    let sort = if operator.is_comparison() {
                        terms.boolean(from)
                    } else {
                        sort_of(terms, ty)
                    };
                    if sort == from && changes_width(operator) {
                        classes[usize::from(out)] = operands[0];
                        continue;
                    }
                    is_well_typed(terms, operator, operands, sort).then_some(())?;
                    let flags = common_flags.filter(|_| operator.is_float()).unwrap_or_default();
                    let sort = terms.flagged(sort, flags & operator.possible_flags());
                    let node = Node::scalar(operator, root.family(), sort, operands);
                    // An op like the root has a spelling.
                    let is_like_root =
                        node.head() == root.head() && from == terms.sort_of(root.operands()[0]);
                    if only_find || !is_like_root && terms.spelled_cost(node).is_none() {
                        (out, terms.lookup(node)?)
                    } else {
                        (out, self.add(node)?)
                    }
                }
            };
            classes[usize::from(out)] = class;
        }
        Some(classes[usize::from(recipe.result)])
    }
}

/// Inference has matched the lanes; the shapes can still differ below a `SelectAll`.
fn is_well_typed(terms: &Terms, operator: Operator, operands: &[Id], result: Sort) -> bool {
    let shared = if operator.is_select() { result } else { terms.sort_of(operands[0]) };
    operands[1..].iter().all(|&operand| terms.sort_of(operand) == shared)
}
