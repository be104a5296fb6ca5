//! The check that printing and then reading gives the same module. The fuzzer shares it.

use satura::ir::facts::Presence;
use satura::ir::{Entity, Form, Module, OpId};

/// Panics unless `module` comes back from each form of its text as it is.
pub fn assert_round_trip(module: &Module) {
    let expected = essence(module.clone());
    for form in [Form::AsRead, Form::Generic, Form::Custom] {
        let text = module.to_text(form);
        let read = Module::parse(&text).unwrap_or_else(|error| panic!("{error}\nin\n{text}"));
        if form != Form::Generic && expected.starts_with(['#', '!']) {
            // Custom syntax has no place for some aliases, so their names may be gone.
            assert_eq!(read.to_text(form), text);
        } else {
            assert_eq!(essence(read), expected, "through\n{text}");
        }
    }
}

/// The generic form in today's spelling, without the properties that MLIR fills in by itself.
fn essence(mut module: Module) -> String {
    let cx = &*module.context;
    for body in module.bodies.rows_mut() {
        for id in (0..body.op_count()).map(OpId::new) {
            let op = &mut body[id];
            let attributes = cx.facts(op.name).attributes.iter();
            for facts in attributes.filter(|facts| facts.presence == Presence::Defaulted) {
                let default = facts.default.as_ref().and_then(|text| cx.parse_attr(text).ok());
                if default.is_some() && cx.entry(op.properties, &facts.name) == default {
                    op.properties = cx.with_entry(op.properties, &facts.name, None);
                }
            }
        }
    }
    module.style = module.style.modern();
    module.to_text(Form::Generic)
}
