//! What one function's graph may ask about the other symbols of its module.

use crate::dialect::scalar::Constant;
use crate::ir::{Attr, Effects, Type};

/// What a call of a function does.
#[derive(Clone, Debug, PartialEq)]
pub struct Callee {
    /// None means that it always returns, and that its results depend on its operands alone.
    pub effects: Effects,
    /// The results that are the same for all operands. Missing entries are not known.
    pub results: Vec<Option<Constant>>,
    /// It is known to talk to other threads, so two calls of it are never merged.
    pub is_convergent: bool,
    /// Some argument must stay the constant or the slot that it is.
    pub has_fixed_arguments: bool,
}

impl Default for Callee {
    fn default() -> Self {
        Self {
            effects: Effects::all(),
            results: Vec::new(),
            is_convergent: false,
            has_fixed_arguments: false,
        }
    }
}

impl Callee {
    /// A function whose body is in the module, and has not been looked at.
    pub fn unexamined() -> Self {
        Self { is_convergent: true, ..Self::default() }
    }
}

/// A global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global {
    /// Globals that differ in this never overlap.
    pub identity: Attr,
    /// Nothing writes it.
    pub is_constant: bool,
}

/// The symbols that a function can name. References are as its ops spell them.
pub trait Symbols {
    /// The name of the function itself.
    fn own_name(&self) -> Option<&str> {
        None
    }

    /// The properties of the function itself.
    fn own_properties(&self) -> Option<Attr> {
        None
    }

    /// What a call of `symbol` does.
    fn callee(&self, _symbol: Attr) -> Callee {
        Callee::default()
    }

    /// The global variable `symbol`, if it is known to be an object of its own.
    fn global(&self, _symbol: Attr) -> Option<Global> {
        None
    }

    /// The value of type `ty` at an offset in bytes in a constant global.
    fn read_global(&self, _symbol: Attr, _offset: u64, _ty: Type) -> Option<Constant> {
        None
    }
}

/// Knows no symbol.
pub struct NoSymbols;

impl Symbols for NoSymbols {}
