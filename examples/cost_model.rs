//! A cost model that sees types: a machine on which wide multiplications are slow.

use satura::cost::{CostModel, OpView, Size};
use satura::dialect::scalar::{Lane, Operator};
use satura::{Error, Module, Optimizer};

struct NarrowMultiplier;

impl CostModel for NarrowMultiplier {
    fn cost(&self, op: &OpView) -> u32 {
        let is_wide = op.operands.iter().any(|&ty| Lane::of(op.cx, ty).width() > Some(16));
        if op.operator == Some(Operator::Mul) && is_wide { 10 } else { Size.cost(op) }
    }
}

const TIMES_NINE: &str = "
func.func @times_nine(%narrow: i16, %wide: i64) -> (i16, i64) {
  %c9_i16 = arith.constant 9 : i16
  %c9_i64 = arith.constant 9 : i64
  %0 = arith.muli %narrow, %c9_i16 : i16
  %1 = arith.muli %wide, %c9_i64 : i64
  return %0, %1 : i16, i64
}";

fn main() -> Result<(), Error> {
    let mut module = Module::parse(TIMES_NINE)?;
    let summary =
        Optimizer::new().cost_model(Box::new(NarrowMultiplier)).superoptimize(&mut module)?;
    println!("{module}{summary}");
    Ok(())
}
