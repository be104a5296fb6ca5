//! Runs programs, to compare what they do.
