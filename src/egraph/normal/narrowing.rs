//! Computes a truncated term at the narrow width, where that takes fewer casts.

use super::plan::Builder;
use crate::dialect::scalar::Lane;
use crate::dialect::scalar::Operator::*;
use crate::egraph::analysis::low_bits;
use crate::egraph::terms::{Id, Node, Sort, Terms};
use crate::pdl::equation::Bound;

/// How many levels below the truncation are looked at.
const DEPTH: u32 = 5;

/// The saving on a class that needs a truncation of its own.
const ONE_MORE_CAST: i32 = -1;

struct Narrowing {
    builder: Builder,
    sort: Sort,
    width: u32,
}

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    let (sort, wide) = (node.sort(), node.operands()[0]);
    let Lane::Int(width) = terms.lane(sort) else { return };
    let mut narrowing = Narrowing { builder: Builder::like(node), sort, width };
    let is_cast = terms.form(wide).operator().is_some_and(|operator| operator.is_cast());
    if !is_cast && narrowing.saving(terms, wide, DEPTH) > ONE_MORE_CAST {
        let result = narrowing.build(terms, wide, DEPTH);
        narrowing.builder.relate(terms, id, result, "narrowing");
    }
}

impl Narrowing {
    /// Which operands of `node` are narrowed with it, and whether that needs no analysis.
    fn passes_through(&self, terms: &Terms, node: Node) -> Option<(std::ops::Range<usize>, bool)> {
        let (operator, operands) = (node.operator()?, node.operands());
        let lane = terms.lane(node.sort());
        let is_small_shift = || terms.word(operands[1]).is_some_and(|n| n < self.width.into());
        let bound = |at: usize, bound| terms.facts(operands[at]).bound(bound, lane);
        let fits_unsigned =
            |at| bound(at, Bound::HighUnsigned).is_some_and(|n| n <= low_bits(self.width));
        let fits_signed = |at| {
            let fits = |word| {
                let number = crate::egraph::analysis::signed(word, lane.width().unwrap_or(64));
                number >> (self.width - 1).min(63) == number >> 63
            };
            [Bound::LowSigned, Bound::HighSigned]
                .iter()
                .all(|&end| bound(at, end).is_some_and(fits))
        };
        match operator {
            Add | Sub | Mul | And | Or | Xor => Some((0..2, true)),
            Select => Some((1..3, true)),
            Shl if is_small_shift() => Some((0..2, true)),
            ShrU if is_small_shift() && fits_unsigned(0) => Some((0..2, false)),
            ShrS if is_small_shift() && fits_signed(0) => Some((0..2, false)),
            MinU | MaxU if fits_unsigned(0) && fits_unsigned(1) => Some((0..2, false)),
            MinS | MaxS if fits_signed(0) && fits_signed(1) => Some((0..2, false)),
            _ => None,
        }
        .filter(|(range, _)| {
            operands[range.clone()].iter().all(|&c| terms.sort_of(c) == node.sort())
        })
    }

    /// How many casts fewer the narrow form of `class` has than the wide one.
    fn saving(&self, terms: &Terms, class: Id, depth: u32) -> i32 {
        let node = terms.form(class);
        match node.operator() {
            _ if terms.is_constant(class) => 0,
            Some(ExtS | ExtU) => (terms.sort_of(node.operands()[0]) == self.sort).into(),
            Some(Trunc) => 0,
            _ if depth == 0 => ONE_MORE_CAST,
            _ => self.passes_through(terms, node).map_or(ONE_MORE_CAST, |(range, _)| {
                let savings =
                    node.operands()[range].iter().map(|&c| self.saving(terms, c, depth - 1));
                savings.sum::<i32>().max(ONE_MORE_CAST)
            }),
        }
    }

    fn build(&mut self, terms: &mut Terms, class: Id, depth: u32) -> Id {
        let node = terms.form(class);
        let pays = depth > 0 && self.saving(terms, class, depth) > ONE_MORE_CAST;
        let (Some(operator), Some((range, is_exact))) =
            (node.operator(), self.passes_through(terms, node).filter(|_| pays))
        else {
            return self.builder.add(terms, Trunc, self.sort, &[class]);
        };
        self.builder.is_exact &= is_exact;
        let mut operands: smallvec::SmallVec<[Id; 3]> = node.operands().into();
        for operand in &mut operands[range] {
            *operand = self.build(terms, *operand, depth - 1);
        }
        self.builder.add(terms, operator, self.sort, &operands)
    }
}
