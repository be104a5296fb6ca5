//! Reads FIR's types from their text. What is not understood has none of the properties asked for.

use crate::ir::{Context, Type, TypeKind};

/// Records nested deeper than this have no layout.
const MAX_DEPTH: usize = 16;

const REFERENCES: [&str; 4] = ["!fir.ref<", "!fir.heap<", "!fir.ptr<", "!fir.llvm_ptr<"];
const BOXES: [&str; 2] = ["!fir.box<", "!fir.class<"];

/// The text of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FirType<'t>(pub &'t str);

/// The room that a value takes on a 64-bit machine. On others it still tells fields apart.
#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    align: u64,
}

impl<'t> FirType<'t> {
    /// A dialect's type; any other is empty.
    pub fn of(cx: &'t Context, ty: Type) -> Self {
        match cx.ty(ty) {
            TypeKind::Dialect(text) => Self(text),
            _ => Self(""),
        }
    }

    fn inside(self, openings: &[&str]) -> Option<Self> {
        let rest = openings.iter().find_map(|opening| self.0.strip_prefix(opening))?;
        Some(Self(rest.strip_suffix('>')?.trim()))
    }

    /// Whether an access through this reference or box is volatile.
    pub fn is_volatile(self) -> bool {
        let is_marked = |inner: Self| {
            inner.0.strip_suffix("volatile").is_some_and(|rest| rest.trim_end().ends_with(','))
        };
        self.inside(&REFERENCES).or_else(|| self.inside(&BOXES)).is_some_and(is_marked)
    }

    /// What a reference that is not volatile points to.
    pub fn pointee(self) -> Option<Self> {
        self.inside(&REFERENCES).filter(|_| !self.is_volatile())
    }

    pub fn is_reference(self) -> bool {
        self.pointee().is_some()
    }

    pub fn is_box(self) -> bool {
        self.inside(&BOXES).is_some()
    }

    /// Whether this is a box with a dynamic type.
    pub fn is_class(self) -> bool {
        self.0.starts_with("!fir.class<")
    }

    /// Whether this is the descriptor of a `POINTER`.
    pub fn is_pointer(self) -> bool {
        self.inside(&BOXES).is_some_and(|inner| inner.0.starts_with("!fir.ptr<"))
    }

    pub fn is_logical(self) -> bool {
        self.0.starts_with("!fir.logical<")
    }

    pub fn is_aggregate(self) -> bool {
        self.inside(&["!fir.array<", "!fir.type<"]).is_some()
    }

    /// The scalar or the array that a box or a reference, not volatile, stands for.
    pub fn data(self) -> Option<Self> {
        match self.inside(&BOXES).filter(|_| !self.is_volatile()) {
            Some(inner) => inner.pointee().or(Some(inner)),
            None => self.pointee(),
        }
    }

    /// The type of the address in a box.
    pub fn address(self, cx: &Context) -> Option<Type> {
        let inner = self.inside(&BOXES).filter(|_| !self.is_volatile())?;
        match inner.is_reference() {
            true => cx.parse_type(inner.0).ok(),
            false => cx.parse_type(&format!("!fir.ref<{}>", inner.0)).ok(),
        }
    }

    /// The extents, as written, and the element type. `None` for an assumed rank or an alias.
    fn split_array(self) -> Option<(&'t str, Self)> {
        let Some(Self(inner)) = self.inside(&["!fir.array<"]) else {
            return (!self.0.starts_with('!') || self.0.starts_with("!fir.")).then_some(("", self));
        };
        let element = inner.trim_start_matches(|c: char| c.is_ascii_digit() || "?x ".contains(c));
        (!element.starts_with('*')).then(|| (&inner[..inner.len() - element.len()], Self(element)))
    }

    /// The rank of the data of a box or a reference.
    pub fn rank(self) -> Option<usize> {
        Some(self.data()?.split_array()?.0.matches('x').count())
    }

    /// The element type of the data of a box or a reference.
    pub fn element(self) -> Option<Self> {
        Some(self.data()?.split_array()?.1)
    }

    /// The kind of a character type, and its length unless that is dynamic.
    pub fn character(self) -> Option<(u64, Option<u64>)> {
        let Self(inner) = self.inside(&["!fir.char<"])?;
        let (kind, length) = inner.split_once(',').unwrap_or((inner, "1"));
        Some((kind.trim().parse().ok()?, length.trim().parse().ok()))
    }

    /// Whether this is a number, a logical or a character: it holds no descriptor and has no
    /// procedure bound to it.
    pub fn is_intrinsic(self) -> bool {
        self.intrinsic_size().is_some() || self.character().is_some()
    }

    /// The bytes of an intrinsic type, where all machines agree on them.
    pub fn intrinsic_size(self) -> Option<u64> {
        if let Some((kind, length)) = self.character() {
            return kind.checked_mul(length?);
        }
        if let Some(Self(kind)) = self.inside(&["!fir.logical<"]) {
            return kind.parse().ok();
        }
        let (count, Self(number)) = self.inside(&["complex<"]).map_or((1, self), |part| (2, part));
        let bits = ["i", "ui", "f", "bf"].iter().find_map(|prefix| number.strip_prefix(prefix))?;
        let bits: u64 = bits.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
        Some(count * bits / 8)
    }

    /// The bytes that tell a value of this type from its neighbours in a record.
    pub fn size(self) -> Option<u64> {
        self.layout(0).map(|layout| layout.size)
    }

    /// The offset and the type of a field of a record or a tuple.
    pub fn field(self, index: usize) -> Option<(u64, Self)> {
        let mut end = 0u64;
        for (at, field) in self.fields()?.enumerate() {
            let layout = field.layout(1)?;
            let start = end.checked_next_multiple_of(layout.align)?;
            if at == index {
                return Some((start, field));
            }
            end = start.checked_add(layout.size)?;
        }
        None
    }

    fn fields(self) -> Option<impl Iterator<Item = Self>> {
        let (list, is_named) = match self.inside(&["tuple<"]) {
            Some(Self(list)) => (list, false),
            None => (self.inside(&["!fir.type<"])?.0.split_once('{')?.1.strip_suffix('}')?, true),
        };
        let (mut depth, mut last) = (0, ' ');
        let items = list.split(move |c| {
            let closes = ")}".contains(c) || c == '>' && last != '-';
            depth += i32::from("<({".contains(c)) - i32::from(closes);
            last = c;
            c == ',' && depth == 0
        });
        Some(items.map(move |item| match item.split_once(':').filter(|_| is_named) {
            Some((_, ty)) => Self(ty.trim()),
            None => Self(item.trim()),
        }))
    }

    fn layout(self, depth: usize) -> Option<Layout> {
        (depth <= MAX_DEPTH).then_some(())?;
        if let Some(size) = self.intrinsic_size() {
            let is_pair = self.0.starts_with("complex");
            let align = self.character().map_or(size >> u8::from(is_pair), |(kind, _)| kind);
            return Some(Layout { size, align: align.max(1) });
        }
        if self.is_reference() || self.0.starts_with("!fir.boxproc<") {
            return Some(Layout { size: 8, align: 8 });
        }
        if self.is_box() {
            let addendum = if self.element()?.is_intrinsic() { 0 } else { 16 };
            return Some(Layout { size: 24 + 24 * self.rank()? as u64 + addendum, align: 8 });
        }
        if let Some((extents, element)) = self.split_array().filter(|array| !array.0.is_empty()) {
            let element = element.layout(depth + 1)?;
            let mut extents = extents.trim_end().split_terminator('x');
            let size = extents
                .try_fold(element.size, |size, count| size.checked_mul(count.parse().ok()?))?;
            return Some(Layout { size, ..element });
        }
        let mut whole = Layout { size: 0, align: 1 };
        for field in self.fields()? {
            let Layout { size, align } = field.layout(depth + 1)?;
            whole.size = whole.size.checked_next_multiple_of(align)?.checked_add(size)?;
            whole.align = whole.align.max(align);
        }
        Some(Layout { size: whole.size.checked_next_multiple_of(whole.align)?, ..whole })
    }
}

#[cfg(test)]
mod tests {
    use super::FirType;

    #[test]
    fn reads_boxes() {
        let table = FirType("!fir.box<!fir.ptr<!fir.array<?x3x!fir.char<4,?>>>>");
        assert!(table.is_pointer());
        assert_eq!(table.rank(), Some(2));
        assert_eq!(table.element().and_then(FirType::character), Some((4, None)));
        assert_eq!(FirType("!fir.box<!fir.array<*:f32>>").rank(), None);
        assert_eq!(FirType("!fir.box<!fir.array<?xi32>, volatile>").rank(), None);
        assert!(!FirType("!fir.ref<!fir.type<volatile>>").is_volatile());
    }

    #[test]
    fn lays_out_records() {
        let record = FirType(
            "!fir.type<t{a:i8,b:!fir.array<2x3xcomplex<f32>>,f:!fir.boxproc<(i32, i32) -> ()>,\
             v:!fir.box<!fir.heap<!fir.array<?xi32>>>,c:!fir.char<1,3>}>",
        );
        let offsets: Vec<_> = (0..6).map(|at| record.field(at).map(|field| field.0)).collect();
        assert_eq!(offsets, [Some(0), Some(4), Some(56), Some(64), Some(112), None]);
        assert_eq!(record.size(), Some(120));
    }
}
