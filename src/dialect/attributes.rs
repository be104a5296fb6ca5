//! What each attribute takes from the things that the optimizer may do with an op.
//!
//! Two ops are equal only if their attributes are, so most attributes take nothing. An inherent
//! attribute is covered by the facts that ODS gives for its op, and is listed here only where it
//! takes some of them back. A discardable one is understood only if it is listed, here or in a facts
//! file.

use super::{Permissions, Signature};
use crate::ir::facts::dialect_of;
use crate::ir::{Attr, Context, Dialects, OpFacts, OpName, Traits};

/// What the attributes of an op allow; `None` if one of them is not understood.
pub(super) fn permissions(op: &Signature) -> Option<Permissions> {
    allowed_by(op.cx, op.name, [op.properties, op.attributes])
}

/// Whether each attribute of an op is understood.
pub(crate) fn are_understood(cx: &Context, name: OpName, dicts: [Attr; 2]) -> bool {
    allowed_by(cx, name, dicts).is_some()
}

fn allowed_by(cx: &Context, name: OpName, dicts: [Attr; 2]) -> Option<Permissions> {
    let (facts, name) = (cx.facts(name), cx.name(name));
    let mut allowed = Permissions::all();
    for (key, _) in dicts.iter().flat_map(|&dict| cx.entries(dict)) {
        allowed -= match facts.attribute(key) {
            Some(_) => inherent(name, key),
            None => discardable(name, key)
                .or_else(|| is_vouched_for(facts, name, key).then(Permissions::empty))?,
        };
    }
    Some(allowed)
}

/// Whether the user's facts cover an attribute that is not inherent. For their own dialect they
/// cover all, unless the op has a role and lists its attributes in full.
fn is_vouched_for(facts: &OpFacts, op: &str, key: &str) -> bool {
    let is_exhaustive = facts.role.is_some() && facts.traits.contains(Traits::SIGNATURE);
    facts.discardable.iter().any(|name| &**name == key)
        || !Dialects::is_builtin(op) && !is_exhaustive
}

/// What an inherent attribute takes away. Volatile and atomic accesses, `inalloca`, `musttail`,
/// operand bundles and `convergent` go by their values, and decide the op's role.
fn inherent(op: &str, key: &str) -> Permissions {
    match (op, key) {
        // Breaking this promise is undefined behaviour, and not just poison.
        ("llvm.inttoptr", "dereferenceable") => Permissions::SPECULATE,
        _ => Permissions::empty(),
    }
}

/// Whether an attribute only groups the parts of an op, or names or marks it. It then means nothing
/// beyond the op's role, to the optimizer and to the checker alike.
pub(super) fn is_bookkeeping(dialect: &str, key: &str) -> bool {
    matches!(
        (dialect, key),
        (_, "operandSegmentSizes" | "operand_segment_sizes")
            | (_, "resultSegmentSizes" | "result_segment_sizes")
            | ("fir", "case_tags" | "compare_operand_offsets" | "target_operand_offsets")
            | ("fir" | "hlfir", "adapt.valuebyref" | "bindc_name" | "fir.bindc_name" | "uniq_name")
            | ("func" | "llvm", "fir.bindc_name" | "llvm.emit_c_interface")
    )
}

/// What a discardable attribute takes away, if it is known.
fn discardable(op: &str, key: &str) -> Option<Permissions> {
    use Permissions as P;
    let dialect = dialect_of(op);
    Some(match (dialect, key) {
        _ if is_bookkeeping(dialect, key) => P::empty(),
        // A cache of what the op's other attributes say.
        ("linalg", "linalg.memoized_indexing_maps") => P::empty(),

        // A load of less precision may be given an exact value, but not the other way round.
        ("spirv", "relaxed_precision") => P::FORWARD,
        // The decoration must be on the very value that an access or a sample uses.
        ("spirv", "non_uniform") => P::SHARE | P::FORWARD | P::SPECULATE | P::MERGE,
        // Overflow is then undefined behaviour.
        ("spirv", "no_signed_wrap" | "no_unsigned_wrap") => P::SPECULATE,
        // They are part of what the op computes. `limits` keeps the uses of a rounded conversion.
        ("spirv", "no_contraction" | "fp_fast_math_mode" | "fp_rounding_mode") => P::empty(),
        ("spirv", "saturated_conversion" | "uniform") => P::empty(),
        // Promises about a variable, and what a function's interface is.
        ("spirv", "alignment" | "aliased" | "aliased_pointer") => P::empty(),
        ("spirv", "restrict" | "restrict_pointer" | "spirv.entry_point_abi") => P::empty(),

        // What flang's hand-written ops keep outside their properties.
        ("fir", "value" | "xlist" | "size" | "predicate") => P::empty(),
        // Where a variable is put and what may point to it. The alias tags go by these.
        ("fir" | "hlfir", "fir.must_be_heap" | "fir.target") => P::empty(),
        // A promise that the iterations of a loop do not depend on each other.
        ("fir" | "hlfir", "access_groups" | "accessGroups") => P::empty(),

        // Names, linkage and markers of functions, which say nothing of what a call does.
        ("func", "fir.host_symbol" | "fir.internal_name") => P::empty(),
        ("func", "fir.intrinsic" | "fir.io" | "fir.proc_attrs" | "fir.runtime") => P::empty(),
        ("func", "fir.sym_name" | "llvm.linkage" | "llvm.readnone") => P::empty(),
        ("gpu", "sym_name" | "sym_visibility") => P::empty(),
        _ => return None,
    })
}

/// The tags by which type-based alias analysis knows an access.
pub fn alias_tags(op: &Signature) -> Option<Attr> {
    op.attr("tbaa")
}
