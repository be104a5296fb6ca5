//! MLIR as data: reading, printing, verifying, dominance, symbol tables and op facts.

mod aliases;
mod attrs;
mod body;
mod context;
mod custom;
mod dominance;
mod entity;
mod error;
pub mod facts;
mod lexical;
pub mod limits;
mod module;
mod nested;
mod origin;
mod print;
mod read;
mod style;
pub mod symbols;
mod text;
mod types;
pub mod verify;

pub use attrs::{Attr, AttrKind};
pub use body::{
    Block, BlockId, Body, BodyId, Definition, Location, Op, OpId, Region, RegionId, Regions, Value,
};
pub use context::{Context, OpName};
pub use custom::NATIVE_DIALECTS;
pub use dominance::Dominators;
pub(crate) use entity::entity;
pub use entity::{Entity, Table};
pub use error::{Diagnostic, Error, Position, Severity, Source};
pub use facts::{Dialects, Effects, OpFacts, Traits};
pub use lexical::{escape, unescape};
pub use limits::at_depth;
pub use module::Module;
pub use nested::SymbolReplacer;
pub use print::Form;
pub(crate) use print::identity::Identities;
pub use style::Style;
pub use text::Text;
pub use types::{DYNAMIC, FloatKind, Signedness, Type, TypeKind};
