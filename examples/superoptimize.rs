//! Builds a function in Rust, and finds its shortest form within a time limit.

use std::time::Duration;

use satura::cost::Model;
use satura::dialect::scalar::Operator::{Add, Mul};
use satura::{Error, FunctionBuilder, Optimizer};

fn main() -> Result<(), Error> {
    // x³ + 3x² + 3x + 1, term by term.
    let mut f = FunctionBuilder::new("cubic")?;
    let x = f.argument("i32")?;
    let (mut sum, mut power) = (f.integer("i32", 1)?, x);
    for coefficient in [3, 3, 1] {
        let coefficient = f.integer("i32", coefficient)?;
        let term = f.apply(Mul, &[power, coefficient])?;
        sum = f.apply(Add, &[sum, term])?;
        power = f.apply(Mul, &[power, x])?;
    }
    let mut module = f.finish(&[sum])?;

    let optimizer =
        Optimizer::new().cost_model(Model::Size.boxed()).time_limit(Duration::from_secs(5));
    let summary = optimizer.superoptimize(&mut module)?;
    println!("{module}{summary}");
    Ok(())
}
