//! Which ops spell which operator, and on which types.

use std::sync::LazyLock;

use smallvec::{SmallVec, smallvec};

use super::Operator::{self, *};
use super::lane::{element_type, same_shape};
use super::{Family, Lane, Operand};
use crate::ir::{Context, FloatKind, Signedness, Type, TypeKind};

/// How the operands of an op become those of its operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// A greater-than.
    Swap,
    /// One operand, and all ones.
    Not,
    /// Zero, and one operand.
    Negate,
    /// One operand in both places.
    Twice,
}

/// One way to write an operator.
#[derive(Debug)]
pub(super) struct Row {
    pub name: String,
    pub operator: Operator,
    pub form: Form,
    /// The number of the op's predicate, if it takes one.
    pub predicate: Option<u8>,
}

/// The integer predicates, in the numbering that `arith`, `index` and `llvm` share.
pub(super) const INTEGER_PREDICATES: [(&str, Operator, Form); 10] = [
    ("eq", Eq, Form::Plain),
    ("ne", Ne, Form::Plain),
    ("slt", LtS, Form::Plain),
    ("sle", LeS, Form::Plain),
    ("sgt", LtS, Form::Swap),
    ("sge", LeS, Form::Swap),
    ("ult", LtU, Form::Plain),
    ("ule", LeU, Form::Plain),
    ("ugt", LtU, Form::Swap),
    ("uge", LeU, Form::Swap),
];

/// The float predicates from number 1 on, which `arith` and `llvm` share.
const FLOAT_PREDICATES: [(Operator, Form); 14] = [
    (FOEq, Form::Plain),
    (FOLt, Form::Swap),
    (FOLe, Form::Swap),
    (FOLt, Form::Plain),
    (FOLe, Form::Plain),
    (FONe, Form::Plain),
    (FOrd, Form::Plain),
    (FUEq, Form::Plain),
    (FULt, Form::Swap),
    (FULe, Form::Swap),
    (FULt, Form::Plain),
    (FULe, Form::Plain),
    (FUNe, Form::Plain),
    (FUno, Form::Plain),
];

/// The rows of each family, by operator.
static ROWS: LazyLock<[Vec<Vec<Row>>; 4]> = LazyLock::new(|| Family::ALL.map(read_rows));

fn read_rows(family: Family) -> Vec<Vec<Row>> {
    let lines = include_str!("spellings.txt").lines().filter(|line| !line.starts_with('#'));
    let read_line = |(line, &operator): (&str, &Operator)| {
        let mut cells = line.split_ascii_whitespace();
        let label = cells.next();
        debug_assert_eq!(label, Some(operator.name()));
        let cell = cells.nth(family as usize).filter(|&cell| cell != "-");
        let entries = cell.into_iter().flat_map(|cell| cell.split(','));
        entries.map(|entry| read_entry(family, operator, entry)).collect()
    };
    let mut rows: Vec<Vec<Row>> = lines.zip(Operator::ALL).map(read_line).collect();
    let (integer, float) = match family {
        Family::Arith => (Some("arith.cmpi"), Some("arith.cmpf")),
        Family::Index => (Some("index.cmp"), None),
        Family::Llvm => (Some("llvm.icmp"), Some("llvm.fcmp")),
        Family::Spirv => (None, None),
    };
    let integers = (0..).zip(INTEGER_PREDICATES).map(|(at, (_, op, form))| (integer, at, op, form));
    let floats = (1..).zip(FLOAT_PREDICATES).map(|(at, (op, form))| (float, at, op, form));
    for (name, at, operator, form) in integers.chain(floats) {
        let row = |name: &str| Row { name: name.into(), operator, form, predicate: Some(at) };
        rows[operator as usize].extend(name.map(row));
    }
    rows
}

fn read_entry(family: Family, operator: Operator, entry: &str) -> Row {
    let (name, form) = match entry.split_once(':') {
        Some((name, "swap")) => (name, Form::Swap),
        Some((name, "not")) => (name, Form::Not),
        Some((name, "negate")) => (name, Form::Negate),
        Some((name, "twice")) => (name, Form::Twice),
        _ => (entry, Form::Plain),
    };
    let name =
        if name.starts_with("math.") { name.into() } else { format!("{}.{name}", family.name()) };
    Row { name, operator, form, predicate: None }
}

/// The ways in which `family` writes `operator`.
pub(super) fn rows(family: Family, operator: Operator) -> &'static [Row] {
    &ROWS[family as usize][operator as usize]
}

/// The rows for the op `name`, which is in `family`.
pub(super) fn rows_named(family: Family, name: &str) -> impl Iterator<Item = &'static Row> {
    ROWS[family as usize].iter().flatten().filter(move |row| row.name == name)
}

fn signedness(cx: &Context, ty: Type) -> Signedness {
    match *cx.ty(element_type(cx, ty)) {
        TypeKind::Int { sign, .. } => sign,
        _ => Signedness::Signless,
    }
}

/// Whether the ops of `family` compute on `ty`.
pub(super) fn has_type(cx: &Context, family: Family, ty: Type) -> bool {
    let signless = signedness(cx, ty) == Signedness::Signless;
    let lane = Lane::of(cx, ty);
    let flat = match cx.ty(ty) {
        TypeKind::Vector { shape, .. } => shape.len() == 1,
        kind => !matches!(kind, TypeKind::Tensor { .. }),
    };
    match family {
        Family::Arith | Family::Index => signless,
        Family::Llvm => signless && flat && lane != Lane::Index,
        Family::Spirv => {
            use FloatKind::{F16, F32, F64};
            flat && matches!(lane, Lane::Int(1 | 8 | 16 | 32 | 64) | Lane::Float(F16 | F32 | F64))
        }
    }
}

impl Family {
    /// Whether `ty` is a number, or a vector of numbers, that the family's ops take.
    pub(crate) fn has_number_type(self, cx: &Context, ty: Type) -> bool {
        let is_known = Lane::of(cx, ty) != Lane::Other;
        let has_lanes = match (self, cx.ty(ty)) {
            (Family::Spirv, TypeKind::Vector { shape, scalable, .. }) => {
                matches!((&shape[..], &scalable[..]), ([2 | 3 | 4 | 8 | 16], [false]))
            }
            _ => true,
        };
        crate::dialect::is_number(cx, ty) && has_type(cx, self, ty) && has_lanes && is_known
    }
}

impl Row {
    /// Where each operand of the operator comes from.
    pub fn operands(&self) -> SmallVec<[Operand; 3]> {
        use Operand::{Input, Ones, Zero};
        match self.form {
            Form::Plain => (0..self.operator.arity() as u8).map(Input).collect(),
            Form::Swap => smallvec![Input(1), Input(0)],
            Form::Not => smallvec![Input(0), Ones],
            Form::Negate => smallvec![Zero, Input(0)],
            Form::Twice => smallvec![Input(0), Input(0)],
        }
    }

    /// Whether the op is valid, and means its operator, with this first operand and this result.
    pub fn fits(&self, cx: &Context, family: Family, operand: Type, result: Type) -> bool {
        let (from, to) = (Lane::of(cx, operand), Lane::of(cx, result));
        let shaped = match self.operator {
            SelectAll => operand == Type::I1 && element_type(cx, result) != result,
            _ => same_shape(cx, operand, result),
        };
        let keeps_type = !(self.operator.is_cast() || self.operator.is_comparison());
        if !shaped || !self.operator.accepts(from, to) {
            return false;
        }
        if self.operator.is_select() {
            return family == Family::Arith || has_type(cx, family, result) || to == Lane::Other;
        }
        if keeps_type && operand != result
            || !has_type(cx, family, operand)
            || !has_type(cx, family, result)
        {
            return false;
        }
        match family {
            Family::Arith => from != Lane::Other,
            Family::Index => {
                element_type(cx, operand) == operand && (from == Lane::Index || to == Lane::Index)
            }
            Family::Llvm => true,
            Family::Spirv => self.fits_spirv(from, to, operand == result, signedness(cx, result)),
        }
    }

    fn fits_spirv(&self, from: Lane, to: Lane, same_type: bool, sign: Signedness) -> bool {
        let name = self.name.trim_start_matches("spirv.");
        if matches!(name, "UDiv" | "UMod" | "UConvert" | "ConvertFToU")
            && sign == Signedness::Signed
        {
            return false;
        }
        if self.operator.is_cast() {
            // A module may store 8 or 16 bits without the capability to compute on them. Rules
            // do not see the conversions, so they move nothing to a narrow type.
            return !same_type && from.width().min(to.width()) >= Some(32);
        }
        name.starts_with("Logical") == (from == Lane::Int(1))
    }

    /// Whether a function that does not have this op may be given one.
    ///
    /// Shaders and kernels each lack some SPIR-V ops, and a function does not tell which it is in.
    pub fn is_portable(&self, cx: &Context, result: Type) -> bool {
        let Some(name) = self.name.strip_prefix("spirv.") else { return true };
        match self.operator {
            // See `meaning::dialect_poison`.
            RemS | ModS => false,
            BitReverse | FOrd | FUno | SelectAll => false,
            Select => has_type(cx, Family::Spirv, result),
            Ctpop => Lane::of(cx, result) == Lane::Int(32),
            _ => !name.starts_with("GL.") && !name.starts_with("CL."),
        }
    }
}
