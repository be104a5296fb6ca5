//! An equality-saturation optimizer for MLIR.

pub mod ir;

pub mod dialect;

pub mod cost;

pub mod pdl;

pub mod extract;

pub mod egraph;

#[path = "ir-bridge/mod.rs"]
pub mod ir_bridge;

pub mod verify;

pub mod pipeline;
