//! What the attributes of a module and of a function say of the machine that the code runs on.

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::FloatEnvironment;
use super::llvm::layout::Layout;
use super::scalar::Lane;
use crate::ir::{Attr, AttrKind, Context, Op, Type, TypeKind};

/// The machine that a module is for. The default assumes nothing.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The width of `index`.
    pub index_bits: Option<u32>,
    /// The code goes to a SPIR-V back end.
    pub is_spirv: bool,
    /// Some variable is declared to change, or to be watched, behind the program's back.
    pub has_volatile_memory: bool,
    /// The data layout says that the lowest byte of an integer comes first.
    pub is_little_endian: bool,
    pub(crate) floats: FloatEnvironment,
    /// Threads may run in lockstep, so a function that cannot be seen may talk to the others.
    pub(crate) is_simt: bool,
    /// The function is a coroutine, which may resume on another thread.
    pub(crate) may_change_thread: bool,
    /// The types, as they are spelled, that may only be loaded, stored and converted.
    storage_only: SmallVec<[&'static str; 3]>,
    /// The data layout's entries by key, such as `i64` or `!llvm.ptr`, as their leading numbers.
    entries: Arc<[(String, Vec<u64>)]>,
}

impl Target {
    /// The target of which nothing is assumed.
    pub(crate) fn any() -> &'static Self {
        static ANY: LazyLock<Target> = LazyLock::new(Target::default);
        &ANY
    }

    /// The target that the attributes of a module op describe.
    pub fn of(cx: &Context, attributes: Attr) -> Self {
        let text = |name| match cx.entry(attributes, name).map(|attr| cx.attr(attr)) {
            Some(AttrKind::Other { text, .. } | AttrKind::String { text, .. }) => &**text,
            _ => "",
        };
        let mut target = Self {
            is_spirv: text("llvm.target_triple").starts_with("spir"),
            is_little_endian: text("dlti.dl_spec").contains("\"little\""),
            entries: entries(text("dlti.dl_spec")).into(),
            ..Self::default()
        };
        // Flang makes an index as wide as an address.
        let key = if cx.entry(attributes, "fir.kindmap").is_some() { "!llvm.ptr" } else { "index" };
        let index = target.entry(key).and_then(|numbers| numbers.first());
        target.index_bits =
            index.and_then(|&bits| [32, 64].into_iter().find(|&b| u64::from(b) == bits));
        target
    }

    /// The target that a module op describes, with the ops in it.
    pub fn of_module<'a>(cx: &Context, module: &Op, members: impl Iterator<Item = &'a Op>) -> Self {
        let mut target = Self::of(cx, module.attributes);
        if cx.name(module.name) != "spirv.module" {
            return target;
        }
        let is_volatile = |op: &Op| {
            let ty = op.attr(cx, "type").map(|ty| cx.show_attr(ty)).unwrap_or_default();
            ["volatile", "coherent"].iter().any(|name| op.attr(cx, name).is_some())
                || ["Volatile", "Coherent"].iter().any(|name| ty.contains(name))
        };
        for op in members {
            match cx.name(op.name) {
                "spirv.GlobalVariable" => target.has_volatile_memory |= is_volatile(op),
                "spirv.ExecutionMode" => target.floats = target.floats.with_attributes_of(cx, op),
                _ => {}
            }
        }
        let triple = module.attr(cx, "vce_triple").map(|it| cx.show_attr(it)).unwrap_or_default();
        let has = |capability| triple.split([' ', ',', '[', ']']).any(|word| word == capability);
        let narrow = [("Int8", "i8"), ("Int16", "i16"), ("Float16", "f16")];
        target.storage_only = narrow.iter().filter(|it| !has(it.0)).map(|it| it.1).collect();
        target
    }

    /// Adds what holds for all the code of a file.
    pub(crate) fn add_surroundings(&mut self, floats: FloatEnvironment, is_simt: bool) {
        self.floats = FloatEnvironment { has_other_modes: self.floats.has_other_modes, ..floats };
        self.is_simt = is_simt;
    }

    /// The target of the code in `function`.
    pub(crate) fn within(&self, cx: &Context, function: &Op) -> Self {
        Self {
            floats: self.floats.with_attributes_of(cx, function),
            may_change_thread: cx.name(function.name) == "async.func"
                || super::symbols::mentions(cx, function, "passthrough", "presplitcoroutine"),
            ..self.clone()
        }
    }

    /// Whether a number or a vector may be an operand of any op, and not only be stored.
    pub(super) fn computes_on(&self, cx: &Context, ty: Type) -> bool {
        self.storage_only.is_empty()
            || Lane::of(cx, ty).width() >= Some(32)
            || self.computes_on_text(&cx.show_type(ty))
    }

    /// The same for all the numbers in the type `text`.
    pub(super) fn computes_on_text(&self, text: &str) -> bool {
        !self.storage_only.iter().any(|narrow| text.contains(narrow))
    }

    fn entry(&self, key: &str) -> Option<&[u64]> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1[..])
    }

    /// The size and the alignment in bytes of the scalar type spelled `name`.
    pub(super) fn scalar(&self, name: &str) -> Option<(u64, u64)> {
        let (bits, align) = match (name, self.entry(name)) {
            ("ptr", _) => match self.entry("!llvm.ptr")? {
                [bits, align, ..] => (*bits, *align),
                _ => return None,
            },
            ("i8", None) => (8, 8),
            (_, entry) => (name.strip_prefix(['i', 'f'])?.parse().ok()?, *entry?.first()?),
        };
        (align >= 8).then_some((bits.div_ceil(8), align / 8))
    }

    /// The bytes that a store of a value of this type writes, if they are known.
    pub fn size_of(&self, cx: &Context, ty: Type) -> Option<u64> {
        let bits = |ty| Lane::of(cx, ty).width().map(u64::from);
        match cx.ty(ty) {
            TypeKind::Int { .. } | TypeKind::Float(_) => Some(bits(ty)?.div_ceil(8)),
            TypeKind::Vector { shape, scalable, element } => match (&shape[..], &scalable[..]) {
                (&[lanes], [false]) => Some(bits(*element)?.checked_mul(lanes as u64)?.div_ceil(8)),
                _ => None,
            },
            TypeKind::Dialect(_) => Layout::of(cx, self, ty).map(|layout| layout.size),
            _ => None,
        }
    }
}

/// Splits text at the commas that are outside all brackets.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0i32;
    let is_separator = move |c| {
        depth += i32::from("<[(".contains(c)) - i32::from(">])".contains(c));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim)
}

/// The entries of `#dlti.dl_spec<key = value, ...>`, or of its older `#dlti.dl_entry<key, value>`s.
fn entries(spec: &str) -> Vec<(String, Vec<u64>)> {
    let inner = spec.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or("");
    let entry = |item: &str| {
        let (key, value) = match item.trim().strip_prefix("#dlti.dl_entry<") {
            Some(pair) => pair.split_once(',')?,
            None => item.split_once('=')?,
        };
        let value = value.split(':').next()?.trim();
        let digits = value.split(|c: char| !c.is_ascii_digit());
        let mut numbers: Vec<u64> = digits.filter_map(|word| word.parse().ok()).collect();
        // A splat gives the same number for the size and the alignment.
        if let [only] = numbers[..] {
            numbers.push(only);
        }
        Some((key.trim().to_owned(), numbers))
    };
    items(inner).filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Dialects;

    #[test]
    fn lays_out_structs_by_the_data_layout() {
        let cx = Context::new(Dialects::default());
        let spec = "{dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<32> : vector<4xi64>, \
                    i64 = dense<[32, 64]> : vector<2xi64>, index = 32 : i64>}";
        let target = Target::of(&cx, cx.parse_attr(spec).unwrap());
        let size = |target: &Target, text| target.size_of(&cx, cx.parse_type(text).unwrap());
        assert_eq!(target.index_bits, Some(32));
        assert_eq!(size(&target, "!llvm.struct<\"s\", (i8, i64, array<3 x ptr>, i8)>"), Some(28));
        assert_eq!(size(&target, "!llvm.struct<packed (i8, i64)>"), Some(9));
        assert_eq!(size(&Target::default(), "!llvm.struct<(i8, i64)>"), None);
    }
}
