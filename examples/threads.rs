//! One optimizer, whose rules are compiled once, serves several threads.

use satura::{Error, Module, Optimizer};

fn optimize_scaling(optimizer: &Optimizer, factor: u32) -> Result<String, Error> {
    let mut module = Module::parse(&format!(
        "func.func @scale_by_{factor}(%x: i32) -> i32 {{
           %factor = arith.constant {factor} : i32
           %0 = arith.muli %x, %factor : i32
           return %0 : i32
         }}"
    ))?;
    optimizer.optimize(&mut module)?;
    Ok(module.to_string())
}

fn main() -> Result<(), Error> {
    let optimizer = &Optimizer::new();
    std::thread::scope(|scope| {
        let workers =
            [0, 1, 8].map(|factor| scope.spawn(move || optimize_scaling(optimizer, factor)));
        for worker in workers {
            print!("{}", worker.join().map_err(|_| Error::new("a worker panicked"))??);
        }
        Ok(())
    })
}
