//! Proofs with an SMT solver.
