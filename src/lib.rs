//! An equality-saturation optimizer for MLIR.
//!
//! ```
//! use satura::{Module, Optimizer};
//!
//! let mut module = Module::parse(
//!     "func.func @sum(%a: i32, %b: i32) -> i32 {
//!        %and = arith.andi %a, %b : i32
//!        %or = arith.ori %a, %b : i32
//!        %sum = arith.addi %and, %or : i32
//!        return %sum : i32
//!      }",
//! )?;
//! Optimizer::new().optimize(&mut module)?;
//!
//! let text = module.to_string();
//! assert!(text.contains("arith.addi") && !text.contains("arith.andi"));
//! # Ok::<(), satura::Error>(())
//! ```
//!
//! The output refines the input: wherever the input is defined, it has the same effects and gives
//! the same results. Ops that satura does not know come back as they were.
//!
//! | to | use |
//! |---|---|
//! | read other dialects' custom syntax, or bytecode | [`pipeline::host::Document`] |
//! | add rewrite rules | [`Rules`] and [`Optimizer::with_rules`] |
//! | describe a dialect of your own | [`Dialects`] and [`Module::read`] |
//! | change what counts as better | [`cost::CostModel`] |
//! | look up, rename or erase symbols | [`ir::symbols`] |
//! | search for the cheapest code within a budget | [`pipeline::superopt`] |
//! | prove rules | [`verify`] |

pub mod ir;

mod algebra;

pub mod dialect;

pub mod cost;

pub mod pdl;

pub mod extract;

pub mod egraph;

#[path = "ir-bridge/mod.rs"]
pub mod ir_bridge;

pub mod verify;

pub mod pipeline;

pub use egraph::{Effort, Explanation, Expression, Limits, Rewrite, Stop};
pub use ir::{Dialects, Error, Module};
pub use pdl::Rules;
pub use pipeline::superopt::{FunctionBuilder, superoptimize};
pub use pipeline::{EGraph, Optimizer, Report, Term};
pub use verify::equiv::equiv;
pub use verify::rules::prove;

/// Runs the Rust snippets of the manual as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal),* $(,)?) => {$(
            #[doc = include_str!(concat!("../", $path))]
            mod $name {}
        )*};
    }
    pages! {
        readme: "README.md",
        library: "docs/library.md",
        spirv: "docs/spirv.md",
    }
}

/// Optimizes MLIR text with the default settings.
///
/// # Errors
/// If the text cannot be read natively or is not valid.
pub fn optimize(mlir: &str) -> Result<String, Error> {
    let mut module = Module::parse(mlir)?;
    Optimizer::new().optimize(&mut module)?;
    Ok(module.to_string())
}
