//! Reads and prints the attributes that have a place of their own in a format.

use super::{Draft, View};
use crate::ir::facts::{AttrForm, EnumFacts};
use crate::ir::print::Printer;
use crate::ir::read::{Parsed, Reader, fail};
use crate::ir::{Attr, AttrKind, Context, Signedness, Text, Type, TypeKind};

impl EnumFacts {
    fn value_of(&self, keyword: &str) -> Option<u64> {
        self.cases.iter().find(|case| &*case.0 == keyword).map(|case| case.1)
    }

    /// The keywords of `value`, as MLIR prints them.
    fn spell(&self, value: u64) -> Option<String> {
        if let Some(case) = self.cases.iter().find(|case| case.1 == value) {
            return Some(case.0.to_string());
        }
        let bits = self.cases.iter().filter(|case| case.1.is_power_of_two() && value & case.1 != 0);
        Some(bits.map(|case| &*case.0).collect::<Vec<_>>().join(self.separator.as_ref()?))
    }

    /// Whether the keywords stand in angle brackets.
    fn is_angled(&self) -> bool {
        self.storage.ends_with("<$>")
    }
}

/// The attribute `"text"`.
pub(super) fn string(cx: &Context, text: Text) -> Attr {
    cx.intern_attr(AttrKind::String { text, ty: None })
}

/// The text of a string that has no type.
pub(super) fn text_of(cx: &Context, attr: Attr) -> Option<&Text> {
    match cx.attr(attr) {
        AttrKind::String { text, ty: None } => Some(text),
        _ => None,
    }
}

/// The attribute `array<iN: values>`.
pub(super) fn int_array(cx: &Context, width: u32, values: Vec<i64>) -> Attr {
    cx.intern_attr(AttrKind::IntArray { element: cx.int_type(width), values: values.into() })
}

/// The values of an `array<iN: ...>`.
pub(super) fn ints_of(cx: &Context, width: u32, attr: Attr) -> Option<&[i64]> {
    match cx.attr(attr) {
        AttrKind::IntArray { element, values } => (*cx.ty(*element)
            == TypeKind::Int { width, sign: Signedness::Signless })
        .then_some(values),
        _ => None,
    }
}

impl Reader<'_> {
    /// Whether an optional attribute of this form comes next.
    pub(super) fn sees_attribute(&self, form: &AttrForm) -> bool {
        match form {
            AttrForm::SymbolName | AttrForm::SymbolRef => self.cursor.peek() == b'@',
            AttrForm::String => self.cursor.peek() == b'"',
            AttrForm::Int(_) => matches!(self.cursor.peek(), b'-' | b'0'..=b'9'),
            AttrForm::Enum(cases) => {
                self.cursor.peek() == b'"' || cases.value_of(self.cursor.peek_word()).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn placed_attribute(&mut self, draft: &Draft, at: usize) -> Parsed<Attr> {
        let (cx, ty) = (self.cx, draft.syntax.integer_types[at]);
        let kind = match &draft.facts.attributes[at].form {
            AttrForm::Unit => AttrKind::Unit,
            AttrForm::Int(_) => return self.attribute_of(ty),
            AttrForm::String => AttrKind::String { text: self.string()?, ty: None },
            AttrForm::SymbolName => AttrKind::String { text: self.symbol_name()?, ty: None },
            AttrForm::Type => AttrKind::Type(self.ty()?),
            AttrForm::IntArray(_) if self.cursor.peek() == b'[' => {
                let (element, mut values) = (ty.unwrap_or(Type::INDEX), Vec::new());
                self.list(b'[', b']', &mut |this| {
                    let (start, value) = (this.cursor.at, this.attribute_of(Some(element))?);
                    let Some(value) = cx.int(value) else {
                        return fail(start, "expected an integer");
                    };
                    values.push(value);
                    Ok(())
                })?;
                AttrKind::IntArray { element, values: values.into() }
            }
            AttrForm::Enum(cases) if self.cursor.peek() != b'#' => self.enumeration(cases, ty)?,
            _ => return self.attribute(),
        };
        Ok(cx.intern_attr(kind))
    }

    fn enumeration(&mut self, cases: &EnumFacts, ty: Option<Type>) -> Parsed<AttrKind> {
        let mut value = 0;
        if cases.is_angled() {
            self.cursor.expect(b'<')?;
        }
        loop {
            let mut ahead = self.cursor;
            let keyword = if ahead.peek() == b'"' { ahead.string() } else { ahead.word("") };
            let Some(case) = keyword.ok().and_then(|keyword| cases.value_of(keyword)) else {
                let all: Vec<&str> = cases.cases.iter().map(|case| &*case.0).collect();
                return self.cursor.expected(format_args!("one of {}", all.join(", ")));
            };
            (self.cursor, value) = (ahead, value | case);
            if !cases.separator.as_ref().is_some_and(|it| self.cursor.eat_token(it.trim())) {
                break;
            }
        }
        if cases.is_angled() {
            self.cursor.expect(b'>')?;
        }
        let text = || cases.storage.replace('$', &cases.spell(value).unwrap_or_default());
        Ok(match ty {
            Some(ty) => AttrKind::Int { value: value.into(), ty },
            None => AttrKind::Other { text: text().into(), ty: None },
        })
    }
}

impl Printer<'_> {
    pub(super) fn placed_attribute(&mut self, view: &mut View, at: usize) -> Option<()> {
        let (w, attr) = (&mut self.w, view.attributes[at]?);
        let (form, kind) = (&view.facts.attributes[at].form, w.cx.attr(attr));
        let wanted = view.syntax.integer_types[at];
        if *form == AttrForm::Unit {
            return (attr == Attr::UNIT).then_some(());
        }
        view.space(w);
        match (form, kind) {
            (AttrForm::Int(_), AttrKind::Int { ty, .. }) if Some(*ty) == wanted => {
                _ = w.untyped(kind)
            }
            (AttrForm::String, AttrKind::String { ty: None, .. }) => _ = w.untyped(kind),
            (AttrForm::SymbolName, AttrKind::String { text, ty: None }) => {
                w.symbol(std::slice::from_ref(text));
            }
            (AttrForm::SymbolRef, AttrKind::SymbolRef(path)) => w.symbol(path),
            (AttrForm::Type, AttrKind::Type(ty)) => w.ty(*ty),
            (AttrForm::IntArray(_), AttrKind::IntArray { element, values })
                if Some(*element) == wanted =>
            {
                w.text("[");
                w.commas(values, |w, &value| w.number(value));
                w.text("]");
            }
            (AttrForm::Enum(cases), AttrKind::Int { ty, .. }) if Some(*ty) == wanted => {
                let value = u64::try_from(w.cx.int(attr)?).ok()?;
                w.text(&cases.cases.iter().find(|case| case.1 == value)?.0);
            }
            (AttrForm::Enum(cases), AttrKind::Other { text, ty: None }) => {
                let (before, after) = cases.storage.split_once('$')?;
                let keywords = text.strip_prefix(before)?.strip_suffix(after)?;
                let gap = if w.out.ends_with(' ') { "" } else { " " };
                let parts = if cases.separator.is_some() { usize::MAX } else { 1 };
                keywords
                    .splitn(parts, ',')
                    .try_for_each(|it| cases.value_of(it.trim()).map(drop))?;
                w.out.extend(if cases.is_angled() {
                    ["<", keywords, ">"]
                } else {
                    [gap, keywords, ""]
                });
            }
            (AttrForm::Any, _) | (AttrForm::Bool, AttrKind::Int { .. }) => w.attr(attr),
            (AttrForm::Array, AttrKind::Array(_)) => w.attr(attr),
            _ => return None,
        }
        Some(())
    }
}
