//! A whole file of MLIR.

use std::sync::Arc;

use super::{Body, BodyId, Context, Source, Table};

/// A file of MLIR in memory.
#[derive(Clone)]
pub struct Module {
    /// The types, attributes and op names that the bodies refer to.
    pub context: Arc<Context>,
    /// [`Module::TOP`] and the bodies of the isolated ops. Those that no op names are unused.
    pub bodies: Table<BodyId, Body>,
    /// The text that each [`Location::offset`](super::Location::offset) points into.
    pub source: Source,
}

impl Module {
    /// The body that holds the file's top-level ops, in one region of one block.
    pub const TOP: BodyId = BodyId(0);
}
