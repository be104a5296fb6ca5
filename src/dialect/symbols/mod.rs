//! What each dialect says of its symbols.
