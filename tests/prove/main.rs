//! Tests of the rule checks, the solver's comparison of functions, and the semantics beneath them.

mod execution;
mod floats;
mod functions;
mod modules;
mod rules;
