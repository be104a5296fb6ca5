//! Turns a checked PDLL pattern into a [`Pattern`], by inlining what it calls.
//!
//! PDLL has no recursion, so each variable needs only one slot.

use std::rc::Rc;

use smallvec::SmallVec;

use super::ast::{Ast, Constraints, ExprId, ExprKind, FunctionId, Ty, VariableId};
use crate::pdl::pattern::{Call, Checked, DefKind, Operation, Pattern, Place, Sort, Var, Vars};

/// How deep expressions and calls may nest, and how many may be evaluated for one pattern.
const MOST_DEPTH: usize = 256;
const MOST_STEPS: usize = 100_000;

/// What an expression comes to.
#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Nothing,
    One(Var),
    Tuple(Rc<[Value]>),
}

struct Expander<'a> {
    ast: &'a Ast,
    slots: &'a mut [Value],
    pattern: Pattern,
    in_rewrite: bool,
    depth: usize,
    steps: usize,
}

/// Fills the empty `pattern` from `statements`. `slots` is scratch space.
pub(super) fn expand(
    ast: &Ast,
    statements: &[ExprId],
    pattern: Pattern,
    slots: &mut Vec<Value>,
) -> Checked<Pattern> {
    slots.resize(ast.variables.len(), Value::Nothing);
    let mut expander = Expander { ast, slots, pattern, in_rewrite: false, depth: 0, steps: 0 };
    expander.run(statements)?;
    Ok(expander.pattern)
}

impl Expander<'_> {
    fn run(&mut self, statements: &[ExprId]) -> Checked<()> {
        statements.iter().try_for_each(|&statement| self.evaluate(statement).map(drop))
    }

    fn evaluate(&mut self, expr: ExprId) -> Checked<Value> {
        self.steps += 1;
        if self.depth == MOST_DEPTH || self.steps > MOST_STEPS {
            return self.pattern.place.fail("this pattern is too large once its calls are inlined");
        }
        self.depth += 1;
        let value = self.evaluate_within_limits(expr);
        self.depth -= 1;
        value
    }

    fn evaluate_within_limits(&mut self, expr: ExprId) -> Checked<Value> {
        let expr = self.ast.expr(expr);
        let place = expr.place;
        let kind = match &expr.kind {
            ExprKind::Define(variable) => return self.define(*variable, place),
            ExprKind::Variable(variable) => return Ok(self.slots[*variable as usize].clone()),
            ExprKind::Function => return Ok(Value::Nothing),
            ExprKind::Call { function, arguments, negated } => {
                let arguments = self.each(arguments)?;
                return self.call(*function, arguments, *negated, place);
            }
            ExprKind::Tuple(parts) => {
                let parts = parts.iter().map(|&part| self.evaluate(part));
                return Ok(Value::Tuple(parts.collect::<Checked<_>>()?));
            }
            ExprKind::Element { tuple, index } => {
                return Ok(match self.evaluate(*tuple)? {
                    Value::Tuple(parts) => parts.get(*index).cloned().unwrap_or_default(),
                    _ => Value::Nothing,
                });
            }
            ExprKind::Sequence { first, then } => {
                self.evaluate(*first)?;
                return self.evaluate(*then);
            }
            ExprKind::Rewrite { root, body } => {
                self.root(*root)?;
                self.run(body)?;
                return Ok(Value::Nothing);
            }
            ExprKind::Attribute(text) => DefKind::Attribute { value: Some(text.clone()), ty: None },
            ExprKind::Type(text) => DefKind::Type(Some(text.clone())),
            ExprKind::Operation { operands, attributes, types } => {
                let operands = self.each(operands)?;
                let attributes =
                    attributes.iter().map(|(name, value)| Ok((name.clone(), self.one(*value)?)));
                let attributes = attributes.collect::<Checked<_>>()?;
                let name = if let Ty::Op(name) = &expr.ty { name.clone() } else { None };
                DefKind::Operation(Operation {
                    name,
                    operands,
                    attributes,
                    types: self.each(types)?,
                })
            }
            ExprKind::Result { op, index } => DefKind::Result { op: self.one(*op)?, index: *index },
            ExprKind::Results { op, group } => {
                DefKind::Results { op: self.one(*op)?, group: *group, single: expr.ty == Ty::VALUE }
            }
            ExprKind::Range(parts) => {
                let sort = expr.ty.sort().unwrap_or(Sort::ValueRange);
                DefKind::Range { parts: self.each(parts)?, sort }
            }
            ExprKind::Replace { op, with } => {
                DefKind::Replace { op: self.root(*op)?, with: self.each(with)? }
            }
            ExprKind::Erase(op) => DefKind::Erase(self.root(*op)?),
        };
        self.pattern.push(kind, place).map(Value::One)
    }

    fn one(&mut self, expr: ExprId) -> Checked<Var> {
        match self.evaluate(expr)? {
            Value::One(var) => Ok(var),
            _ => self.ast.expr(expr).place.fail("expected a single entity"),
        }
    }

    fn each(&mut self, exprs: &[ExprId]) -> Checked<Vars> {
        let mut vars = Vars::new();
        for &expr in exprs {
            vars.push(self.one(expr)?);
        }
        Ok(vars)
    }

    /// The op that a statement acts on. The first such op ends the match.
    fn root(&mut self, expr: ExprId) -> Checked<Var> {
        let op = self.one(expr)?;
        if !std::mem::replace(&mut self.in_rewrite, true) {
            self.pattern.root = Some(op);
            self.pattern.rewrite = self.pattern.defs.len() as Var;
        }
        Ok(op)
    }

    fn define(&mut self, id: VariableId, place: Place) -> Checked<Value> {
        let variable = self.ast.variable(id);
        let value = match variable.value {
            Some(value) => self.evaluate(value)?,
            None => {
                let ty = variable.constraints.of_type.map(|ty| self.one(ty)).transpose()?;
                let kind = match &variable.ty {
                    Ty::Plain(Sort::Attr) => DefKind::Attribute { value: None, ty },
                    Ty::Plain(Sort::Type) => DefKind::Type(None),
                    Ty::Plain(Sort::TypeRange) => DefKind::Types(None),
                    Ty::Plain(Sort::Value) => DefKind::Operand { ty },
                    Ty::Op(name) => {
                        let operands =
                            self.pattern.push(DefKind::Operands { types: None }, place)?;
                        let types = self.pattern.push(DefKind::Types(None), place)?;
                        DefKind::Operation(Operation {
                            name: name.clone(),
                            operands: Vars::from_slice(&[operands]),
                            attributes: Vec::new(),
                            types: Vars::from_slice(&[types]),
                        })
                    }
                    _ => DefKind::Operands { types: ty },
                };
                Value::One(self.pattern.push(kind, place)?)
            }
        };
        self.constrain(&variable.constraints, &value, place)?;
        self.slots[id as usize] = value.clone();
        Ok(value)
    }

    fn constrain(&mut self, constraints: &Constraints, value: &Value, place: Place) -> Checked<()> {
        let Value::One(var) = value else { return Ok(()) };
        for &constraint in &constraints.calls {
            self.steps += 1;
            if self.depth == MOST_DEPTH || self.steps > MOST_STEPS {
                return place.fail("constraints nest too deeply here");
            }
            self.depth += 1;
            self.call(constraint, Vars::from_slice(&[*var]), false, place)?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn call(
        &mut self,
        id: FunctionId,
        arguments: Vars,
        negated: bool,
        place: Place,
    ) -> Checked<Value> {
        let ast = self.ast;
        let function = ast.function(id);
        for (&parameter, &argument) in function.parameters.iter().zip(&arguments) {
            self.constrain(&ast.variable(parameter).constraints, &Value::One(argument), place)?;
        }
        let value = match &function.body {
            Some(body) => {
                for (&parameter, &argument) in function.parameters.iter().zip(&arguments) {
                    self.slots[parameter as usize] = Value::One(argument);
                }
                self.run(&body.statements)?;
                body.returned.map_or(Ok(Value::Nothing), |returned| self.evaluate(returned))?
            }
            None => {
                let sort = |&result: &VariableId| ast.variable(result).ty.sort();
                let results: SmallVec<_> = function.results.iter().filter_map(sort).collect();
                let count = results.len() as Var;
                let (name, linkage) = (function.name.clone(), function.linkage.clone());
                let call = Call { name, linkage, arguments, results, negated };
                let first = self.pattern.push_call(call, place)? + 1;
                match count {
                    0 => Value::Nothing,
                    1 => Value::One(first),
                    _ => Value::Tuple((first..first + count).map(Value::One).collect()),
                }
            }
        };
        let parts = match &value {
            Value::Tuple(parts) => parts,
            single => std::slice::from_ref(single),
        };
        for (&result, part) in function.results.iter().zip(parts) {
            self.constrain(&ast.variable(result).constraints, part, place)?;
        }
        Ok(value)
    }
}
