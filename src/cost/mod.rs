//! What an op costs.
