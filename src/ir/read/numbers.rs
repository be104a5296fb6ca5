//! Reads numbers, and the arrays and dense constants that are made of them.
//!
//! A dense constant is checked against its type but stays a slice of the source.

use std::sync::Arc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{Num, ToPrimitive};

use super::cursor::Number;
use super::{Parsed, Reader, fail};
use crate::ir::limits::MAX_LITERAL_DIGITS;
use crate::ir::{Attr, AttrKind, Context, DYNAMIC, FloatKind, Signedness, Text, Type, TypeKind};

/// The width of an integer or index type, and how its literals are to be taken.
fn integer_format(kind: &TypeKind) -> Option<(u32, Signedness)> {
    match *kind {
        TypeKind::Int { width, sign } => Some((width, sign)),
        TypeKind::Index => Some((64, Signedness::Signed)),
        _ => None,
    }
}

/// The value that an integer attribute has for the bits `pattern`, which fit in `width`.
fn from_pattern(pattern: BigUint, width: u32, sign: Signedness) -> BigInt {
    let unsigned = sign == Signedness::Unsigned || (width == 1 && sign == Signedness::Signless);
    if unsigned || width == 0 || pattern.bits() < u64::from(width) {
        return pattern.into();
    }
    BigInt::from(pattern) - (BigInt::from(1) << width)
}

fn magnitude(number: Number) -> Parsed<BigUint> {
    if let Ok(small) = u64::from_str_radix(number.digits, number.radix) {
        return Ok(small.into());
    }
    if number.digits.len() > MAX_LITERAL_DIGITS {
        return fail(
            number.offset,
            format_args!("a literal has at most {MAX_LITERAL_DIGITS} digits"),
        );
    }
    BigUint::from_str_radix(number.digits, number.radix)
        .or_else(|_| fail(number.offset, "expected an integer"))
}

/// The value of a literal, if it is in the range of the type.
fn integer(magnitude: BigUint, negative: bool, width: u32, sign: Signedness) -> Option<BigInt> {
    let (bits, room) = (magnitude.bits(), u64::from(width));
    if bits == 0 || !negative {
        let fits = bits == 0 || bits < room || (bits == room && sign != Signedness::Signed);
        return fits.then(|| from_pattern(magnitude, width, sign));
    }
    let least = bits == room && magnitude.trailing_zeros() == Some(room - 1);
    if sign == Signedness::Unsigned || !(bits < room || least) {
        return None;
    }
    let is_true = width == 1 && sign == Signedness::Signless;
    Some(BigInt::from_biguint(if is_true { Sign::Plus } else { Sign::Minus }, magnitude))
}

/// The sizes and the element type of a builtin type with a rank.
fn shape_of(cx: &Context, ty: Type) -> Option<(&[i64], Type)> {
    match cx.ty(ty) {
        TypeKind::Vector { shape, element, .. }
        | TypeKind::Tensor { shape: Some(shape), element, .. }
        | TypeKind::MemRef { shape: Some(shape), element, .. } => Some((shape, *element)),
        _ => None,
    }
}

fn element_count(shape: &[i64]) -> u64 {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size as u64))
}

/// How many bytes an element has in a hexadecimal string. MLIR's versions differ on `i1`.
fn stored_bytes(cx: &Context, element: Type) -> Option<usize> {
    let width = match cx.ty(element) {
        TypeKind::Float(FloatKind::Small(_)) => return None,
        TypeKind::Float(kind) => kind.bit_count(),
        other => integer_format(other).filter(|format| format.0 > 1)?.0,
    };
    Some(width.div_ceil(8) as usize)
}

impl Reader<'_> {
    /// The attribute that a number is, as a `ty`; an `i64` or an `f64` without one.
    pub(super) fn number_of(&self, number: Number, ty: Option<Type>) -> Parsed<AttrKind> {
        let cx = self.cx;
        let ty = ty.unwrap_or_else(|| match number.is_float {
            true => cx.intern_type(TypeKind::Float(FloatKind::F64)),
            false => cx.int_type(64),
        });
        let refuse = |why: &str| fail(number.offset, format_args!("{why} for '{}'", self.show(ty)));
        if let Some((width, sign)) = integer_format(cx.ty(ty)).filter(|_| !number.is_float) {
            return match integer(magnitude(number)?, number.negative, width, sign) {
                Some(value) => Ok(AttrKind::Int { value, ty }),
                None => refuse("integer constant out of range"),
            };
        }
        let &TypeKind::Float(kind) = cx.ty(ty) else { return refuse("this literal is not valid") };
        let sign = if number.negative { "-" } else { "" };
        let bits = if number.is_float {
            let unspaced = number.text.len() == sign.len() + number.digits.len();
            match unspaced {
                true => kind.read_decimal(number.text),
                false => kind.read_decimal(&[sign, number.digits].concat()),
            }
        } else if number.radix == 10 || number.negative {
            return refuse("expected a literal with a '.', or the bits in hexadecimal,");
        } else {
            let pattern = magnitude(number)?;
            if pattern.bits() > u64::from(kind.bit_count()) {
                return refuse("hexadecimal float constant out of range");
            }
            pattern.to_u128().filter(|_| !matches!(kind, FloatKind::Small(_)))
        };
        let prefix = if number.is_float { sign } else { "0x" };
        Ok(match bits {
            Some(bits) => AttrKind::Float { bits, ty },
            None => AttrKind::Other { text: [prefix, number.digits].concat().into(), ty: Some(ty) },
        })
    }

    /// One element of an array or a dense constant.
    fn scalar(&mut self, ty: Type) -> Parsed<AttrKind> {
        if let TypeKind::Int { width: 1, sign } = *self.cx.ty(ty)
            && let Some(bit) = ["false", "true"].iter().position(|it| self.cursor.eat_token(it))
        {
            return Ok(AttrKind::Int { value: from_pattern(bit.into(), 1, sign), ty });
        }
        let number = self.cursor.number()?;
        self.number_of(number, Some(ty))
    }

    /// What follows the `array` at `start`.
    pub(super) fn dense_array(&mut self, start: usize) -> Parsed<AttrKind> {
        self.cursor.expect(b'<')?;
        let element = self.ty()?;
        let mut values = integer_format(self.cx.ty(element)).map(|_| Vec::new());
        let mut separator = b':';
        while self.cursor.eat(std::mem::replace(&mut separator, b',')) {
            let value = match self.scalar(element)? {
                AttrKind::Int { value, .. } => value.to_i64(),
                _ => None,
            };
            match (&mut values, value) {
                (Some(values), Some(value)) => values.push(value),
                _ => values = None,
            }
        }
        self.cursor.expect(b'>')?;
        Ok(match values {
            Some(values) => AttrKind::IntArray { element, values: values.into() },
            None => AttrKind::Other { text: self.text_since(start), ty: None },
        })
    }

    /// Skips the `<...>` of a constant whose type comes after it.
    pub(super) fn elements_body(&mut self) -> Parsed<()> {
        let start = self.cursor.at;
        self.cursor.expect(b'<')?;
        let Some(end) = self.cursor.closing(b'<', b'>') else {
            return fail(start, "this '<' is never closed");
        };
        self.cursor.advance_to(end);
        Ok(())
    }

    pub(super) fn elements_type(&mut self, implied: Option<Type>) -> Parsed<Type> {
        if let Some(ty) = implied {
            return Ok(ty);
        }
        self.cursor.expect(b':')?;
        let (start, ty) = (self.cursor.at, self.ty()?);
        match shape_of(self.cx, ty) {
            Some((shape, _)) if !shape.contains(&DYNAMIC) => Ok(ty),
            None if matches!(self.cx.ty(ty), TypeKind::Dialect(_)) => Ok(ty),
            _ => fail(start, "the type of this constant must have a static shape"),
        }
    }

    /// What follows `dense`.
    pub(super) fn dense(&mut self, implied: Option<Type>) -> Parsed<AttrKind> {
        let mut literal = self.cursor;
        self.elements_body()?;
        let close = self.cursor.end - 1;
        let ty = self.elements_type(implied)?;
        literal.expect(b'<')?;
        let (start, after) = (literal.at, std::mem::replace(&mut self.cursor, literal));
        let mut splat = None;
        match (shape_of(self.cx, ty), self.cursor.peek()) {
            (None, _) => self.cursor.advance_to(close),
            (Some((shape, _)), b'>') if element_count(shape) == 0 => self.cursor.advance_to(close),
            (Some((shape, element)), b'[') => self.nested_elements(shape, element, &mut |_| {})?,
            (Some((shape, element)), b'"') => self.string_elements(shape, element)?,
            (Some((_, element)), _) => splat = self.element(element)?,
        }
        let text = self.text_since(start);
        self.cursor.expect(b'>')?;
        self.cursor = after;
        Ok(match splat {
            Some(kind @ (AttrKind::Int { .. } | AttrKind::Float { .. })) => {
                AttrKind::Splat { element: self.cx.intern_attr(kind), ty }
            }
            _ => AttrKind::Dense { text, ty },
        })
    }

    /// Checks an element, and returns it if it is one number.
    fn element(&mut self, ty: Type) -> Parsed<Option<AttrKind>> {
        match *self.cx.ty(ty) {
            TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_) => {
                return self.scalar(ty).map(Some);
            }
            TypeKind::Complex(part) => {
                for separator in *b"(," {
                    self.cursor.expect(separator)?;
                    self.scalar(part)?;
                }
                self.cursor.expect(b')')?;
            }
            _ if self.cursor.peek() == b'"' => drop(self.string()?),
            _ => _ = self.cursor.number()?,
        }
        Ok(None)
    }

    /// Checks the string that holds the bytes of all elements or of one, or that is the element.
    fn string_elements(&mut self, shape: &[i64], element: Type) -> Parsed<()> {
        let (start, text) = (self.cursor.at, self.cursor.string()?);
        let Some(size) = stored_bytes(self.cx, element) else { return Ok(()) };
        let all_hex = |text: &&str| text.bytes().fold(true, |all, it| all & it.is_ascii_hexdigit());
        let Some(digits) = text.strip_prefix("0x").filter(all_hex) else {
            return fail(start, "expected a string of hexadecimal digits that starts with '0x'");
        };
        let whole = element_count(shape).saturating_mul(2 * size as u64);
        if digits.len() != 2 * size && digits.len() as u64 != whole {
            return fail(start, format_args!("expected {whole} digits, found {}", digits.len()));
        }
        Ok(())
    }

    /// Checks `[[...], ...]` against `shape`, and tells `visit` the offset of each element.
    fn nested_elements(
        &mut self,
        shape: &[i64],
        element: Type,
        visit: &mut dyn FnMut(usize),
    ) -> Parsed<()> {
        let mismatch = |offset| fail(offset, "the elements do not have the shape of the type");
        // How many items each open list has so far.
        let mut counts: Vec<i64> = Vec::new();
        loop {
            let start = self.cursor.at;
            if self.cursor.eat(b'[') {
                counts.push(0);
                if counts.len() > shape.len() {
                    return mismatch(start);
                }
                if self.cursor.peek() != b']' {
                    continue;
                }
            } else {
                self.element(element)?;
                let innermost = counts.len() == shape.len();
                let Some(count) = counts.last_mut().filter(|_| innermost) else {
                    return mismatch(start);
                };
                *count += 1;
                visit(start);
            }
            while !self.cursor.eat(b',') {
                let close = self.cursor.at;
                self.cursor.expect(b']')?;
                if counts.pop() != Some(shape[counts.len()]) {
                    return mismatch(close);
                }
                let Some(count) = counts.last_mut() else { return Ok(()) };
                *count += 1;
            }
        }
    }
}

impl Context {
    /// The element at `index`, in row-major order, of a `dense<...>` constant of integers or
    /// floats. The constant is not expanded: after the first, each look-up takes constant time.
    pub fn dense_element(&self, dense: Attr, index: u64) -> Option<Attr> {
        let kind = self.attr(dense);
        let (AttrKind::Splat { ty, .. } | AttrKind::Dense { ty, .. }) = *kind else { return None };
        let (shape, element) = shape_of(self, ty).filter(|it| index < element_count(it.0))?;
        let text = match kind {
            AttrKind::Splat { element, .. } => return Some(*element),
            AttrKind::Dense { text, .. } => text,
            _ => return None,
        };
        let index = usize::try_from(index).ok()?;
        let kind = match text.strip_prefix("\"0x").and_then(|rest| rest.strip_suffix('"')) {
            Some(digits) => self.stored_element(digits, element, index)?,
            None => {
                let offsets = self.element_offsets(dense, || offsets(self, text, shape, element));
                let mut reader = Reader::new(self, text);
                reader.cursor.advance_to(*offsets.get(index)? as usize);
                reader.scalar(element).ok()?
            }
        };
        matches!(kind, AttrKind::Int { .. } | AttrKind::Float { .. })
            .then(|| self.intern_attr(kind))
    }

    fn stored_element(&self, digits: &str, ty: Type, index: usize) -> Option<AttrKind> {
        let length = 2 * stored_bytes(self, ty)?;
        let start = if digits.len() == length { 0 } else { index.checked_mul(length)? };
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes: Option<Vec<u8>> = (start..start + length).step_by(2).map(byte).collect();
        let pattern = BigUint::from_bytes_le(&bytes?);
        Some(match integer_format(self.ty(ty)) {
            Some((width, _)) if pattern.bits() > u64::from(width) => return None,
            Some((width, sign)) => AttrKind::Int { value: from_pattern(pattern, width, sign), ty },
            None => AttrKind::Float { bits: pattern.to_u128()?, ty },
        })
    }
}

/// Where each element of a nested list starts; empty if `text` is no such list.
fn offsets(cx: &Context, text: &Text, shape: &[i64], element: Type) -> Arc<[u32]> {
    let mut offsets = Vec::new();
    let mut visit = |offset: usize| offsets.push(offset as u32);
    match Reader::new(cx, text).nested_elements(shape, element, &mut visit) {
        Ok(()) => offsets.into(),
        Err(_) => Arc::default(),
    }
}
