//! Reads PDLL into patterns, in one pass that resolves names and checks types as `mlir-pdll` does.

mod ast;
mod convert;
mod declarations;
mod expand;
mod expressions;
mod lexer;
mod parser;

use ahash::{AHashMap, AHashSet};

use self::ast::{Ast, FunctionId};
use self::parser::Parser;
use super::files::Files;
use super::pattern::{Checked, Pattern};
use crate::ir::Dialects;
use crate::ir::facts::constraints::Constraints;

/// What a name at the top level stands for, and the file that declares it.
#[derive(Clone, Copy)]
struct Global {
    /// `None` for a pattern.
    function: Option<FunctionId>,
    file: u32,
}

/// Reads files one after another. Only satura's own headers carry over from one to the next.
pub(super) struct Reader<'a> {
    files: &'a mut Files,
    dialects: &'a mut Dialects,
    ast: Ast,
    globals: AHashMap<Box<str>, Global>,
    included: AHashSet<u32>,
    /// The dialects whose op definitions were included.
    defined: Vec<String>,
    /// What each included `.td` file brings. The first to have a name defines it.
    constraints: Vec<Constraints>,
    slots: Vec<expand::Value>,
    patterns: Vec<Pattern>,
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a mut Files, dialects: &'a mut Dialects) -> Self {
        Self {
            files,
            dialects,
            ast: Ast::default(),
            globals: AHashMap::default(),
            included: AHashSet::default(),
            defined: Vec::new(),
            constraints: Vec::new(),
            slots: Vec::new(),
            patterns: Vec::new(),
        }
    }

    /// The patterns of a file and of those that it includes.
    pub fn read(&mut self, file: u32) -> Checked<Vec<Pattern>> {
        self.globals.retain(|_, global| self.files.is_header(global.file));
        self.included.retain(|&file| self.files.is_header(file));
        self.defined.clear();
        self.constraints.clear();
        self.files.top = file;
        self.include(file, 0)?;
        Ok(std::mem::take(&mut self.patterns))
    }

    /// A file is read once, however often it is included.
    fn include(&mut self, file: u32, depth: usize) -> Checked<()> {
        if !self.included.insert(file) {
            return Ok(());
        }
        let text = self.files.source(file).text().clone();
        Parser::new(self, &text, file, depth)?.module()
    }
}
