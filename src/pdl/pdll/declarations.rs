//! Reads PDLL's directives, definitions, statements and variable declarations.

use smallvec::SmallVec;

use super::ast::{
    Body, Constraints, ExprId, ExprKind, Exprs, Function, FunctionId, Ty, Variable, VariableId,
};
use super::lexer::Kind;
use super::parser::{Binding, Parser, Section};
use super::{Global, expand};
use crate::ir::Text;
use crate::pdl::natives::Linkage;
use crate::pdl::pattern::{Checked, Pattern, Place};

impl<'a> Parser<'a, '_> {
    pub fn module(&mut self) -> Checked<()> {
        while self.token.kind != Kind::End {
            match self.spelling() {
                "#include" => self.include()?,
                "Pattern" => self.pattern()?,
                "Constraint" | "Rewrite" => drop(self.function(true)?),
                _ => return self.expected("`Pattern`, `Constraint`, `Rewrite` or `#include`"),
            }
        }
        Ok(())
    }

    fn include(&mut self) -> Checked<()> {
        self.advance()?;
        let place = self.place();
        let path = self.string()?;
        if path.ends_with(".td") {
            let reader = &mut *self.reader;
            let (dialects, constraints) =
                reader.files.include_definitions(&path, place, reader.dialects)?;
            reader.defined.extend(dialects);
            reader.constraints.push(constraints);
            Ok(())
        } else if path.ends_with(".pdll") {
            let file = self.reader.files.include(&path, place)?;
            self.nested(|this| this.reader.include(file, this.depth))
        } else {
            place.fail("an included file ends in `.pdll` or `.td`")
        }
    }

    fn declare_global(
        &mut self,
        name: &str,
        function: Option<FunctionId>,
        place: Place,
    ) -> Checked<()> {
        match self.reader.globals.insert(name.into(), Global { function, file: self.file }) {
            Some(_) => place.fail(format!("`{name}` is already defined")),
            None => Ok(()),
        }
    }

    fn pattern(&mut self) -> Checked<()> {
        let mut pattern = Pattern { place: self.place(), ..Pattern::default() };
        self.advance()?;
        if self.at_name() {
            pattern.name = Some(self.kept_spelling());
            self.declare_global(self.spelling(), None, self.place())?;
            self.advance()?;
        }
        if self.eat_word("with")? {
            pattern.benefit = self.metadata()?;
        }
        let ast = &self.reader.ast;
        let kept = (ast.exprs.len(), ast.variables.len(), ast.functions.len());
        let statements = self.scoped(Section::Match, Self::pattern_body)?;

        let reader = &mut *self.reader;
        pattern.defs.reserve(32);
        reader.patterns.push(expand::expand(&reader.ast, &statements, pattern, &mut reader.slots)?);
        reader.ast.exprs.truncate(kept.0);
        reader.ast.variables.truncate(kept.1);
        reader.ast.functions.truncate(kept.2);
        Ok(())
    }

    /// The benefit. `recursion` changes nothing, as every rule applies to what it made.
    fn metadata(&mut self) -> Checked<u16> {
        let mut benefit = 0;
        loop {
            if self.eat_word("benefit")? {
                self.expect(b'(')?;
                let Ok(value) = self.spelling().parse() else {
                    return self.expected("a benefit from 0 to 65535");
                };
                benefit = value;
                self.advance()?;
                self.expect(b')')?;
            } else if !self.eat_word("recursion")? {
                return self.expected("`benefit` or `recursion`");
            }
            if !self.eat(b',')? {
                return Ok(benefit);
            }
        }
    }

    fn at_rewrite_statement(&self) -> bool {
        matches!(self.spelling(), "erase" | "replace" | "rewrite")
    }

    fn pattern_body(&mut self) -> Checked<Exprs> {
        let mut statements = Exprs::new();
        let is_block = !self.eat_kind(Kind::FatArrow)?;
        if is_block {
            self.expect(b'{')?;
            while !self.at_rewrite_statement() && !self.at(b'}') {
                statements.push(self.statement()?);
            }
        }
        if !self.at_rewrite_statement() {
            return self.expected("the pattern to end with `replace`, `erase` or `rewrite`");
        }
        statements.push(self.statement()?);
        if is_block && !self.eat(b'}')? {
            return self
                .expected("`}`: nothing follows a pattern's `replace`, `erase` or `rewrite`");
        }
        Ok(statements)
    }

    /// Reads a `Constraint` or a `Rewrite`, at the top level or inside another definition.
    pub fn function(&mut self, is_global: bool) -> Checked<FunctionId> {
        let is_rewrite = self.spelling() == "Rewrite";
        self.advance()?;
        let (place, kept) = (self.place(), self.kept_spelling());
        let name = if is_global || self.at_name() { Some(self.name()?) } else { None };
        let mut function = Function {
            name: if name.is_some() { kept } else { "<anonymous>".into() },
            is_rewrite,
            parameters: SmallVec::new(),
            results: SmallVec::new(),
            returns: Ty::nothing(),
            body: None,
            linkage: Linkage::ByName,
        };
        let section = if is_rewrite { Section::Rewrite } else { Section::Constraint };
        self.scoped(section, |this| {
            this.signature(&mut function)?;
            this.function_body(&mut function, is_global)
        })?;
        let id = self.reader.ast.functions.len() as FunctionId;
        self.reader.ast.functions.push(function);
        match name {
            Some(name) if is_global => self.declare_global(name, Some(id), place)?,
            Some(name) => self.declare(name, Binding::Function(id), place)?,
            None => {}
        }
        Ok(id)
    }

    fn signature(&mut self, function: &mut Function) -> Checked<()> {
        self.expect(b'(')?;
        self.list(b')', &mut |this| {
            let (place, name) = (this.place(), this.name()?);
            this.expect(b':')?;
            let parameter = this.parameter()?;
            function.parameters.push(parameter);
            this.declare(name, Binding::Variable(parameter), place)
        })?;
        if !self.eat_kind(Kind::Arrow)? {
            return Ok(());
        }
        let place = self.place();
        let mut parts: Vec<(Option<Text>, Ty)> = Vec::new();
        let mut result = |this: &mut Self| {
            let mut name = None;
            if this.at_name() && this.peek()?.kind == Kind::Mark(b':') {
                name = Some(this.kept_spelling());
                this.advance()?;
                this.advance()?;
            }
            let variable = this.parameter()?;
            function.results.push(variable);
            parts.push((name, this.reader.ast.variable(variable).ty.clone()));
            Ok(())
        };
        if self.eat(b'(')? { self.list(b')', &mut result) } else { result(self) }?;
        function.returns = match &parts[..] {
            [(Some(_), _)] => return place.fail("a single result has no name"),
            [(None, ty)] => ty.clone(),
            _ => Ty::Tuple(parts.into()),
        };
        Ok(())
    }

    fn parameter(&mut self) -> Checked<VariableId> {
        let place = self.place();
        let (ty, constraints) = self.constraints()?;
        if constraints.of_type.is_some() {
            return place.fail("a parameter or result cannot constrain its type with `<...>`");
        }
        Ok(self.reader.ast.add_variable(Variable { ty, constraints, value: None }))
    }

    fn function_body(&mut self, function: &mut Function, is_global: bool) -> Checked<()> {
        let place = self.place();
        let mut body = Body::default();
        if self.eat_kind(Kind::FatArrow)? {
            if function.is_rewrite && self.at_rewrite_statement() {
                body.statements.push(self.bare_statement()?);
            } else {
                body.returned = Some(self.expression()?);
            }
            if is_global {
                self.expect(b';')?;
            }
        } else if self.eat(b'{')? {
            while !self.eat(b'}')? {
                if self.eat_word("return")? {
                    body.returned = Some(self.expression()?);
                    self.expect(b';')?;
                    self.expect(b'}')?;
                    break;
                }
                body.statements.push(self.statement()?);
            }
        } else {
            let has_code = self.eat_kind(Kind::Code)? || self.eat_kind(Kind::String)?;
            if has_code {
                function.linkage = Linkage::Missing("satura cannot run its C++".into());
            }
            if !has_code && !is_global {
                return self.expected("a body: natives are declared at the top level");
            }
            return if is_global { self.expect(b';') } else { Ok(()) };
        }
        match body.returned {
            Some(returned) if function.results.is_empty() => {
                function.returns = self.type_of(returned).clone();
            }
            Some(returned) => body.returned = Some(self.convert(returned, &function.returns)?),
            None if function.results.is_empty() => {}
            None => return place.fail(format!("this must return {}", function.returns)),
        }
        function.body = Some(body);
        Ok(())
    }

    fn statement(&mut self) -> Checked<ExprId> {
        let statement = self.bare_statement()?;
        self.expect(b';')?;
        Ok(statement)
    }

    fn bare_statement(&mut self) -> Checked<ExprId> {
        let (place, keyword) = (self.place(), self.spelling());
        if self.eat_word("let")? {
            return self.let_statement();
        }
        if keyword == "return" {
            return place.fail("`return` ends a `Constraint` or a `Rewrite`, and nothing else");
        }
        if !self.at_rewrite_statement() {
            return self.expression();
        }
        if self.section == Section::Constraint {
            return place.fail(format!("`{keyword}` cannot stand in a `Constraint`"));
        }
        if self.section == Section::Rewrite && keyword == "rewrite" {
            return place.fail("`rewrite` cannot stand in a rewrite");
        }
        self.advance()?;
        let op = self.expression()?;
        let op = self.convert(op, &Ty::Op(None))?;
        let kind = if keyword == "erase" {
            ExprKind::Erase(op)
        } else {
            self.expect_word("with")?;
            match keyword {
                "replace" => ExprKind::Replace {
                    op,
                    with: self.scoped(Section::Rewrite, Self::replacement)?,
                },
                _ => ExprKind::Rewrite {
                    root: op,
                    body: self.scoped(Section::Rewrite, Self::block)?,
                },
            }
        };
        Ok(self.add(kind, Ty::nothing(), place))
    }

    fn block(&mut self) -> Checked<Exprs> {
        self.expect(b'{')?;
        let mut statements = Exprs::new();
        while !self.eat(b'}')? {
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn replacement(&mut self) -> Checked<Exprs> {
        let place = self.place();
        let mut with = if self.eat(b'(')? {
            self.expressions()?
        } else {
            Exprs::from_slice(&[self.expression()?])
        };
        match with[..] {
            [] => return place.fail("expected a replacement; `erase` drops an op"),
            [only] if matches!(self.type_of(only), Ty::Op(_)) => {}
            _ => {
                for value in &mut with {
                    *value = self.convert(*value, &Ty::VALUES)?;
                }
            }
        }
        Ok(with)
    }

    fn let_statement(&mut self) -> Checked<ExprId> {
        let (place, name) = (self.place(), self.name()?);
        let declared = if self.eat(b':')? { Some(self.constraints()?) } else { None };
        let value = if self.eat(b'=')? { Some(self.expression()?) } else { None };
        let variable = match (declared, value) {
            (None, None) => return place.fail(format!("`{name}` needs a constraint or a value")),
            (Some((ty, constraints)), None) => Variable { ty, constraints, value },
            (None, Some(given)) => {
                let ty = self.type_of(given).clone();
                Variable { ty, constraints: Constraints::default(), value }
            }
            (Some((_, Constraints { of_type: Some(_), .. })), Some(_)) => {
                return place
                    .fail("a variable with a value cannot constrain its type with `<...>`");
            }
            (Some((ty, constraints)), Some(given)) => match ty.meet(self.type_of(given)) {
                Some(ty) => Variable { ty, constraints, value },
                None => Variable { value: Some(self.convert(given, &ty)?), ty, constraints },
            },
        };
        self.define(name, variable, place)
    }

    /// Declares a variable, and gives the expression that sets it.
    pub fn define(&mut self, name: &'a str, variable: Variable, place: Place) -> Checked<ExprId> {
        let ty = variable.ty.clone();
        if matches!(ty, Ty::Function(_)) {
            return place.fail("a variable cannot hold a constraint or a rewrite");
        }
        if self.section == Section::Rewrite && variable.value.is_none() {
            return place.fail(format!("`{name}` is in a rewrite, so it needs a value"));
        }
        let id = self.reader.ast.add_variable(variable);
        self.declare(name, Binding::Variable(id), place)?;
        Ok(self.add(ExprKind::Define(id), ty, place))
    }

    /// One constraint, or several in square brackets; and the type that they imply.
    pub fn constraints(&mut self) -> Checked<(Ty, Constraints)> {
        let mut constraints = Constraints::default();
        if !self.eat(b'[')? {
            return Ok((self.constraint(&mut constraints)?, constraints));
        }
        let mut ty = self.constraint(&mut constraints)?;
        while self.eat(b',')? {
            let (place, next) = (self.place(), self.constraint(&mut constraints)?);
            let Some(both) = ty.meet(&next) else {
                return place.fail(format!("this constrains {next}, but the variable is {ty}"));
            };
            ty = both;
        }
        self.expect(b']')?;
        Ok((ty, constraints))
    }

    fn constraint(&mut self, constraints: &mut Constraints) -> Checked<Ty> {
        let place = self.place();
        let (ty, inner) = match self.spelling() {
            "Value" => (Ty::VALUE, Some(Ty::TYPE)),
            "Attr" => (Ty::ATTR, Some(Ty::TYPE)),
            "ValueRange" => (Ty::VALUES, Some(Ty::TYPES)),
            "Type" => (Ty::TYPE, None),
            "TypeRange" => (Ty::TYPES, None),
            "Op" => {
                self.advance()?;
                return Ok(Ty::Op(if self.at(b'<') { self.op_name()? } else { None }));
            }
            _ => return self.called_constraint(constraints),
        };
        self.advance()?;
        if let Some(inner) = inner.filter(|_| self.at(b'<')) {
            self.advance()?;
            let of_type = self.expression()?;
            if constraints.of_type.replace(self.convert(of_type, &inner)?).is_some() {
                return place.fail("the type of this variable is already constrained");
            }
            self.expect(b'>')?;
        }
        Ok(ty)
    }

    fn called_constraint(&mut self, constraints: &mut Constraints) -> Checked<Ty> {
        let place = self.place();
        let id = if self.spelling() == "Constraint" {
            self.function(false)?
        } else if self.at_name() {
            let name = self.name()?;
            match self.look_up(name, place)? {
                Binding::Function(id) => id,
                Binding::Variable(_) => return place.fail(format!("`{name}` is not a constraint")),
            }
        } else {
            return self.expected("a constraint");
        };
        let function = self.reader.ast.function(id);
        if function.is_rewrite || self.section == Section::Rewrite {
            return place.fail("a rewrite has only the core constraints, such as `Value`");
        }
        let [parameter] = function.parameters[..] else {
            return place.fail("a constraint on a variable takes exactly one argument");
        };
        constraints.calls.push(id);
        Ok(self.reader.ast.variable(parameter).ty.clone())
    }
}
