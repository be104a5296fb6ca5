//! Keeps the parameter types that a SPIR-V back end would deduce, and adds no pointer cast.

use crate::dialect::Target;
use crate::dialect::llvm::pointees::Pointees;
use crate::ir::{Attr, AttrKind, Body, Context, Module, Op};

/// A module for a SPIR-V back end as it was, with its pointee types.
pub(super) struct Evidence(Option<(Module, Pointees)>);

/// Whether a module goes to a SPIR-V back end.
pub(super) fn is_spirv(module: &Module) -> bool {
    let (cx, top) = (&*module.context, &module.bodies[Module::TOP]);
    let mut attributes = top.walk(&top.roots).map(|op| top[op].attributes);
    attributes.any(|own| own != Attr::EMPTY && Target::of(cx, own).is_spirv)
}

impl Evidence {
    /// Records nothing for any other module.
    pub fn record(module: &Module) -> Self {
        Self(is_spirv(module).then(|| (module.clone(), Pointees::deduce(module))))
    }

    /// Gives each parameter that has lost the evidence for its type an unused address, which is
    /// evidence too. If that is not enough, or casts were added, the module goes back to what it was.
    pub fn restore(self, module: &mut Module) {
        let Some((input, before)) = self.0 else { return };
        let cx = module.context.clone();
        // One function's parameters may type those of the next, so each gets its turn.
        for _ in 0..=before.functions.len() {
            let after = Pointees::deduce(module);
            let retyped = after.functions.iter().find_map(|(name, body, now)| {
                let was = before.function(name)?;
                let pairs = was.parameters.iter().zip(&now.parameters).enumerate();
                let lost = pairs.filter(|(_, (was, now))| was != now);
                let lost: Vec<_> =
                    lost.filter_map(|(at, (was, _))| Some((at, was.as_deref()?))).collect();
                (!lost.is_empty()).then_some((*body, lost))
            });
            match retyped {
                Some((body, lost)) => lost.into_iter().for_each(|(at, pointee)| {
                    add_evidence(&cx, &mut module.bodies[body], at, pointee);
                }),
                None if after.casts() <= before.casts() => return,
                None => break,
            }
        }
        *module = input;
    }
}

fn add_evidence(cx: &Context, body: &mut Body, parameter: usize, pointee: &str) -> Option<()> {
    let ty = cx.parse_type(pointee).or_else(|_| cx.parse_type(&format!("!llvm.{pointee}"))).ok()?;
    let entry = body[body.roots[0]].blocks[0];
    let base = body[entry].arguments[parameter];
    let mut op = Op::new(cx.intern_name("llvm.getelementptr"), body.location_of(base));
    let indices = AttrKind::IntArray { element: cx.int_type(32), values: [0].into() };
    op.properties = cx.dict(vec![
        ("elem_type".into(), cx.intern_attr(AttrKind::Type(ty))),
        ("rawConstantIndices".into(), cx.intern_attr(indices)),
    ]);
    op.operands.push(base);
    let id = body.add_op(op, [body.type_of(base)]);
    body[entry].ops.insert(0, id);
    Some(())
}
