//! PDLL after names are resolved and types are checked. Every conversion is explicit.

use std::fmt;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::ir::Text;
use crate::pdl::natives::Linkage;
use crate::pdl::pattern::{Place, Sort};

pub(super) type ExprId = u32;
pub(super) type VariableId = u32;
pub(super) type FunctionId = u32;
pub(super) type Exprs = SmallVec<[ExprId; 4]>;

/// The type of an expression.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ty {
    /// Any sort but an op.
    Plain(Sort),
    /// An op, and its name if that is known.
    Op(Option<Text>),
    Tuple(Rc<[(Option<Text>, Ty)]>),
    Function(FunctionId),
}

impl Ty {
    pub const ATTR: Ty = Ty::Plain(Sort::Attr);
    pub const TYPE: Ty = Ty::Plain(Sort::Type);
    pub const TYPES: Ty = Ty::Plain(Sort::TypeRange);
    pub const VALUE: Ty = Ty::Plain(Sort::Value);
    pub const VALUES: Ty = Ty::Plain(Sort::ValueRange);

    /// The type of what gives no result.
    pub fn nothing() -> Ty {
        Ty::Tuple(Rc::new([]))
    }

    pub fn sort(&self) -> Option<Sort> {
        match self {
            Ty::Plain(sort) => Some(*sort),
            Ty::Op(_) => Some(Sort::Op),
            Ty::Tuple(_) | Ty::Function(_) => None,
        }
    }

    /// The type that is both, if there is one.
    pub fn meet(&self, other: &Ty) -> Option<Ty> {
        match (self, other) {
            (Ty::Op(None), named @ Ty::Op(_)) | (named @ Ty::Op(_), Ty::Op(None)) => {
                Some(named.clone())
            }
            _ => (self == other).then(|| self.clone()),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Plain(sort) => write!(f, "`{sort}`"),
            Ty::Op(None) => f.write_str("`Op`"),
            Ty::Op(Some(name)) => write!(f, "`Op<{name}>`"),
            Ty::Tuple(parts) => write!(f, "a tuple of {}", parts.len()),
            Ty::Function(_) => f.write_str("a constraint or rewrite"),
        }
    }
}

pub(super) struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub place: Place,
}

/// An expression or a statement.
pub(super) enum ExprKind {
    /// Gives a variable its value, and is that value.
    Define(VariableId),
    Variable(VariableId),
    /// The name of a constraint or rewrite; which one is in the type.
    Function,
    Attribute(Text),
    Type(Text),
    /// An op, whose name is in the type.
    Operation {
        operands: Exprs,
        attributes: Vec<(Text, ExprId)>,
        types: Exprs,
    },
    Call {
        function: FunctionId,
        arguments: Exprs,
        negated: bool,
    },
    Tuple(Exprs),
    Element {
        tuple: ExprId,
        index: usize,
    },
    Result {
        op: ExprId,
        index: u32,
    },
    Results {
        op: ExprId,
        group: Option<u32>,
    },
    Range(Exprs),
    /// Evaluates `first`, and is `then`.
    Sequence {
        first: ExprId,
        then: ExprId,
    },
    Replace {
        op: ExprId,
        with: Exprs,
    },
    Erase(ExprId),
    Rewrite {
        root: ExprId,
        body: Exprs,
    },
}

/// What stands after the colon of a declaration.
#[derive(Clone, Default)]
pub(super) struct Constraints {
    /// The `T` of `Value<T>`, `ValueRange<T>` or `Attr<T>`.
    pub of_type: Option<ExprId>,
    /// Constraints that are called on the variable.
    pub calls: SmallVec<[FunctionId; 2]>,
}

pub(super) struct Variable {
    pub ty: Ty,
    pub constraints: Constraints,
    pub value: Option<ExprId>,
}

/// A `Constraint` or a `Rewrite`.
pub(super) struct Function {
    pub name: Text,
    pub is_rewrite: bool,
    pub parameters: SmallVec<[VariableId; 4]>,
    pub results: SmallVec<[VariableId; 4]>,
    pub returns: Ty,
    /// `None` for a native.
    pub body: Option<Body>,
    pub linkage: Linkage,
}

#[derive(Default)]
pub(super) struct Body {
    pub statements: Exprs,
    pub returned: Option<ExprId>,
}

/// Everything that has been read.
#[derive(Default)]
pub(super) struct Ast {
    pub exprs: Vec<Expr>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
}

impl Ast {
    pub fn add(&mut self, kind: ExprKind, ty: Ty, place: Place) -> ExprId {
        self.exprs.push(Expr { kind, ty, place });
        self.exprs.len() as ExprId - 1
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        self.variables.len() as VariableId - 1
    }

    /// An expression for a new unnamed variable.
    pub fn add_wildcard(&mut self, ty: Ty, place: Place) -> ExprId {
        let variable =
            Variable { ty: ty.clone(), constraints: Constraints::default(), value: None };
        let variable = self.add_variable(variable);
        self.add(ExprKind::Define(variable), ty, place)
    }

    pub fn expr(&self, expr: ExprId) -> &Expr {
        &self.exprs[expr as usize]
    }

    pub fn variable(&self, variable: VariableId) -> &Variable {
        &self.variables[variable as usize]
    }

    pub fn function(&self, function: FunctionId) -> &Function {
        &self.functions[function as usize]
    }
}
