//! Runs the user's own MLIR tool for the syntax that satura does not read itself.
