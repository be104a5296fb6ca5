//! Turns the parts that a rule gives into a checked op: properties, segment sizes and result types.

use smallvec::SmallVec;

use crate::egraph::terms::{Bodies, OpaqueOp};
use crate::ir::facts::{Arity, Derivation, Group, TypeClasses};
use crate::ir::{
    self, Attr, AttrKind, Body, Context, Dialects, Location, Op, OpFacts, OpName, Regions, Text,
    Traits, Type, TypeKind,
};

type Types = SmallVec<[Type; 4]>;

/// An op as a rule describes it. Operands and result types are in the groups that the rule writes.
pub(crate) struct Description {
    pub name: OpName,
    pub operands: SmallVec<[Types; 4]>,
    pub attributes: SmallVec<[(Text, Attr); 2]>,
    /// `None` asks for inference.
    pub results: Option<SmallVec<[Types; 2]>>,
    /// The matched op whose regions it gets.
    pub donor: Option<OpaqueOp>,
}

/// The attribute that goes with `Traits::OPERAND_SEGMENTS` or `Traits::RESULT_SEGMENTS`.
pub(super) fn segment_sizes_name(sized: Traits) -> &'static str {
    if sized == Traits::OPERAND_SEGMENTS { "operandSegmentSizes" } else { "resultSegmentSizes" }
}

impl Description {
    /// The op, or why it is not valid.
    pub fn complete(&self, cx: &Context) -> Result<OpaqueOp, String> {
        let (name, facts) = (cx.name(self.name), cx.facts(self.name));
        let is_inherent =
            |name: &str| facts.attribute(name).is_some() || name.ends_with("SegmentSizes");
        let (mut properties, attributes): (Vec<_>, Vec<_>) =
            self.attributes.iter().cloned().partition(|entry| {
                facts.traits.contains(Traits::SIGNATURE) && is_inherent(&entry.0)
            });
        let results = match &self.results {
            Some(results) => results.clone(),
            None => self
                .infer(cx, facts)
                .ok_or_else(|| format!("the result types of `{name}` cannot be inferred"))?,
        };
        for (sized, given, groups) in [
            (Traits::OPERAND_SEGMENTS, &self.operands[..], &facts.operands),
            (Traits::RESULT_SEGMENTS, &results[..], &facts.results),
        ] {
            let key = segment_sizes_name(sized);
            if facts.traits.contains(sized)
                && given.len() == groups.len()
                && properties.iter().all(|entry| &*entry.0 != key)
            {
                let values = given.iter().map(|group| group.len() as i64).collect();
                properties.push((
                    key.into(),
                    cx.intern_attr(AttrKind::IntArray { element: cx.int_type(32), values }),
                ));
            }
        }
        let op = OpaqueOp {
            name: self.name,
            properties: cx.dict(properties),
            attributes: cx.dict(attributes),
            operands: self.operands.iter().flatten().copied().collect(),
            results: results.iter().flatten().copied().collect(),
            bodies: self
                .donor
                .as_ref()
                .and_then(|donor| donor.bodies)
                .map(|bodies| Bodies { are_speculatable: false, ..bodies }),
        };
        if self.donor.as_ref().is_some_and(|donor| !takes_regions(cx, &op, donor)) {
            return Err(format!("'{name}' does not fit the body that it is given"));
        }
        verify(cx, &op).map_err(|reason| format!("'{name}' {reason}"))?;
        Ok(op)
    }

    /// The type of the first operand in the group `name`, or of the attribute `name`.
    fn type_named(&self, cx: &Context, facts: &OpFacts, name: &str) -> Option<Type> {
        let Some(at) = facts.operands.iter().position(|group| &*group.name == name) else {
            return cx.attr(self.attributes.iter().find(|entry| &*entry.0 == name)?.1).ty();
        };
        if self.operands.len() == facts.operands.len() {
            return self.operands[at].first().copied();
        }
        let is_positional = facts.operands[..at].iter().all(|group| group.arity == Arity::One);
        self.operands.iter().flatten().nth(at).copied().filter(|_| is_positional)
    }

    fn infer(&self, cx: &Context, facts: &OpFacts) -> Option<SmallVec<[Types; 2]>> {
        let first = self.operands.iter().flatten().next().copied();
        let mut found: Vec<Option<Type>> =
            facts.results.iter().map(|group| self.evident_type(cx, facts, group, first)).collect();
        for _ in 0..=facts.results.len() {
            for relation in &facts.relations {
                let forward = Some((&relation.from, &relation.to));
                let backward = (relation.derivation == Derivation::Same)
                    .then_some((&relation.to, &relation.from));
                for (from, to) in forward.into_iter().chain(backward) {
                    let result =
                        |name: &str| facts.results.iter().position(|group| &*group.name == name);
                    let source = result(from)
                        .map_or_else(|| self.type_named(cx, facts, from), |at| found[at]);
                    if let (Some(source), Some(at)) = (source, result(to)) {
                        found[at] = found[at].or_else(|| derive(cx, source, relation.derivation));
                    }
                }
            }
        }
        found.into_iter().map(|ty| Some(Types::from_slice(&[ty?]))).collect()
    }

    /// The type of a group of results, where it needs no relation.
    fn evident_type(
        &self,
        cx: &Context,
        facts: &OpFacts,
        group: &Group,
        first: Option<Type>,
    ) -> Option<Type> {
        let elements = TypeClasses::INT
            | TypeClasses::SIGNED
            | TypeClasses::INDEX
            | TypeClasses::FLOAT
            | TypeClasses::OTHER;
        match &group.fixed_type {
            Some(text) => cx.parse_type(text).ok(),
            None if facts.traits.contains(Traits::SAME_TYPES) => first,
            None if facts.traits.contains(Traits::ELEMENTWISE)
                && !group.classes.intersects(elements) =>
            {
                derive(cx, first?, Derivation::BoolOfShape)
            }
            None => None,
        }
    }
}

/// Whether `op` may have the regions of `donor`. The arguments of a region follow from the element
/// types of its op. Between two kinds of op of a user's dialect, the rule is trusted.
fn takes_regions(cx: &Context, op: &OpaqueOp, donor: &OpaqueOp) -> bool {
    let elements = |op: &OpaqueOp| -> Vec<_> {
        op.operands
            .iter()
            .chain(&op.results)
            .map(|&ty| derive(cx, ty, Derivation::Element))
            .collect()
    };
    let is_fixed = cx.facts(op.name).traits.contains(Traits::FIXED_BODY);
    match op.name == donor.name {
        false if is_fixed => false,
        false if !Dialects::is_builtin(cx.name(op.name)) => true,
        _ => elements(op) == elements(donor),
    }
}

fn derive(cx: &Context, ty: Type, derivation: Derivation) -> Option<Type> {
    let mut kind = cx.ty(ty).clone();
    let element = match &mut kind {
        TypeKind::Vector { element, .. }
        | TypeKind::Tensor { element, .. }
        | TypeKind::MemRef { element, .. } => Some(element),
        _ => None,
    };
    match (derivation, element) {
        (Derivation::Same, _) | (Derivation::Element, None) => Some(ty),
        (Derivation::Element, Some(element)) => Some(*element),
        (Derivation::BoolOfShape, None) => Some(Type::I1),
        (Derivation::BoolOfShape, Some(element)) => {
            *element = Type::I1;
            Some(cx.intern_type(kind))
        }
        (Derivation::Inputs | Derivation::Results, _) => None,
    }
}

fn verify(cx: &Context, parts: &OpaqueOp) -> Result<(), String> {
    let mut body = Body::default();
    let block = body.add_block();
    let mut op = Op::new(parts.name, Location::default());
    op.operands
        .extend(parts.operands.iter().map(|&ty| body.add_argument(block, ty, Location::default())));
    (op.properties, op.attributes) = (parts.properties, parts.attributes);
    let regions = (0..parts.bodies.map_or(0, |bodies| bodies.count)).map(|_| {
        let (region, block) = (body.add_region(), body.add_block());
        body[region].blocks.push(block);
        region
    });
    op.regions = Regions::Inline(regions.collect());
    let op = body.add_op(op, parts.results.iter().copied());
    ir::verify::check_op(cx, &body, &body[op])
}
