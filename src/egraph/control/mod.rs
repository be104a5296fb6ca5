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

pub(super) use self::branches::simplify_branches;
pub(super) use self::cycles::merge_cycles;
pub(super) use self::dead_code::remove_dead_code;
pub(super) use self::guesses::confirm_loop_guesses;
pub(super) use self::merge::{merge_equal_blocks, merge_equal_constructs};
pub(super) use self::rigid::{dissolve_along, straighten};
pub(super) use self::similar::merge_similar_blocks;
