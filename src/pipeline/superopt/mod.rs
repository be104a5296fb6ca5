//! Superoptimization: the cheapest equivalent code that a budget allows, known to be right.
//!
//! At [`Effort::Max`] an [`Optimizer`] runs the explosive rules with exact extraction, and between
//! those runs it searches each piece of straight-line integer code for a cheaper one that no rule
//! reaches. A candidate comes from a normal form, from enumeration or from a random walk, is
//! filtered by test vectors, and replaces the input only once it is proved to refine it.
//!
//! ```
//! use satura::cost::Model;
//! use satura::{Module, Optimizer};
//!
//! // (x ^ y) + 2 (x & y) - x
//! let mut module = Module::parse(
//!     "func.func @f(%x: i32, %y: i32) -> i32 {
//!        %0 = arith.xori %x, %y : i32
//!        %1 = arith.andi %x, %y : i32
//!        %2 = arith.addi %0, %1 : i32
//!        %3 = arith.subi %2, %x : i32
//!        %4 = arith.addi %3, %1 : i32
//!        return %4 : i32
//!      }",
//! )?;
//! let summary = Optimizer::new().cost_model(Model::Size.boxed()).superoptimize(&mut module)?;
//! assert_eq!((summary.before.cost, summary.after.cost), (6, 1));
//! # Ok::<(), satura::Error>(())
//! ```

mod builder;
mod controls;
mod driver;
mod enumerate;
mod normal;
mod outline;
mod pass;
mod probe;
mod prove;
mod report;
mod routing;
mod samples;
mod search;
mod spelling;
mod splice;
mod steps;
mod terms;
#[cfg(test)]
mod tests;
mod wander;
mod window;

use std::time::Duration;

pub use builder::FunctionBuilder;
pub(super) use controls::Controls;
pub use controls::{Phase, Progress};
pub(super) use driver::run;
pub use report::{Size, StopReason, Summary};
pub use steps::function_body;

use super::Optimizer;
use crate::egraph::Effort;
use crate::ir::{Error, Module};

impl Optimizer {
    /// [`optimize`](Self::optimize) at [`Effort::Max`], giving only the report's summary.
    ///
    /// # Errors
    /// If the module is not valid, or a rule cannot be used with it. It is then unchanged.
    pub fn superoptimize(&self, module: &mut Module) -> Result<Summary, Error> {
        let report = self.clone().effort(Effort::Max).optimize(module)?;
        report.search.ok_or_else(|| Error::new("the run gave no summary"))
    }
}

/// The cheapest form of MLIR text that can be found within `time_limit`, by the default cost model.
///
/// # Errors
/// If the text cannot be read natively or is not valid.
pub fn superoptimize(mlir: &str, time_limit: Duration) -> Result<(String, Summary), Error> {
    let mut module = Module::parse(mlir)?;
    let summary = Optimizer::new().time_limit(time_limit).superoptimize(&mut module)?;
    Ok((module.to_string(), summary))
}
