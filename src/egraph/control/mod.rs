//! The rules about blocks, edges and arguments that need to see the whole graph.

mod branches;
mod cycles;
mod dead_code;
mod guesses;
mod merge;
mod rigid;
mod samples;
mod signature;
mod similar;
