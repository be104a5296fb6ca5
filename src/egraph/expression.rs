//! Terms and chains of rewrites, as values that outlive their graph.

use std::fmt;
use std::sync::Arc;

/// How many ops of one term are printed. Shared parts count each time.
const MOST_PRINTED: usize = 400;

/// A term: an input, a constant, or an op on other terms. It prints as `dialect.op(%a, 3)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// The name of the op, the name of the input, or the value of the constant.
    pub head: String,
    /// The attributes of the op, each with its value as MLIR writes it.
    pub attributes: Vec<(String, String)>,
    /// The operands of the op; `None` for an input or a constant.
    pub operands: Option<Vec<Arc<Expression>>>,
}

/// Why two terms are equal: the first, and the rewrites that lead from it to the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// The first term.
    pub start: Arc<Expression>,
    /// The rewrites, in order.
    pub rewrites: Vec<Rewrite>,
}

/// One application of a rule, somewhere in a term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    /// The name of the rule.
    pub rule: String,
    /// Whether it is applied from its right side to its left.
    pub is_reversed: bool,
    /// Whether its right side only refines its left.
    pub is_one_way: bool,
    /// The whole term after it.
    pub result: Arc<Expression>,
}

impl Expression {
    fn write(&self, f: &mut fmt::Formatter, left: &mut usize) -> fmt::Result {
        let Some(rest) = left.checked_sub(1) else { return f.write_str("...") };
        *left = rest;
        f.write_str(&self.head)?;
        if !self.attributes.is_empty() {
            let entries: Vec<_> =
                self.attributes.iter().map(|it| format!("{} = {}", it.0, it.1)).collect();
            write!(f, "{{{}}}", entries.join(", "))?;
        }
        let Some(operands) = &self.operands else { return Ok(()) };
        f.write_str("(")?;
        for (at, operand) in operands.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { ", " })?;
            operand.write(f, left)?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, &mut { MOST_PRINTED })
    }
}

/// A term is freed without recursion, as it may be as deep as a function is long.
impl Drop for Expression {
    fn drop(&mut self) {
        let mut open = self.operands.take().unwrap_or_default();
        while let Some(operand) = open.pop() {
            open.extend(
                Arc::into_inner(operand).and_then(|mut it| it.operands.take()).unwrap_or_default(),
            );
        }
    }
}

/// One line for each term. `=` marks an equality, and an arrow points to the side that refines.
impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "   {}", self.start)?;
        for Rewrite { rule, is_reversed, is_one_way, result } in &self.rewrites {
            let (sign, way) = match (is_one_way, is_reversed) {
                (false, false) => (" =", ""),
                (false, true) => (" =", ", reversed"),
                (true, false) => ("->", ""),
                (true, true) => ("<-", ", reversed"),
            };
            write!(f, "\n{sign} {result}    by {rule}{way}")?;
        }
        Ok(())
    }
}
