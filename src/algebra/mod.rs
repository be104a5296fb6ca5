//! Mathematics that knows no IR and no e-graph.

pub(crate) mod components;
