//! Reads the C++ of a predicate. Whatever it does not know makes it give up, and say what that was.

use num_bigint::BigInt;

use super::classes::Class;
use super::expr::{Expr, Object};
use super::functions::{self, DYNAMIC_SIZE, Function};
use crate::dialect::classes::query;
use crate::ir::facts::constraints::{Constraints, tokens};

/// How deep a predicate may nest and how many tokens it may have, with those that it refers to.
const MOST_DEPTH: usize = 100;
const MOST_TOKENS: usize = 1 << 20;

/// The binary operators below `&&`, from the loosest.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "%"]];

type Parsed<T = Expr> = Result<T, String>;

/// `code` as a function of its subject. It may refer to other `constraints`.
pub(super) fn parse(constraints: &Constraints, code: &str) -> Parsed {
    let mut parser =
        Parser { constraints, tokens: Vec::new(), variables: Vec::new(), depth: 0, count: 0 };
    parser.predicate(code)
}

struct Parser<'a> {
    constraints: &'a Constraints,
    /// Those that are left, the next one last.
    tokens: Vec<&'a str>,
    variables: Vec<&'a str>,
    depth: usize,
    /// How many tokens have been read.
    count: usize,
}

fn unknown<T>(what: &str) -> Parsed<T> {
    Err(format!("satura does not understand `{what}` in its C++ predicate"))
}

fn too_large<T>() -> Parsed<T> {
    Err("its predicate is too large".into())
}

fn call(function: Option<Function>, name: &str, arguments: Vec<Expr>) -> Parsed {
    function.map_or_else(|| unknown(name), |function| Ok(Expr::Call(function, arguments)))
}

fn operate(symbol: &str, operands: Vec<Expr>) -> Parsed {
    call(functions::operator(symbol, operands.len()), symbol, operands)
}

fn constant(value: impl Into<BigInt>) -> Parsed {
    Ok(Expr::Constant(Object::int(value)))
}

/// The value of an integer literal, and whether it is an `unsigned int`.
fn number(token: &str) -> Option<(u64, bool)> {
    let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let is_unsigned = matches!(&token[digits.len()..], "u" | "U");
    value.ok().map(|value| (value, is_unsigned && u32::try_from(value).is_ok()))
}

impl<'a> Parser<'a> {
    fn predicate(&mut self, code: &'a str) -> Parsed {
        let mut all: Vec<&str> = tokens(code).collect();
        all.reverse();
        self.count += all.len();
        if self.count > MOST_TOKENS {
            return too_large();
        }
        let tokens = std::mem::replace(&mut self.tokens, all);
        let variables = std::mem::replace(&mut self.variables, vec!["$"]);
        let expr = self.expression()?;
        self.expect("")?;
        (self.tokens, self.variables) = (tokens, variables);
        Ok(expr)
    }

    fn peek(&self) -> &'a str {
        self.tokens.last().copied().unwrap_or("")
    }

    fn next(&mut self) -> &'a str {
        self.tokens.pop().unwrap_or("")
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.next() {
            next if next == token => Ok(()),
            next => unknown(next),
        }
    }

    /// Notes that the tree gets one level deeper.
    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MOST_DEPTH { too_large() } else { Ok(()) }
    }

    fn expression(&mut self) -> Parsed {
        let depth = self.depth;
        self.descend()?;
        let mut expr = self.junction(false)?;
        if self.eat("?") {
            let then = self.expression()?;
            self.expect(":")?;
            expr = Expr::Choice(Box::new([expr, then, self.expression()?]));
        }
        self.depth = depth;
        Ok(expr)
    }

    fn junction(&mut self, is_all: bool) -> Parsed {
        let (depth, mut parts) = (self.depth, Vec::new());
        while parts.is_empty() || self.eat(if is_all { "&&" } else { "||" }) {
            parts.push(if is_all { self.binary(0) } else { self.junction(true) }?);
            self.depth = depth;
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Junction(is_all, parts) })
    }

    /// An expression whose operators are at least of the level `least`.
    fn binary(&mut self, least: usize) -> Parsed {
        let mut expr = self.unary()?;
        let level = |symbol| LEVELS.iter().position(|level| level.contains(&symbol));
        while let Some(level) = level(self.peek()).filter(|&level| level >= least) {
            self.descend()?;
            let symbol = self.next();
            expr = operate(symbol, vec![expr, self.binary(level + 1)?])?;
        }
        Ok(expr)
    }

    fn unary(&mut self) -> Parsed {
        if self.eat("~") {
            return self.complement();
        }
        if matches!(self.peek(), "!" | "-") {
            self.descend()?;
            let symbol = self.next();
            return operate(symbol, vec![self.unary()?]);
        }
        let mut expr = self.primary()?;
        while matches!(self.peek(), "." | "[") {
            self.descend()?;
            expr = match self.next() {
                "." => self.member(expr)?,
                _ => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    operate("[", vec![expr, index])?
                }
            };
        }
        Ok(expr)
    }

    /// What follows the `~` of `~(1u | 2u)`, which has 32 bits unless a literal has more.
    fn complement(&mut self) -> Parsed {
        self.expect("(")?;
        let (mut mask, mut is_narrow) = (0, true);
        loop {
            let literal = number(self.peek()).filter(|_| self.peek().contains(['u', 'U']));
            let Some((value, is_unsigned_int)) = literal else { return unknown("~") };
            (mask, is_narrow) = (mask | value, is_narrow && is_unsigned_int);
            self.next();
            if !self.eat("|") {
                self.expect(")")?;
                return constant(if is_narrow { !mask & u64::from(u32::MAX) } else { !mask });
            }
        }
    }

    /// What follows `object.`.
    fn member(&mut self, object: Expr) -> Parsed {
        let name = self.next();
        if matches!(name, "isa" | "hasTrait") {
            let classes = self.classes()?;
            self.expect("(")?;
            self.expect(")")?;
            return Ok(Expr::Isa(classes, Box::new(object)));
        }
        if self.peek() != "(" {
            return unknown(name);
        }
        let mut arguments = self.arguments()?;
        let method = functions::method(name, arguments.len());
        arguments.insert(0, object);
        call(method, name, arguments)
    }

    fn primary(&mut self) -> Parsed {
        let token = self.next();
        if let Some(depth) = self.variables.iter().rev().position(|&name| name == token) {
            return Ok(Expr::Variable(depth));
        }
        match token {
            "true" | "false" => constant(token == "true"),
            "ShapedType::kDynamic" => constant(DYNAMIC_SIZE),
            "nullptr" => Ok(Expr::Constant(Object::Null)),
            "(" => {
                let expr = self.expression()?;
                self.expect(")").map(|()| expr)
            }
            "{" => self.list("}").map(Expr::List),
            "[" => Ok(Expr::Apply { body: self.lambda()?, argument: self.argument()? }),
            "isa" => Ok(Expr::Isa(self.classes()?, self.argument()?)),
            "cast" => self.cast(),
            "all_of" | "any_of" => {
                self.expect("(")?;
                let list = Box::new(self.expression()?);
                self.expect(",")?;
                self.expect("[")?;
                let body = self.lambda()?;
                self.expect(")")?;
                Ok(Expr::Quantifier { is_all: token == "all_of", list, body })
            }
            "ArrayRef" => {
                self.integer_parameter()?;
                Ok(*self.argument()?)
            }
            "$_builder" => {
                self.expect(".")?;
                let name = format!("{token}.{}", self.next());
                self.function(&name)
            }
            _ => self.literal_or_call(token),
        }
    }

    fn literal_or_call(&mut self, token: &str) -> Parsed {
        let text = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(text) = text.filter(|text| !text.contains('\\')) {
            return Ok(Expr::Constant(Object::Text(text.into())));
        }
        if let Some((value, _)) = number(token) {
            return constant(value);
        }
        if let Some((_, code)) = token.strip_prefix('@').and_then(|it| self.constraints.find(it)) {
            return Ok(Expr::Apply {
                argument: self.argument()?,
                body: self.predicate(code)?.into(),
            });
        }
        match query(token) {
            Some(query) => Ok(Expr::Query(query, self.argument()?)),
            None if self.peek() == "(" => self.function(token),
            None => unknown(token),
        }
    }

    fn function(&mut self, name: &str) -> Parsed {
        let arguments = self.arguments()?;
        call(functions::function(name, arguments.len()), name, arguments)
    }

    /// What follows `cast`. A dialect's class has only the methods that are known of it.
    fn cast(&mut self) -> Parsed {
        self.expect("<")?;
        let name = self.next().trim_matches('"');
        self.expect(">")?;
        let object = self.argument()?;
        if Class::named(name).is_some_and(|class| !matches!(class, Class::Dialect(_))) {
            return Ok(*object);
        }
        if !self.eat(".") {
            return unknown(name);
        }
        let method = format!("{name}.{}", self.next());
        match query(&method) {
            Some(query) if self.arguments()?.is_empty() => Ok(Expr::Query(query, object)),
            _ => unknown(&method),
        }
    }

    /// `<A, B>`.
    fn classes(&mut self) -> Parsed<Vec<Class>> {
        self.expect("<")?;
        let mut classes = Vec::new();
        while classes.is_empty() || self.eat(",") {
            let name = self.next();
            classes.push(Class::named(name).map_or_else(|| unknown(name), Ok)?);
        }
        self.expect(">").map(|()| classes)
    }

    /// The body of `[&](T name) { return body; }`, from after the `[`.
    fn lambda(&mut self) -> Parsed<Box<Expr>> {
        self.eat("&");
        self.expect("]")?;
        self.expect("(")?;
        // Any other type would convert the argument.
        match self.next() {
            "auto" | "Type" | "Attribute" | "int64_t" => {}
            "ArrayRef" => self.integer_parameter()?,
            other => return unknown(other),
        }
        let name = self.next();
        [")", "{", "return"].iter().try_for_each(|token| self.expect(token))?;
        self.variables.push(name);
        let body = self.expression()?;
        self.variables.pop();
        self.expect(";")?;
        self.expect("}").map(|()| Box::new(body))
    }

    /// The `<int64_t>` of an `ArrayRef`, or the like.
    fn integer_parameter(&mut self) -> Parsed<()> {
        self.expect("<")?;
        match self.next() {
            "int8_t" | "int16_t" | "int32_t" | "int64_t" => self.expect(">"),
            other => unknown(other),
        }
    }

    fn argument(&mut self) -> Parsed<Box<Expr>> {
        self.expect("(")?;
        let expr = self.expression()?;
        self.expect(")").map(|()| Box::new(expr))
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        self.expect("(")?;
        self.list(")")
    }

    fn list(&mut self, close: &str) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.expression()?);
        }
        Ok(items)
    }
}
