//! The limits on input, and the stack that they are safe on.

use std::thread;

/// How deep regions may nest.
pub const MAX_REGION_DEPTH: usize = 2000;
/// How deep types, attributes and locations may nest, through aliases included.
pub const MAX_TERM_DEPTH: usize = 256;
/// The widest integer type, which is MLIR's own limit.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;
/// How many digits an integer literal may have: enough for 65,536 bits.
pub const MAX_LITERAL_DIGITS: usize = 20_000;
/// How many bytes a file may have, so that an offset fits in 32 bits.
pub const MAX_FILE_BYTES: usize = u32::MAX as usize;

/// The depth up to which the caller's stack is trusted.
const SHALLOW: usize = 32;
/// Enough for the deepest nesting that the limits allow, in a build without optimization.
const DEEP_STACK_BYTES: usize = 128 << 20;

/// Runs one level of a recursion that is `depth` levels deep, on a stack that is sure to hold it.
#[inline]
pub(super) fn descend<T: Send>(depth: usize, level: impl FnOnce() -> T + Send) -> T {
    if depth != SHALLOW {
        return level();
    }
    let (mut level, mut result) = (Some(level), None);
    on_deep_stack(&mut || result = level.take().map(|level| level()));
    result.expect("the level has run")
}

/// Runs `work`, which recurses `depth` levels deep in all, on a stack that is sure to hold it.
pub fn at_depth<T: Send>(depth: usize, work: impl FnOnce() -> T + Send) -> T {
    descend(depth.min(SHALLOW), work)
}

#[cold]
fn on_deep_stack(work: &mut (dyn FnMut() + Send)) {
    let builder = thread::Builder::new().stack_size(DEEP_STACK_BYTES);
    if !thread::scope(|scope| builder.spawn_scoped(scope, &mut *work).is_ok()) {
        work();
    }
}
