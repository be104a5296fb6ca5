//! Lists the types at which a rule is checked.

use crate::dialect::scalar::{Lane, Operator};
use crate::ir::FloatKind;
use crate::pdl::equation::{Condition, Equation, Term, TermKind, TypeBound};

/// A lane for each type variable of a rule. An `index` is covered as `i32` and `i64`.
pub(super) type Typing = Vec<Lane>;

/// What an open type variable ranges over.
pub(super) struct Palette<'a> {
    pub widths: &'a [u32],
    pub floats: &'static [FloatKind],
}

/// No rule is checked at more typings than this.
const MOST_TYPINGS: usize = 2000;

/// A literal that is larger than this is not tried as a width.
const WIDEST_NAMED: u32 = 4096;

/// The widths at which a rule's literals change their meaning: where one starts to fit, and where
/// one that may be a shift amount or a count of bits comes into range.
pub(super) fn telling_widths(equation: &Equation) -> Vec<u32> {
    let mut widths = Vec::new();
    for term in &equation.terms {
        let TermKind::Int(literal) = term.kind else { continue };
        let size = literal.unsigned_abs();
        if size > 2 {
            let bits = size.ilog2() + 1;
            widths.extend([bits, bits + 1, bits + 2]);
        }
        if let Ok(count @ 3..=WIDEST_NAMED) = u32::try_from(size) {
            widths.extend([count - 1, count, count + 1, count + 2, 2 * count]);
        }
    }
    widths.sort_unstable();
    widths.dedup();
    widths
}

/// Typings that have an integer of `width` bits, beside narrower and wider ones.
pub(super) fn typings_at(equation: &Equation, width: u32) -> Vec<Typing> {
    let mut widths = vec![1, width.div_ceil(2), width, 2 * width];
    widths.dedup();
    let palette = Palette { widths: &widths, floats: &[FloatKind::F32] };
    typings_with(equation, &palette, |lane| lane == Lane::Int(width))
}

/// Typings that have a float of more than 64 bits.
pub(super) fn wide_float_typings(equation: &Equation) -> Vec<Typing> {
    use FloatKind::{F64, F80, F128};
    let palette = Palette { widths: &[1, 64, 80, 128], floats: &[F64, F80, F128] };
    typings_with(equation, &palette, |lane| matches!(lane, Lane::Float(F80 | F128)))
}

fn typings_with(
    equation: &Equation,
    palette: &Palette,
    wanted: impl Fn(Lane) -> bool,
) -> Vec<Typing> {
    let mut typings = typings(equation, palette).unwrap_or_default();
    typings.retain(|typing| equation.terms.iter().any(|term| wanted(typing[term.ty])));
    typings
}

/// The typings under which `equation` is well typed, narrowest first, unless there are too many.
pub(super) fn typings(equation: &Equation, palette: &Palette) -> Option<Vec<Typing>> {
    // Only a cast can tell `index` from the integer of its width.
    let casts_index = equation.terms.iter().any(|term| {
        matches!(
            term.kind,
            TermKind::Apply { operator: Operator::IndexCastS | Operator::IndexCastU, .. }
        )
    });
    let mut typings = vec![Typing::new()];
    for (variable, &bound) in equation.types.iter().enumerate() {
        let integers = palette.widths.iter().map(|&width| Lane::Int(width));
        let floats = palette.floats.iter().map(|&kind| Lane::Float(kind));
        let mut lanes: Vec<_> = integers.chain(floats).filter(|&lane| bound.admits(lane)).collect();
        if bound.admits(Lane::Index) && (casts_index || lanes.is_empty()) {
            lanes.push(Lane::Index);
        }
        if let TypeBound::IntOf(width) = bound {
            lanes = vec![Lane::Int(width)];
        }
        if equation
            .terms
            .iter()
            .all(|term| term.ty != variable && term.kind != TermKind::Width(variable))
        {
            lanes.truncate(1);
        }
        let extend = |typing: &Typing, lane| [&typing[..], &[lane]].concat();
        typings = typings
            .iter()
            .flat_map(|typing| lanes.iter().map(|&lane| extend(typing, lane)))
            .filter(|typing| is_consistent(equation, typing))
            .collect();
        if typings.len() > MOST_TYPINGS {
            return None;
        }
    }
    let with_widths = |typing: Typing| {
        let widths = if typing.contains(&Lane::Index) { &[32, 64][..] } else { &[64] };
        widths
            .iter()
            .map(move |&bits| typing.iter().map(|lane| lane.with_index_bits(bits)).collect())
    };
    let mut typings: Vec<Typing> = typings.into_iter().flat_map(with_widths).collect();
    typings.sort_by_key(|typing| widest(equation, typing).and_then(Lane::width));
    Some(typings)
}

/// The widest lane among the matched terms.
pub(super) fn widest(equation: &Equation, typing: &[Lane]) -> Option<Lane> {
    let matched = equation.terms.iter().filter(|term| term.matched);
    matched.map(|term| typing[term.ty]).max_by_key(|lane| lane.width())
}

/// Whether an extension or truncation stands for its operand in these lanes.
pub(super) fn is_skipped_cast(term: &Term, operator: Operator, from: Lane, to: Lane) -> bool {
    use Operator::{ExtS, ExtU, FExt, FTrunc, Trunc};
    matches!(operator, ExtS | ExtU | Trunc | FExt | FTrunc)
        && from == to
        && (term.constant || !term.matched)
}

/// Whether nothing speaks against the lanes of the first few type variables.
fn is_consistent(equation: &Equation, typing: &[Lane]) -> bool {
    // `index` is another type of each of these widths.
    let may_be_index = |lane| matches!(lane, Lane::Int(32 | 64));
    let term_fits = |term: &Term| {
        let TermKind::Apply { operator, ref operands, .. } = term.kind else { return true };
        let from = operands.first().and_then(|&first| typing.get(equation.terms[first].ty));
        let (Some(&from), Some(&to)) = (from, typing.get(term.ty)) else { return true };
        operator.accepts(from, to) || is_skipped_cast(term, operator, from, to)
    };
    let condition_fits = |condition: &Condition| match *condition {
        Condition::Differ(a, b) => match (typing.get(a), typing.get(b)) {
            (Some(&a), Some(&b)) => a != b || may_be_index(a),
            _ => true,
        },
        _ => true,
    };
    equation.terms.iter().all(term_fits) && equation.conditions.iter().all(condition_fits)
}
