//! Addresses that are a path of indices into a type, and how two such paths make one.

use smallvec::SmallVec;

use super::Target;
use super::llvm::DYNAMIC_INDEX;
use super::llvm::layout::Layout;
use crate::ir::{Attr, AttrKind, Context, OpName, Type, TypeKind};

/// A constant index must fit in 29 bits.
const CONSTANT_LIMIT: i64 = 1 << 28;

/// No path is made longer than this.
const MOST_INDICES: usize = 12;

/// The bit of `noWrapFlags` without which the others do not survive a merge.
const IN_BOUNDS: i64 = 1;

/// One step of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index<T> {
    /// An element or a field.
    Constant(i64),
    /// An element, by a signed integer of any width.
    Operand(T),
}

impl<T> Index<T> {
    /// A constant index, if an op can hold it.
    pub fn constant(value: i64) -> Option<Self> {
        (-CONSTANT_LIMIT..CONSTANT_LIMIT).contains(&value).then_some(Self::Constant(value))
    }
}

/// What an `llvm.getelementptr` adds to its base. `T` stands for its other operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path<T> {
    /// The first index steps over values of this type, and the others go into one.
    element: Type,
    /// Never empty.
    pub indices: SmallVec<[Index<T>; 4]>,
    flags: i64,
}

/// Whether ops of this name compute a [`Path`].
pub fn is_path(cx: &Context, name: OpName) -> bool {
    cx.name(name) == "llvm.getelementptr"
}

impl<T: Copy + PartialEq> Path<T> {
    /// The path of an op with these properties, whose operands after the base are `operands`.
    pub fn decode(cx: &Context, properties: Attr, operands: &[T]) -> Option<Self> {
        let entry = |name| cx.entry(properties, name).map(|attr| cx.attr(attr));
        let (&AttrKind::Type(element), AttrKind::IntArray { values, .. }) =
            (entry("elem_type")?, entry("rawConstantIndices")?)
        else {
            return None;
        };
        let mut operands = operands.iter().copied();
        let index = |&value| match value {
            DYNAMIC_INDEX => operands.next().map(Index::Operand),
            _ => Some(Index::Constant(value)),
        };
        let indices: SmallVec<_> = values.iter().map(index).collect::<Option<_>>()?;
        let flags = cx.int(cx.entry(properties, "noWrapFlags")?)?;
        (!indices.is_empty()).then_some(Self { element, indices, flags })
    }

    /// The properties of the op, and its operands after the base.
    pub fn encode(&self, cx: &Context) -> (Attr, SmallVec<[T; 4]>) {
        let mut operands = SmallVec::new();
        let values = self.indices.iter().map(|&index| match index {
            Index::Constant(value) => value,
            Index::Operand(operand) => {
                operands.push(operand);
                DYNAMIC_INDEX
            }
        });
        let ty = cx.int_type(32);
        let entries = [
            ("elem_type", AttrKind::Type(self.element)),
            ("noWrapFlags", AttrKind::Int { value: self.flags.into(), ty }),
            ("rawConstantIndices", AttrKind::IntArray { element: ty, values: values.collect() }),
        ];
        let entries = entries.map(|(name, kind)| (name.into(), cx.intern_attr(kind)));
        (cx.dict(entries.into()), operands)
    }

    /// Whether the address is its base.
    pub fn is_identity(&self) -> bool {
        self.indices.iter().all(|&index| index == Index::Constant(0))
    }

    /// One path that goes where `next` does from the end of this one.
    pub fn then(&self, cx: &Context, target: &Target, next: &Self) -> Option<Self> {
        let both = self.flags & next.flags;
        let flags = if both & IN_BOUNDS != 0 { both } else { 0 };
        if let Some(indices) = self.extended(cx, next).filter(|all| all.len() <= MOST_INDICES) {
            return Some(Self { element: self.element, indices, flags });
        }
        let bytes = next.bytes(cx, target)?.checked_add(self.bytes(cx, target)?)?;
        let indices = [Index::constant(bytes)?][..].into();
        Some(Self { element: cx.int_type(8), indices, flags })
    }

    /// The indices of both, if `next` starts in the type that this path ends in, or in the first
    /// member of that.
    fn extended(&self, cx: &Context, next: &Self) -> Option<SmallVec<[Index<T>; 4]>> {
        let [own, wanted] = [self.element, next.element].map(|ty| match cx.ty(ty) {
            TypeKind::Dialect(text) => text.trim_start_matches("!llvm.").into(),
            _ => std::borrow::Cow::from(cx.show_type(ty)),
        });
        let (mut indices, mut reached, mut is_element) = (self.indices.clone(), &*own, true);
        for &index in &self.indices[1..] {
            (reached, is_element) = member(reached, index)?;
        }
        while reached != wanted {
            (reached, is_element) = member(reached, Index::<T>::Constant(0))?;
            indices.push(Index::Constant(0));
        }
        let last = indices.last_mut()?;
        *last = match (*last, next.indices[0]) {
            (index, Index::Constant(0)) => index,
            (Index::Constant(0), index) if is_element => index,
            (Index::Constant(a), Index::Constant(b)) if is_element => Index::constant(a + b)?,
            _ => return None,
        };
        indices.extend_from_slice(&next.indices[1..]);
        Some(indices)
    }

    /// The offset of a path without operands.
    fn bytes(&self, cx: &Context, target: &Target) -> Option<i64> {
        let constant = |index: &Index<T>| match *index {
            Index::Constant(value) => Some(value),
            Index::Operand(_) => None,
        };
        let indices: SmallVec<[i64; 4]> =
            self.indices.iter().map(constant).collect::<Option<_>>()?;
        let whole = Layout::array_of(Layout::of(cx, target, self.element)?);
        let end = indices.iter().try_fold((0i64, &whole), |(offset, layout), &index| {
            let (bytes, layout) = layout.member(index)?;
            Some((offset.checked_add(bytes)?, layout))
        });
        Some(end?.0)
    }
}

/// The text of a member of the array or struct type `text`, and whether it is an array's.
fn member<T>(text: &str, index: Index<T>) -> Option<(&str, bool)> {
    let (keyword, inner) = text.strip_suffix('>')?.split_once('<')?;
    let (member, is_element) = match (keyword, index) {
        ("array", _) => (inner.split_once(" x ")?.1, true),
        ("struct", Index::Constant(field)) => {
            let unnamed = inner.strip_prefix('"').and_then(|name| Some(name.split_once('"')?.1));
            let fields = unnamed.unwrap_or(inner).split_once('(')?.1.strip_suffix(')')?;
            let (mut depth, mut is_quoted) = (0i32, false);
            let mut fields = fields.split(|c| {
                is_quoted ^= c == '"';
                depth += if is_quoted { 0 } else { i32::from(c == '<') - i32::from(c == '>') };
                c == ',' && depth == 0 && !is_quoted
            });
            (fields.nth(field.try_into().ok()?)?, false)
        }
        _ => return None,
    };
    Some((member.trim().trim_start_matches("!llvm."), is_element))
}
