//! Builds the result of a scalar rule that has matched.

use super::constants::changes_width;
use super::frame::{Frame, Match, class_in};
use crate::dialect::scalar::Operator;
use crate::egraph::terms::{Id, Node, Sort, Terms};
use crate::pdl::bytecode::{Build, Recipe, Ty};

/// The class of the rule's result at `root`, and whether it equals the root rather than refining it.
///
/// There is none if it needs an op that the root's dialects cannot spell.
pub(super) fn result(
    terms: &mut Terms,
    frame: &mut Frame,
    recipe: &Recipe,
    found: Match,
    root: Node,
) -> Option<(Id, bool)> {
    let Frame { saved, words, wide, classes, .. } = frame;
    let (registers, constants) = saved[found.start..].split_at(recipe.registers.into());
    for (&(slot, _), &word) in recipe.exported.iter().zip(constants) {
        words[usize::from(slot)] = word;
    }
    let root_sort = terms.plain(root.sort());
    let sort_of = |terms: &mut Terms, ty: Ty| match ty {
        Ty::Of(0) => root_sort,
        Ty::Of(reg) => terms.sort_of(class_in(registers[usize::from(reg)])),
        Ty::Int(1) => terms.boolean(root_sort),
        Ty::Int(width) => terms.with_element(root_sort, terms.setting.cx.int_type(width)),
    };
    let mut exact = !recipe.one_way && !found.trail.one_way;
    for &step in &recipe.builds {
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
                let operands = &operands.map(|slot| classes[usize::from(slot)])[..operator.arity()];
                let from = terms.sort_of(operands[0]);
                let sort =
                    if operator.is_comparison() { terms.boolean(from) } else { sort_of(terms, ty) };
                if sort == from && changes_width(operator) {
                    classes[usize::from(out)] = operands[0];
                    continue;
                }
                is_well_typed(terms, operator, operands, sort).then_some(())?;
                let flags = found.trail.common.filter(|_| operator.is_float()).unwrap_or_default();
                let sort = terms.flagged(sort, flags & operator.possible_flags());
                let node = Node::scalar(operator, root.family(), sort, operands);
                if only_find || terms.spelled_cost(node).is_none() {
                    (out, terms.lookup(node)?)
                } else {
                    let (class, is_equal) = terms.add_exactly(node);
                    exact &= is_equal;
                    (out, class)
                }
            }
        };
        classes[usize::from(out)] = class;
    }
    Some((classes[usize::from(recipe.result)], exact))
}

/// Inference has matched the lanes; the shapes can still differ below a `SelectAll`.
fn is_well_typed(terms: &Terms, operator: Operator, operands: &[Id], result: Sort) -> bool {
    let shared = if operator.is_select() { result } else { terms.sort_of(operands[0]) };
    operands[1..].iter().all(|&operand| terms.sort_of(operand) == shared)
}
