//! Normal forms of sums, products and bitwise chains.
