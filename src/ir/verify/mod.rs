//! Checks the structure that the optimizer relies on.
