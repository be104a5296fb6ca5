//! A whole file of MLIR.

use std::sync::Arc;

use super::read::Cursor;
use super::{Body, BodyId, Context, Definition, Dialects, Error, Source, Style, Table, Value};

/// A file of MLIR in memory.
#[derive(Clone)]
pub struct Module {
    /// The types, attributes and op names that the bodies refer to.
    pub context: Arc<Context>,
    /// [`Module::TOP`] and the bodies of the isolated ops. Those that no op names are unused.
    pub bodies: Table<BodyId, Body>,
    /// The text that each [`Location::offset`](super::Location::offset) points into.
    pub source: Source,
    /// How the text was spelled.
    pub style: Style,
}

impl Module {
    /// The body that holds the file's top-level ops, in one region of one block.
    pub const TOP: BodyId = BodyId(0);

    /// Reads MLIR text with the built-in dialects. It is not verified.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::read(Source::new("<input>", text), Dialects::default())
    }

    /// Reads a named text whose ops get their facts from `dialects`. It is not verified.
    pub fn read(source: Source, dialects: Dialects) -> Result<Self, Error> {
        dialects.check()?;
        super::read::read_module(&source, &dialects)
    }

    /// What the source calls a value of `body`, such as `%x` or `%pair#1`. An op that was made
    /// later goes by the name of the op whose location it has.
    pub fn value_name(&self, body: &Body, value: Value) -> Option<String> {
        let mut index = match body.definition(value) {
            Definition::Result(op) => i64::from(value.0 - body[op].result(0).0),
            Definition::Argument(_) => 0,
        };
        let is_result = body.defining_op(value).is_some();
        let mut cursor =
            Cursor::new(self.source.text().get(body.location_of(value).offset as usize..)?);
        loop {
            let name = cursor.name(b'%', "").ok()?;
            let count = if is_result && cursor.eat(b':') { cursor.natural("").ok()? } else { 1 };
            if index < count {
                return Some(if count == 1 { name.to_owned() } else { format!("{name}#{index}") });
            }
            index -= count;
            cursor.eat(b',').then_some(())?;
        }
    }
}
