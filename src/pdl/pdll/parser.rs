//! The parser's state: its place among the tokens, and the names in scope.

use smallvec::SmallVec;

use super::Reader;
use super::ast::{Constraints, ExprId, ExprKind, Function, FunctionId, Ty, Variable, VariableId};
use super::lexer::{self, Kind, Token};
use crate::ir::Text;
use crate::pdl::natives::{Linkage, ods};
use crate::pdl::pattern::{Checked, Pattern, Place, Sort};

/// How deep expressions, definitions and includes may nest.
const MOST_DEPTH: usize = 100;

const KEYWORDS: [&str; 16] = [
    "Attr",
    "Constraint",
    "Op",
    "Pattern",
    "Rewrite",
    "Type",
    "TypeRange",
    "Value",
    "ValueRange",
    "erase",
    "let",
    "not",
    "replace",
    "return",
    "rewrite",
    "with",
];

/// What the text being read does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Match,
    Constraint,
    Rewrite,
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Variable(VariableId),
    Function(FunctionId),
}

pub(super) struct Parser<'a, 'r> {
    pub reader: &'a mut Reader<'r>,
    pub text: &'a Text,
    plain: &'a str,
    pub file: u32,
    pub token: Token,
    pub section: Section,
    pub locals: Vec<(&'a str, Binding)>,
    pub depth: usize,
}

impl<'a, 'r> Parser<'a, 'r> {
    pub fn new(
        reader: &'a mut Reader<'r>,
        text: &'a Text,
        file: u32,
        depth: usize,
    ) -> Checked<Self> {
        let token = lexer::token_at(text, Place { file, offset: 0 })?;
        let (section, locals) = (Section::Match, Vec::new());
        Ok(Self { reader, text, plain: text, file, token, section, locals, depth })
    }

    pub fn place(&self) -> Place {
        Place { file: self.file, offset: self.token.start }
    }

    /// The text of the current token.
    pub fn spelling(&self) -> &'a str {
        &self.plain[self.token.start as usize..self.token.end as usize]
    }

    /// The text of the current token, to keep.
    pub fn kept_spelling(&self) -> Text {
        self.text.slice(self.token.start as usize..self.token.end as usize)
    }

    /// The token after the current one.
    pub fn peek(&self) -> Checked<Token> {
        lexer::token_at(self.plain, Place { file: self.file, offset: self.token.end })
    }

    pub fn advance(&mut self) -> Checked<()> {
        self.token = self.peek()?;
        Ok(())
    }

    pub fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Checked<bool> {
        let found = self.token.kind == kind;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, mark: u8) -> Checked<bool> {
        self.eat_kind(Kind::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> Checked<bool> {
        Ok(self.spelling() == word && self.eat_kind(Kind::Word)?)
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Checked<T> {
        match self.token.kind {
            Kind::End => self.place().fail(format!("expected {what}, but the file ends")),
            _ => self.place().fail(format!("expected {what}")),
        }
    }

    pub fn expect(&mut self, mark: u8) -> Checked<()> {
        if self.eat(mark)? { Ok(()) } else { self.expected(&format!("`{}`", char::from(mark))) }
    }

    pub fn expect_word(&mut self, word: &str) -> Checked<()> {
        if self.eat_word(word)? { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// Whether the current token can name a variable or a definition.
    pub fn at_name(&self) -> bool {
        self.token.kind == Kind::Word && !KEYWORDS.contains(&self.spelling())
    }

    pub fn name(&mut self) -> Checked<&'a str> {
        let name = self.spelling();
        if !self.at_name() {
            return self.expected("a name");
        }
        self.advance()?;
        Ok(name)
    }

    pub fn string(&mut self) -> Checked<Text> {
        if self.token.kind != Kind::String {
            return self.expected("a string");
        }
        let text = lexer::unquote(self.text, self.token);
        self.advance()?;
        Ok(text)
    }

    /// Reads items apart by commas, and the `close` after them.
    pub fn list(
        &mut self,
        close: u8,
        item: &mut dyn FnMut(&mut Self) -> Checked<()>,
    ) -> Checked<()> {
        if self.eat(close)? {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',')? {
                return self.expect(close);
            }
        }
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth >= MOST_DEPTH {
            return self.place().fail(format!("this nests more than {MOST_DEPTH} deep"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` in `section`, and forgets the names that it declares.
    pub fn scoped<T>(
        &mut self,
        section: Section,
        read: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let (outer, names) = (std::mem::replace(&mut self.section, section), self.locals.len());
        let result = self.nested(read);
        self.section = outer;
        self.locals.truncate(names);
        result
    }

    pub fn declare(&mut self, name: &'a str, binding: Binding, place: Place) -> Checked<()> {
        if name == "_" {
            return Ok(());
        }
        if self.locals.iter().any(|local| local.0 == name) {
            return place.fail(format!("`{name}` is already defined"));
        }
        if self.locals.len() == Pattern::MOST_PARTS {
            return place.fail(format!("more than {} names are in scope", Pattern::MOST_PARTS));
        }
        self.locals.push((name, binding));
        Ok(())
    }

    pub fn look_up(&mut self, name: &str, place: Place) -> Checked<Binding> {
        if let Some(local) = self.locals.iter().find(|local| local.0 == name) {
            return Ok(local.1);
        }
        match self.reader.globals.get(name).map(|global| global.function) {
            Some(Some(function)) => Ok(Binding::Function(function)),
            Some(None) => place.fail(format!("`{name}` is a pattern, which cannot be referred to")),
            None => match self.ods_constraint(name) {
                Some(function) => Ok(Binding::Function(function)),
                None => place.fail(format!("`{name}` is not defined")),
            },
        }
    }

    /// Declares the constraint that an included `.td` file gives this name.
    fn ods_constraint(&mut self, name: &str) -> Option<FunctionId> {
        let (sort, predicate) =
            self.reader.constraints.iter().find_map(|all| ods::find(all, name))?;
        let ast = &mut self.reader.ast;
        let ty = if sort == Sort::Op { Ty::Op(None) } else { Ty::Plain(sort) };
        let subject = Variable { ty, constraints: Constraints::default(), value: None };
        let parameters = SmallVec::from_slice(&[ast.add_variable(subject)]);
        let (results, returns) = (SmallVec::new(), Ty::nothing());
        ast.functions.push(Function {
            name: name.into(),
            is_rewrite: false,
            parameters,
            results,
            returns,
            body: None,
            linkage: predicate.map_or_else(|reason| Linkage::Missing(reason.into()), Linkage::Ods),
        });
        Some(ast.functions.len() as FunctionId - 1)
    }

    pub fn add(&mut self, kind: ExprKind, ty: Ty, place: Place) -> ExprId {
        self.reader.ast.add(kind, ty, place)
    }

    pub fn type_of(&self, expr: ExprId) -> &Ty {
        &self.reader.ast.expr(expr).ty
    }

    pub fn place_of(&self, expr: ExprId) -> Place {
        self.reader.ast.expr(expr).place
    }
}
