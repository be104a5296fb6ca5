//! An interpreter for the IR, with poison, undefined behaviour, a trace of effects and fuel.
//!
//! A run is a function of the module and a [`Seed`]. The seed makes up the arguments, the memory
//! that they point to, and all that external calls and unknown ops return and write. None of that
//! depends on the module, so two modules that are run with one seed meet the same world, and
//! [`Trace::difference`] tells whether one run refines the other.
//!
//! Where an op may give several results, as under `reassoc`, or memory was never written, the
//! interpreter gives poison. So it may miss a difference, but what it finds is one, unless it rests
//! on a guess at some op.
//!
//! ```
//! use satura::Module;
//! use satura::verify::run::{Datum, Ending, Machine, Program, Seed};
//!
//! let module = Module::parse(
//!     "func.func @half(%a: i8, %b: i8) -> i8 {
//!        %q = arith.divsi %a, %b : i8
//!        return %q : i8
//!      }",
//! )?;
//! let program = Program::new(&module);
//! let half = program.function(&["half"]).unwrap();
//! let mut machine = Machine::new(&program, Seed(0), 64, 100);
//! assert_eq!(machine.call(half, vec![Datum::int(8, -7), Datum::int(8, 2)]), Ok(vec![Datum::int(8, -3)]));
//! let by_zero = machine.call(half, vec![Datum::int(8, 1), Datum::int(8, 0)]);
//! assert!(matches!(by_zero, Err(Ending::Undefined(_))));
//! # Ok::<(), satura::Error>(())
//! ```

mod access;
mod action;
mod control;
mod datum;
mod fast_math;
mod machine;
mod memory;
mod numbers;
mod program;
mod seed;
#[cfg(test)]
mod tests;
mod trace;
mod world;

pub use datum::{Datum, Element, Pointer};
pub use machine::Machine;
pub use program::Program;
pub use seed::Seed;
pub use trace::{Effect, Ending, Trace};
