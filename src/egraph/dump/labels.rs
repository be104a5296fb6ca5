//! Spells classes, nodes and ops as MLIR would.

use super::View;
use crate::dialect::scalar::{self, Flags, Format, Lane, Operator};
use crate::egraph::analysis::Facts;
use crate::egraph::skeleton::{InstrId, Val};
use crate::egraph::terms::{Id, Kind, Node, OpaqueId};
use crate::ir::{Attr, AttrKind};
use crate::pdl::equation::Bound;

/// The most characters of one attribute or type.
const MAX_TEXT: usize = 40;

fn clip(text: String) -> String {
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// A comparison as MLIR's predicates spell it: `LtS` is `slt`, and `FOlt` is `olt`.
fn predicate(operator: Operator) -> String {
    let name = operator.name().trim_start_matches('F').to_lowercase();
    match name.split_at_checked(2) {
        Some((order, sign)) if !operator.is_float() => format!("{sign}{order}"),
        _ => name,
    }
}

impl View<'_, '_> {
    /// A constant's value, or the name of any other class.
    pub(super) fn class_name(&self, class: Id) -> String {
        let terms = &self.graph.terms;
        let lane = terms.lane(terms.sort_of(class));
        match (terms.bits(class), Format::of_lane(lane), self.named.get(&class)) {
            (Some(bits), Some(format), _) => format!("{:?}", scalar::float_to_f64(format, &bits)),
            (Some(bits), ..) if lane == Lane::Int(1) => (!bits.is_zero()).to_string(),
            (Some(bits), ..) => clip(bits.to_bigint(true).to_string()),
            _ if terms.is_constant(class) => "poison".to_owned(),
            (.., Some((_, name))) => clip(name.clone()),
            _ => format!("%e{class}"),
        }
    }

    pub(super) fn value_label(&self, val: Val) -> String {
        self.graph.known_class(val).map_or_else(|| "?".to_owned(), |class| self.class_name(class))
    }

    pub(super) fn list(&self, vals: impl IntoIterator<Item = Val>) -> String {
        vals.into_iter().map(|val| self.value_label(val)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn type_label(&self, class: Id) -> String {
        let terms = &self.graph.terms;
        clip(self.graph.cx().show_type(terms.ty(terms.sort_of(class))))
    }

    /// What is known of a class beyond its type, a line each.
    pub(super) fn facts_lines(&self, class: Id) -> Vec<String> {
        let terms = &self.graph.terms;
        let (facts, lane) = (terms.facts(class), terms.lane(terms.sort_of(class)));
        let mut lines = Vec::new();
        let unknown = Facts::unknown(lane);
        let range = |facts: &Facts| {
            facts.bound(Bound::LowUnsigned, lane).zip(facts.bound(Bound::HighUnsigned, lane))
        };
        if let Some((low, high)) = range(facts).filter(|&known| Some(known) != range(&unknown)) {
            lines.push(format!("in {low}..={high}"));
        }
        let low_zeros = facts.zeros().trailing_ones();
        lines.extend((low_zeros > 0).then(|| format!("multiple of {}", 1u128 << low_zeros)));
        lines.extend((facts.ones() != 0).then(|| format!("has bits {:#x}", facts.ones())));
        let pointee = self.named.get(&class).and_then(|entry| (self.legend.pointee)(entry.0));
        lines.extend(pointee.map(|pointee| format!("points to {}", clip(pointee))));
        lines
    }

    /// An op's name, with the symbols and the predicate that tell it from others.
    pub(super) fn op_label(&self, op: OpaqueId) -> String {
        let (cx, op) = (self.graph.cx(), self.graph.terms.op(op));
        let entries = cx.entries(op.properties).iter().chain(cx.entries(op.attributes));
        let telling = entries.filter(|entry| {
            &*entry.0 == "value" || matches!(cx.attr(entry.1), AttrKind::SymbolRef(_))
        });
        let words = telling.map(|entry| clip(cx.show_attr(entry.1)));
        std::iter::once(clip(cx.name(op.name).to_owned()))
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// A node without its operands.
    pub(super) fn head_label(&self, node: Node, class: Id) -> String {
        let (cx, terms) = (self.graph.cx(), &self.graph.terms);
        match node.kind() {
            Kind::Opaque(op) => self.op_label(op),
            Kind::Result(at) => format!("result #{at} of"),
            Kind::Scalar(operator) => {
                let [from, to] =
                    [node.operands()[0], class].map(|class| terms.ty(terms.sort_of(class)));
                let name = scalar::spelling(cx, node.family(), operator, from, to)
                    .unwrap_or(operator.name());
                let spelled = scalar::spell(
                    cx,
                    node.family(),
                    operator,
                    Flags::empty(),
                    from,
                    to,
                    &[None; 3][..operator.arity()],
                );
                let has_predicate = operator.is_comparison()
                    && spelled.is_some_and(|spelled| spelled.properties != Attr::EMPTY);
                let predicate =
                    if has_predicate { format!(" {}", predicate(operator)) } else { String::new() };
                let is_fast = !terms.flags(node.sort()).is_empty();
                format!("{name}{predicate}{}", if is_fast { " fastmath" } else { "" })
            }
            Kind::Constant | Kind::Poison | Kind::Leaf | Kind::Pack => self.class_name(class),
        }
    }

    pub(super) fn node_label(&self, node: Node, class: Id) -> String {
        let terms = &self.graph.terms;
        let mut operands = terms.all_operands(node);
        if node.is_commutative() && terms.is_constant(terms.resolve(operands[0])) {
            operands.swap(0, 1);
        }
        let operands: Vec<String> =
            operands.iter().map(|&child| self.class_name(terms.resolve(child))).collect();
        format!("{} {}", self.head_label(node, class), operands.join(", ")).trim_end().to_owned()
    }

    pub(super) fn instr_label(&self, instr: InstrId) -> String {
        let data = &self.graph.skeleton.instrs[instr];
        let results = self.list(data.results());
        let results = if results.is_empty() { results } else { results + " = " };
        format!("{results}{} {}", self.op_label(data.op), self.list(data.operands.iter().copied()))
            .trim_end()
            .to_owned()
    }
}
