//! Writes types and attributes.

use std::fmt::Write;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use num_traits::{ToPrimitive, Zero};

use crate::ir::aliases::{Aliases, Term};
use crate::ir::lexical::{Mention, mentions, push_name, push_symbol};
use crate::ir::limits::descend;
use crate::ir::{Attr, AttrKind, Context, DYNAMIC, Entity, FloatKind, Signedness, Text};
use crate::ir::{Type, TypeKind};

/// The longest text of a term that is kept to be copied.
const LONGEST_KEPT: usize = 4096;

/// The text of the terms that have been written, by their handles.
#[derive(Default)]
struct Kept {
    text: String,
    ranges: Vec<Range<u32>>,
}

impl Kept {
    #[inline]
    fn get(&self, index: usize) -> Option<&str> {
        let range = self.ranges.get(index).filter(|range| range.end != 0)?;
        Some(&self.text[range.start as usize..range.end as usize])
    }

    fn keep(&mut self, index: usize, text: &str) {
        let start = self.text.len();
        let Ok(end) = u32::try_from(start + text.len()) else { return };
        if text.len() <= LONGEST_KEPT {
            self.ranges.resize(self.ranges.len().max(index + 1), 0..0);
            self.ranges[index] = start as u32..end;
            self.text.push_str(text);
        }
    }
}

/// The aliases that a text names.
#[derive(Default)]
pub(super) struct UsedAliases {
    pub all: FixedBitSet,
    /// Whether one from the end of the file is named where MLIR wants it defined already, as in a
    /// location that was built from others.
    pub too_early: bool,
}

impl UsedAliases {
    pub fn add(&mut self, other: &Self) {
        self.all.union_with(&other.all);
        self.too_early |= other.too_early;
    }
}

/// Text that is being written.
pub(in crate::ir) struct Writer<'a> {
    pub cx: &'a Context,
    pub out: String,
    aliases: &'a Aliases,
    /// How many aliases are defined at this point of the text.
    pub(super) defined: usize,
    pub(super) used: UsedAliases,
    /// How deep regions and terms nest at this point.
    pub(super) depth: usize,
    types: Kept,
    dictionaries: Kept,
}

impl<'a> Writer<'a> {
    pub(super) fn new(cx: &'a Context, aliases: &'a Aliases) -> Self {
        Self {
            cx,
            out: String::new(),
            aliases,
            defined: aliases.leading,
            used: UsedAliases::default(),
            depth: 0,
            types: Kept::default(),
            dictionaries: Kept::default(),
        }
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) {
        self.out.push_str(itoa::Buffer::new().format(number));
    }

    /// Writes each of `items`, with commas between them.
    #[inline]
    pub fn commas<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            write(self, item);
        }
    }

    /// Text that is not interpreted, but may name aliases.
    pub fn verbatim(&mut self, text: &str) {
        self.text(text);
        for (range, mention) in mentions(if self.aliases.all.is_empty() { "" } else { text }) {
            if let (Mention::Alias, Some(index)) = (mention, self.aliases.position(&text[range])) {
                self.used.all.grow_and_insert(index);
                self.used.too_early |= index >= self.defined;
            }
        }
    }

    /// Writes the alias of `term` if it has one that is worth using, and else the term itself.
    pub(super) fn term(&mut self, term: Term, short: bool) {
        let plain = match term {
            Term::Type(ty) => matches!(
                self.cx.ty(ty),
                TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_) | TypeKind::None
            ),
            Term::Attr(attr) => matches!(
                self.cx.attr(attr),
                AttrKind::Unit | AttrKind::Int { .. } | AttrKind::Float { .. }
            ),
        };
        let alias = if plain { None } else { self.aliases.position_of(term) };
        match alias.filter(|&index| index < self.defined) {
            Some(index) => {
                self.used.all.grow_and_insert(index);
                self.out.push_str(&self.aliases.all[index].name);
            }
            None => self.spelled_out(term, short),
        }
    }

    /// Writes a term itself. If `short`, a number goes without the type that it has by default.
    pub(super) fn spelled_out(&mut self, term: Term, short: bool) {
        self.depth += 1;
        descend(self.depth, || match term {
            Term::Type(ty) => self.type_kind(self.cx.ty(ty)),
            Term::Attr(attr) => self.attr_kind(self.cx.attr(attr), short),
        });
        self.depth -= 1;
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) {
        match self.types.get(ty.index()) {
            Some(text) => self.out.push_str(text),
            None => self.new_type(ty),
        }
    }

    fn new_type(&mut self, ty: Type) {
        let start = self.out.len();
        self.inner_type(ty);
        self.types.keep(ty.index(), &self.out[start..]);
    }

    fn inner_type(&mut self, ty: Type) {
        self.term(Term::Type(ty), false);
    }

    /// `(inputs) -> results`.
    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.text("(");
        self.commas(inputs.iter().copied(), Self::ty);
        self.text(") -> ");
        self.result_types(results.iter().copied());
    }

    /// A type, and its dictionary unless that is empty.
    pub fn annotated_type(&mut self, ty: Type, dictionary: Attr) {
        self.ty(ty);
        if dictionary != Attr::EMPTY {
            self.text(" ");
            self.dictionary(dictionary);
        }
    }

    /// What follows an arrow.
    #[inline]
    pub fn result_types(&mut self, types: impl ExactSizeIterator<Item = Type> + Clone) {
        self.results_with(types, Self::ty);
    }

    #[inline]
    fn results_with(
        &mut self,
        types: impl ExactSizeIterator<Item = Type> + Clone,
        write: impl FnMut(&mut Self, Type),
    ) {
        let function = |ty| matches!(self.cx.ty(ty), TypeKind::Function { .. });
        let enclosed = types.len() != 1 || types.clone().any(function);
        if enclosed {
            self.out.push('(');
        }
        self.commas(types, write);
        if enclosed {
            self.out.push(')');
        }
    }

    fn type_kind(&mut self, kind: &TypeKind) {
        match kind {
            TypeKind::Int { width, sign } => {
                self.text(match sign {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.number(*width);
            }
            TypeKind::Index => self.text("index"),
            TypeKind::Float(kind) => self.text(kind.keyword()),
            TypeKind::None => self.text("none"),
            TypeKind::Complex(part) => self.shaped("complex<", Some(&[]), *part, [None; 2]),
            TypeKind::Tuple(members) => {
                self.text("tuple<");
                self.commas(members.iter().copied(), Self::inner_type);
                self.text(">");
            }
            TypeKind::Function { inputs, results } => {
                self.text("(");
                self.commas(inputs.iter().copied(), Self::inner_type);
                self.text(") -> ");
                self.results_with(results.iter().copied(), Self::inner_type);
            }
            TypeKind::Vector { shape, scalable, element } => {
                self.text("vector<");
                for (size, &scales) in shape.iter().zip(scalable) {
                    _ = if scales {
                        write!(self.out, "[{size}]x")
                    } else {
                        write!(self.out, "{size}x")
                    };
                }
                self.inner_type(*element);
                self.text(">");
            }
            TypeKind::Tensor { shape, element, encoding } => {
                self.shaped("tensor<", shape.as_deref(), *element, [*encoding, None]);
            }
            TypeKind::MemRef { shape, element, layout, space } => {
                self.shaped("memref<", shape.as_deref(), *element, [*layout, *space]);
            }
            TypeKind::Dialect(text) => self.verbatim(text),
        }
    }

    fn shaped(
        &mut self,
        open: &str,
        shape: Option<&[i64]>,
        element: Type,
        rest: [Option<Attr>; 2],
    ) {
        self.text(open);
        self.text(if shape.is_none() { "*x" } else { "" });
        for &size in shape.unwrap_or_default() {
            if size == DYNAMIC {
                self.text("?")
            } else {
                self.number(size)
            }
            self.text("x");
        }
        self.inner_type(element);
        for attr in rest.into_iter().flatten() {
            self.text(", ");
            self.term(Term::Attr(attr), true);
        }
        self.text(">");
    }

    pub fn attr(&mut self, attr: Attr) {
        self.term(Term::Attr(attr), false);
    }

    /// A dictionary of an op, which is never an alias.
    #[inline]
    pub fn dictionary(&mut self, dictionary: Attr) {
        if let Some(text) = self.dictionaries.get(dictionary.index()) {
            return self.out.push_str(text);
        }
        let start = self.out.len();
        self.spelled_out(Term::Attr(dictionary), false);
        self.dictionaries.keep(dictionary.index(), &self.out[start..]);
    }

    /// A trailing ` loc(...)`, if one was written.
    #[inline]
    pub fn location(&mut self, written: Option<Attr>) {
        if let Some(location) = written {
            self.written_location(location);
        }
    }

    fn written_location(&mut self, location: Attr) {
        self.text(" ");
        // Only a location that is just an alias may come before its definition.
        if let AttrKind::Other { text, .. } = self.cx.attr(location)
            && let Some(inside) =
                text.strip_prefix("loc").map(|it| it.trim_matches([' ', '\t', '(', ')']))
            && let Some(index) = self.aliases.position(inside)
        {
            self.used.all.grow_and_insert(index);
            return self.text(text);
        }
        self.spelled_out(Term::Attr(location), false);
    }

    pub fn symbol(&mut self, path: &[Text]) {
        push_symbol(&mut self.out, path);
    }

    fn attr_kind(&mut self, kind: &AttrKind, short: bool) {
        let Some(ty) = self.untyped(kind) else { return };
        let implied = match (kind, self.cx.ty(ty)) {
            (AttrKind::Int { .. }, _) if ty == Type::I1 => true,
            (AttrKind::Int { .. }, TypeKind::Int { width: 64, sign: Signedness::Signless }) => {
                short
            }
            (AttrKind::Float { bits, .. }, TypeKind::Float(FloatKind::F64)) => {
                short && f64::from_bits(*bits as u64).is_finite()
            }
            _ => false,
        };
        if !implied {
            self.text(" : ");
            self.inner_type(ty);
        }
    }

    /// Writes an attribute up to its ` : type`, and returns that type.
    pub fn untyped(&mut self, kind: &AttrKind) -> Option<Type> {
        match kind {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int { value, ty } => match value.to_i64() {
                _ if *ty == Type::I1 => self.text(if value.is_zero() { "false" } else { "true" }),
                Some(small) => self.number(small),
                None => _ = write!(self.out, "{value}"),
            },
            AttrKind::Float { bits, ty } => self.float(*bits, *ty),
            AttrKind::String { text, .. } => self.out.extend(["\"", text, "\""]),
            AttrKind::Type(ty) => self.inner_type(*ty),
            AttrKind::Array(items) => {
                self.text("[");
                self.commas(items, |this, &item| this.term(Term::Attr(item), true));
                self.text("]");
            }
            AttrKind::Dict(entries) => self.entries(entries),
            AttrKind::SymbolRef(path) => self.symbol(path),
            AttrKind::IntArray { element, values } => {
                self.text("array<");
                self.inner_type(*element);
                self.text(if values.is_empty() { "" } else { ": " });
                let boolean = matches!(self.cx.ty(*element), TypeKind::Int { width: 1, .. });
                self.commas(values, |this, &value| match boolean {
                    true => this.text(if value == 0 { "false" } else { "true" }),
                    false => this.number(value),
                });
                self.text(">");
            }
            AttrKind::Splat { element, .. } => {
                self.text("dense<");
                self.untyped(self.cx.attr(*element));
                self.text(">");
            }
            AttrKind::Dense { text, .. } => self.out.extend(["dense<", text, ">"]),
            AttrKind::Other { text, .. } => self.verbatim(text),
        }
        kind.ty()
    }

    /// `{name = value, ...}`.
    pub fn entries<'e>(&mut self, entries: impl IntoIterator<Item = &'e (Text, Attr)>) {
        self.text("{");
        self.commas(entries, |this, (name, value)| {
            push_name(&mut this.out, name);
            if *value != Attr::UNIT {
                this.text(" = ");
                this.attr(*value);
            }
        });
        self.text("}");
    }

    fn float(&mut self, bits: u128, ty: Type) {
        let kind = if let TypeKind::Float(kind) = self.cx.ty(ty) { *kind } else { FloatKind::F64 };
        let digits = kind.bit_count().div_ceil(4) as usize;
        match kind.write_decimal(bits) {
            Some(text) => self.text(&text),
            None => _ = write!(self.out, "0x{bits:0digits$X}"),
        }
    }
}
