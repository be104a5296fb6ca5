//! A rule for a dialect of one's own, with a condition and a rewrite that are Rust functions.

use satura::dialect::scalar::Bits;
use satura::ir::{Context, Source};
use satura::pdl::natives::Int;
use satura::{Dialects, Error, Module, Optimizer, Rules};

const RULES: &str = "
Constraint SumFits(a: Attr, b: Attr);
Rewrite Sum(a: Attr, b: Attr) -> Attr;

// Two delays in a row are one, if the hardware can wait that long.
Pattern MergeDelays {
  let inner = op<dsp.delay>(x: Value) {cycles = a: Attr};
  let outer = op<dsp.delay>(inner) {cycles = b: Attr} -> (type: Type);
  SumFits(a, b);
  replace outer with op<dsp.delay>(x) {cycles = Sum(a, b)} -> (type);
}";

const INPUT: &str = r#"
func.func @f(%x: i16) -> i16 {
  %0 = "dsp.delay"(%x) {cycles = 3 : i32} : (i16) -> i16
  %1 = "dsp.delay"(%0) {cycles = 4 : i32} : (i16) -> i16
  %2 = "dsp.delay"(%1) {cycles = 15 : i32} : (i16) -> i16
  return %2 : i16
}"#;

fn sum_fits(_: &Context, a: Int, b: Int) -> bool {
    a.bits.add(&b.bits).ult(&Bits::from_u64(a.bits.width(), 16))
}

fn sum(_: &Context, a: Int, b: Int) -> Int {
    Int { bits: a.bits.add(&b.bits), ty: a.ty }
}

fn main() -> Result<(), Error> {
    let mut dialects = Dialects::default();
    dialects.add_pure("dsp.delay");
    let rules = Rules::builder()
        .builtin()
        .native("SumFits", sum_fits)
        .native("Sum", sum)
        .source(Source::new("delays.pdll", RULES), &mut dialects)?
        .build();

    let mut module = Module::read(Source::new("input.mlir", INPUT), dialects)?;
    Optimizer::with_rules(rules).optimize(&mut module)?;
    print!("{module}");
    Ok(())
}
