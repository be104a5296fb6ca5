//! Limits a search by work, watches its progress, and cancels it once the result is good enough.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use satura::cost::Model;
use satura::{Error, Module, Optimizer};

const PRODUCTS: &str = "
func.func @products(%a: i64, %b: i64, %c: i64, %d: i64) -> i64 {
  %ac = arith.muli %a, %c : i64
  %bd = arith.muli %b, %d : i64
  %ad = arith.muli %a, %d : i64
  %bc = arith.muli %b, %c : i64
  %0 = arith.addi %ac, %bd : i64
  %1 = arith.addi %0, %ad : i64
  %2 = arith.addi %1, %bc : i64
  return %2 : i64
}";

fn main() -> Result<(), Error> {
    let is_good_enough = Arc::new(AtomicBool::new(false));
    let flag = is_good_enough.clone();
    let optimizer = Optimizer::new()
        .cost_model(Model::Size.boxed())
        .work_limit(500_000_000)
        .cancel_when(move || is_good_enough.load(Ordering::Relaxed))
        .on_progress(move |progress| {
            println!("{:>10.1?}  {}: cost {}", progress.elapsed, progress.phase, progress.cost);
            flag.fetch_or(2 * progress.cost <= progress.cost_before, Ordering::Relaxed);
        });

    let mut module = Module::parse(PRODUCTS)?;
    let summary = optimizer.superoptimize(&mut module)?;
    println!("{module}{summary}");
    Ok(())
}
