//! Any PDLL text is refused, or else compiled to bytecode that can be shown and linked.

#![no_main]

use satura::Rules;
use satura::egraph::matcher::Linked;
use satura::ir::{Context, Dialects};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Including a `.td` file would run TableGen.
    if !text.contains(".td")
        && let Ok(rules) = Rules::parse(text)
    {
        _ = rules.disassembly();
        _ = Linked::new(&rules, &Context::new(Dialects::default()));
    }
});
