//! Nested symbol tables: lookup, visibility and uses.
