//! Runs the rule bytecode over classes.
