//! Any text is refused or read; what is read can be verified, and comes back from its printed form.

#![no_main]

#[path = "../../proptests/round_trip.rs"]
mod round_trip;

use satura::ir::Module;
use satura::ir::verify::verify;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = Module::parse(text) {
        _ = verify(&module);
        round_trip::assert_round_trip(&module);
    }
});
