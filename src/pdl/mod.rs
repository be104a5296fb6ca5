//! Rewrite rules: PDL and PDLL to patterns, and patterns to one bytecode.

pub mod equation;
