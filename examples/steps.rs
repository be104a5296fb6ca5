//! The steps one by one: build an e-graph, saturate it, ask whether two values are equal, extract.

use satura::pipeline::superopt::function_body;
use satura::{Error, Module, Optimizer};

const INPUT: &str = "
func.func @f(%a: i32, %b: i32) -> (i32, i32) {
  %and = arith.andi %a, %b : i32
  %or = arith.ori %a, %b : i32
  %long = arith.addi %and, %or : i32
  %short = arith.addi %b, %a : i32
  return %long, %short : i32, i32
}";

fn main() -> Result<(), Error> {
    let mut module = Module::parse(INPUT)?;
    let id = function_body(&module, "f").ok_or_else(|| Error::new("there is no @f"))?;
    let body = &module.bodies[id];
    let leave = body.walk(&body.roots).last().ok_or_else(|| Error::new("@f is empty"))?;
    let (long, short) = (body[leave].operands[0], body[leave].operands[1]);

    let outcome = Optimizer::new().with_graph(&module, id, |mut steps| {
        let stop = steps.saturate(steps.budget());
        println!("{stop:?}, with {} nodes", steps.graph().terms.node_count());
        println!("the results are equal: {}", steps.are_equal(long, short));
        steps.extract()
    })?;

    if let Some(better) = outcome.body {
        module.bodies[id] = better;
    }
    print!("{module}");
    Ok(())
}
