//! What a module's attributes say of the machine that it is for.

use super::llvm::layout::Layout;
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
    /// The data layout's entries by key, such as `i64` or `!llvm.ptr`, as their leading numbers.
    entries: Vec<(String, Vec<u64>)>,
}

impl Target {
    /// The target that the attributes of a module op describe.
    pub fn of(cx: &Context, attributes: Attr) -> Self {
        let text = |name| match cx.entry(attributes, name).map(|attr| cx.attr(attr)) {
            Some(AttrKind::Other { text, .. } | AttrKind::String { text, .. }) => &**text,
            _ => "",
        };
        let mut target = Self {
            index_bits: None,
            has_volatile_memory: false,
            is_spirv: text("llvm.target_triple").starts_with("spir"),
            is_little_endian: text("dlti.dl_spec").contains("\"little\""),
            entries: entries(text("dlti.dl_spec")),
        };
        // Flang makes an index as wide as an address.
        let key = if cx.entry(attributes, "fir.kindmap").is_some() { "!llvm.ptr" } else { "index" };
        let index = target.entry(key).and_then(|numbers| numbers.first());
        target.index_bits =
            index.and_then(|&bits| [32, 64].into_iter().find(|&b| u64::from(b) == bits));
        target
    }

    /// The target that a module op describes, with the ops in it.
    pub fn of_module<'a>(
        cx: &Context,
        module: &Op,
        mut members: impl Iterator<Item = &'a Op>,
    ) -> Self {
        let is_volatile = |op: &Op| {
            let ty = op.attr(cx, "type").map(|ty| cx.show_attr(ty)).unwrap_or_default();
            ["volatile", "coherent"].iter().any(|name| op.attr(cx, name).is_some())
                || ["Volatile", "Coherent"].iter().any(|name| ty.contains(name))
        };
        let has_volatile_memory = cx.name(module.name) == "spirv.module"
            && members.any(|op| cx.name(op.name) == "spirv.GlobalVariable" && is_volatile(op));
        Self { has_volatile_memory, ..Self::of(cx, module.attributes) }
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
        let bits = |ty| super::scalar::Lane::of(cx, ty).width().map(u64::from);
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
