//! PDL and PDLL to patterns, and patterns to one bytecode.
