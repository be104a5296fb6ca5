//! Symbol tables: what a reference names, who uses a symbol, and edits that keep both right.
//!
//! [`SymbolTables`] and [`SymbolUses`] are snapshots of a module. They borrow nothing and are
//! `Sync`, so threads that work on different bodies can share them. The edits keep the tables that
//! they are called on current; any other change to the ops that define symbols needs new ones.
//!
//! ```
//! use satura::ir::Module;
//! use satura::ir::symbols::{SymbolTables, SymbolUses};
//!
//! let mut module = Module::parse(
//!     "func.func private @old()
//!      func.func @main() { call @old() : () -> () \n return }",
//! )?;
//! let mut tables = SymbolTables::new(&module);
//! let old = tables.lookup(SymbolTables::FILE, &["old"]).unwrap();
//! assert_eq!(SymbolUses::new(&module, &tables).users(old).count(), 1);
//!
//! tables.rename(&mut module, old, "main")?;
//! assert!(module.to_string().contains("call @main_0()"));
//! # Ok::<(), satura::ir::Error>(())
//! ```

mod edit;
pub(crate) mod finder;
pub(crate) mod parallel;
mod tables;
#[cfg(test)]
mod tests;
mod uses;

pub use tables::{Scope, Symbol, SymbolId, SymbolTable, SymbolTables, TableId, Visibility};
pub use uses::{SymbolUse, SymbolUses, UseKind};

use super::{BodyId, OpId};

/// An op of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpRef {
    pub body: BodyId,
    pub op: OpId,
}
