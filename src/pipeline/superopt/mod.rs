//! Searches for the cheapest equivalent of a function.
