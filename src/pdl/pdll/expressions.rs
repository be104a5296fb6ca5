//! Reads PDLL's expressions.

use super::ast::{ExprId, ExprKind, Exprs, Ty, Variable};
use super::lexer::Kind;
use super::parser::{Binding, Parser, Section};
use crate::ir::Text;
use crate::ir::facts::Arity;
use crate::pdl::pattern::{Checked, Place, Sort};

impl Parser<'_, '_> {
    pub fn expression(&mut self) -> Checked<ExprId> {
        self.nested(|this| {
            let negation = this.place();
            let mut negated = this.eat_word("not")?;
            let mut expr = this.primary()?;
            loop {
                if this.eat(b'(')? {
                    expr = this.call(expr, std::mem::take(&mut negated))?;
                } else if negated {
                    return negation.fail("expected a call of a native constraint after `not`");
                } else if this.eat(b'.')? {
                    expr = this.member(expr)?;
                } else {
                    return Ok(expr);
                }
            }
        })
    }

    /// The expressions up to a `)`.
    pub fn expressions(&mut self) -> Checked<Exprs> {
        let mut all = Exprs::new();
        self.list(b')', &mut |this| this.expression().map(|expr| all.push(expr)))?;
        Ok(all)
    }

    fn primary(&mut self) -> Checked<ExprId> {
        let (place, word) = (self.place(), self.spelling());
        if self.eat(b'(')? {
            return self.tuple(place);
        }
        if matches!(word, "Constraint" | "Rewrite") {
            let function = self.function(false)?;
            return Ok(self.add(ExprKind::Function, Ty::Function(function), place));
        }
        if !self.at_name() {
            return self.expected("an expression");
        }
        self.advance()?;
        match word {
            "op" if self.at(b'<') => self.operation(place),
            "attr" | "type" if self.eat(b'<')? => {
                let text = self.string()?;
                self.expect(b'>')?;
                Ok(match word {
                    "attr" => self.add(ExprKind::Attribute(text), Ty::ATTR, place),
                    _ => self.add(ExprKind::Type(text), Ty::TYPE, place),
                })
            }
            _ if self.eat(b':')? => {
                let (ty, constraints) = self.constraints()?;
                self.define(word, Variable { ty, constraints, value: None }, place)
            }
            "_" => self.expected("`:` and a constraint after `_`"),
            _ => Ok(match self.look_up(word, place)? {
                Binding::Variable(id) => {
                    let ty = self.reader.ast.variable(id).ty.clone();
                    self.add(ExprKind::Variable(id), ty, place)
                }
                Binding::Function(id) => self.add(ExprKind::Function, Ty::Function(id), place),
            }),
        }
    }

    fn tuple(&mut self, place: Place) -> Checked<ExprId> {
        let mut parts = Exprs::new();
        let mut types: Vec<(Option<Text>, Ty)> = Vec::new();
        self.list(b')', &mut |this| {
            let mut name = None;
            if this.at_name() && this.peek()?.kind == Kind::Mark(b'=') {
                name = Some(this.kept_spelling());
                this.advance()?;
                this.advance()?;
            }
            let part = this.expression()?;
            if this.type_of(part).sort().is_none() {
                let found = this.type_of(part);
                return this.place_of(part).fail(format!("a tuple cannot hold {found}"));
            }
            parts.push(part);
            types.push((name, this.type_of(part).clone()));
            Ok(())
        })?;
        let mut names: Vec<&str> = types.iter().filter_map(|part| part.0.as_deref()).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return place.fail(format!("this tuple has two elements named `{}`", pair[0]));
        }
        Ok(self.add(ExprKind::Tuple(parts), Ty::Tuple(types.into()), place))
    }

    fn call(&mut self, callee: ExprId, negated: bool) -> Checked<ExprId> {
        let place = self.place_of(callee);
        let mut arguments = self.expressions()?;
        let Ty::Function(id) = *self.type_of(callee) else {
            return place.fail(format!("{} cannot be called", self.type_of(callee)));
        };
        let function = self.reader.ast.function(id);
        let (name, wanted) = (&function.name, function.parameters.len());
        match (function.is_rewrite, self.section == Section::Rewrite) {
            (true, false) => {
                return place.fail(format!("the rewrite `{name}` cannot be called in a match"));
            }
            (false, true) => {
                return place
                    .fail(format!("the constraint `{name}` cannot be called in a rewrite"));
            }
            _ if negated && (function.is_rewrite || function.body.is_some()) => {
                return place.fail("only a native constraint can be negated");
            }
            _ if arguments.len() != wanted => {
                let given = arguments.len();
                return place.fail(format!("`{name}` takes {wanted} arguments, but has {given}"));
            }
            _ => {}
        }
        let returns = function.returns.clone();
        for (at, argument) in arguments.iter_mut().enumerate() {
            let ast = &self.reader.ast;
            let ty = ast.variable(ast.function(id).parameters[at]).ty.clone();
            *argument = self.convert(*argument, &ty)?;
        }
        Ok(self.add(ExprKind::Call { function: id, arguments, negated }, returns, place))
    }

    fn member(&mut self, parent: ExprId) -> Checked<ExprId> {
        let (place, member) = (self.place(), self.spelling());
        if !self.eat_kind(Kind::Word)? && !self.eat_kind(Kind::Integer)? {
            return self.expected("the name or number of a member");
        }
        let number = member.parse::<u32>().ok().map(|number| number as usize);
        let ty = self.type_of(parent).clone();
        let found = match (&ty, self.definition(&ty)) {
            (Ty::Tuple(parts), _) => number
                .or_else(|| parts.iter().position(|part| part.0.as_deref() == Some(member)))
                .and_then(|index| {
                    Some((ExprKind::Element { tuple: parent, index }, parts.get(index)?.1.clone()))
                }),
            (Ty::Op(_), Some(facts)) => number
                .or_else(|| facts.results.iter().position(|group| &*group.name == member))
                .and_then(|index| {
                    let is_one = facts.results.get(index)?.arity == Arity::One;
                    let kind = ExprKind::Results { op: parent, group: Some(index as u32) };
                    Some((kind, if is_one { Ty::VALUE } else { Ty::VALUES }))
                }),
            (Ty::Op(_), None) => number
                .map(|index| (ExprKind::Result { op: parent, index: index as u32 }, Ty::VALUE)),
            _ => None,
        };
        match found {
            Some((kind, ty)) => Ok(self.add(kind, ty, place)),
            None => place.fail(format!("{ty} has no member `{member}`")),
        }
    }

    /// `<dialect.name>`, or `<>` for any op.
    pub fn op_name(&mut self) -> Checked<Option<Text>> {
        self.expect(b'<')?;
        if self.eat(b'>')? {
            return Ok(None);
        }
        let (place, mut end) = (self.place(), self.token.start);
        while matches!(self.token.kind, Kind::Word | Kind::Integer | Kind::Mark(b'.'))
            && self.token.start == end
        {
            end = self.token.end;
            self.advance()?;
        }
        let name = self.text.slice(place.offset as usize..end as usize);
        if !name.split_once('.').is_some_and(|(dialect, op)| !dialect.is_empty() && !op.is_empty())
        {
            return place.fail("expected an op's name, as `dialect.name`");
        }
        self.expect(b'>')?;
        Ok(Some(name))
    }

    fn operation(&mut self, place: Place) -> Checked<ExprId> {
        let name = self.op_name()?;
        let builds = self.section == Section::Rewrite;
        if builds && name.is_none() {
            return place.fail("an op that is built needs a name");
        }
        let ty = Ty::Op(name);
        let facts = self.definition(&ty);

        let mut operands = Exprs::new();
        if self.eat(b'(')? {
            operands = self.expressions()?;
        } else if !builds {
            operands.push(self.reader.ast.add_wildcard(Ty::VALUES, place));
        }
        let groups = facts.as_ref().map(|facts| &facts.operands[..]);
        self.fit_groups(&mut operands, groups, Sort::Value, place)?;

        let attributes = if self.eat(b'{')? { self.attributes()? } else { Vec::new() };

        let mut types = Exprs::new();
        if self.eat_kind(Kind::Arrow)? {
            self.expect(b'(')?;
            types = self.expressions()?;
            let groups = facts.as_ref().map(|facts| &facts.results[..]);
            self.fit_groups(&mut types, groups, Sort::Type, place)?;
        } else if !builds {
            types.push(self.reader.ast.add_wildcard(Ty::TYPES, place));
        }
        Ok(self.add(ExprKind::Operation { operands, attributes, types }, ty, place))
    }

    fn attributes(&mut self) -> Checked<Vec<(Text, ExprId)>> {
        let mut attributes = Vec::new();
        self.list(b'}', &mut |this| {
            let (place, mut name) = (this.place(), this.kept_spelling());
            if this.token.kind == Kind::String {
                name = this.string()?;
            } else if !this.eat_kind(Kind::Word)? {
                return this.expected("the name of an attribute");
            }
            let value = if this.eat(b'=')? {
                let value = this.expression()?;
                this.convert(value, &Ty::ATTR)?
            } else {
                this.add(ExprKind::Attribute("unit".into()), Ty::ATTR, place)
            };
            attributes.push((name, value));
            Ok(())
        })?;
        Ok(attributes)
    }
}
