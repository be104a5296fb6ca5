//! Rules about SPIR-V's composites and access chains. None makes more ops than it replaces.

use smallvec::SmallVec;

use crate::dialect::editor::{Definition, Editor, Term};
use crate::ir::{Attr, AttrKind, Context, Type, TypeKind};

pub(super) const EXTRACT: &str = "spirv.CompositeExtract";
pub(super) const INSERT: &str = "spirv.CompositeInsert";
pub(super) const CHAIN: &str = "spirv.AccessChain";
const CONSTRUCT: &str = "spirv.CompositeConstruct";
const SHUFFLE: &str = "spirv.VectorShuffle";

/// How many ops a part is followed through.
const MAX_STEPS: usize = 32;

type Path = SmallVec<[i64; 4]>;

/// A value, or the part of one at a path.
#[derive(Clone, PartialEq)]
struct Part(Term, Path);

pub(super) fn has_rules(name: &str) -> bool {
    [EXTRACT, INSERT, CONSTRUCT, SHUFFLE, CHAIN].contains(&name)
}

/// The properties of an op whose one property is a list of numbers.
pub(super) fn numbered(cx: &Context, name: &str, numbers: &[i64]) -> Attr {
    let number =
        |&value: &i64| cx.intern_attr(AttrKind::Int { value: value.into(), ty: cx.int_type(32) });
    cx.dict(vec![(
        name.into(),
        cx.intern_attr(AttrKind::Array(numbers.iter().map(number).collect())),
    )])
}

/// The numbers of a property. An undefined component of a shuffle makes it unknown.
fn numbers(op: &Definition, name: &str) -> Option<Path> {
    let AttrKind::Array(items) = op.cx.attr(op.attr(name)?) else { return None };
    items
        .iter()
        .map(|&item| op.cx.int(item).filter(|&number| (0..i32::MAX.into()).contains(&number)))
        .collect()
}

fn lanes(cx: &Context, ty: Type) -> Option<i64> {
    match cx.ty(ty) {
        TypeKind::Vector { shape, .. } => shape.first().copied(),
        _ => None,
    }
}

/// Where a part was before the op that made its composite.
fn step(editor: &dyn Editor, Part(term, path): &Part) -> Option<Part> {
    let op = editor.definition(*term).filter(|op| op.attributes == Attr::EMPTY)?;
    let (&first, rest) = path.split_first()?;
    // The operand that holds the lane `first` when all are laid end to end.
    let among_lanes = |lane: i64| {
        let mut start = 0;
        op.operands.iter().find_map(|&operand| {
            let count = lanes(op.cx, editor.ty(operand));
            let at = lane - start;
            start += count.unwrap_or(1);
            (lane < start).then(|| Part(operand, count.map(|_| at).into_iter().collect()))
        })
    };
    match (op.name, &op.operands[..]) {
        (INSERT, &[object, composite]) => {
            let written = numbers(&op, "indices")?;
            match path.strip_prefix(&written[..]) {
                Some(inside) => Some(Part(object, inside.into())),
                None => (!written.starts_with(path)).then(|| Part(composite, path.clone())),
            }
        }
        (EXTRACT, &[composite]) => Some(Part(
            composite,
            numbers(&op, "indices")?.into_iter().chain(path.clone()).collect(),
        )),
        (SHUFFLE, _) => among_lanes(*numbers(&op, "components")?.get(first as usize)?),
        (CONSTRUCT, _) if lanes(op.cx, op.results[0]).is_some() => among_lanes(first),
        (CONSTRUCT, operands) if !op.cx.show_type(op.results[0]).contains("coopmatrix") => {
            Some(Part(*operands.get(first as usize)?, rest.into()))
        }
        _ => None,
    }
}

fn origin(editor: &dyn Editor, part: Part) -> Part {
    std::iter::successors(Some(part.clone()), |part| step(editor, part))
        .take(MAX_STEPS)
        .last()
        .unwrap_or(part)
}

/// The value of a part of a constant vector.
fn constant<'c>(editor: &mut dyn Editor<'c>, Part(term, path): &Part, ty: Type) -> Option<Term> {
    let (cx, &[lane]) = (editor.cx(), &path[..]) else { return None };
    lanes(cx, editor.ty(*term))?;
    if let Some(word) = editor.word(*term) {
        return Some(editor.constant(ty, word));
    }
    let op = editor.definition(*term).filter(|op| op.name == "spirv.Constant")?;
    let value = cx.dense_element(op.attr("value")?, lane as _)?;
    Some(editor.op("spirv.Constant", cx.dict(vec![("value".into(), value)]), &[], &[ty])[0])
}

pub(super) fn simplify<'c>(op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Term> {
    let (cx, &[ty]) = (op.cx, &op.results[..]) else { return None };
    (op.attributes == Attr::EMPTY).then_some(())?;
    match (op.name, &op.operands[..]) {
        (EXTRACT, &[composite]) => {
            let found = origin(editor, Part(composite, numbers(op, "indices")?));
            if found.1.is_empty() {
                return Some(found.0).filter(|&term| editor.ty(term) == ty);
            }
            constant(editor, &found, ty).or_else(|| {
                (found.0 != composite).then(|| {
                    editor.op(EXTRACT, numbered(cx, "indices", &found.1), &[found.0], &[ty])[0]
                })
            })
        }
        (CHAIN, &[base, ref indices @ ..]) => {
            let inner = editor
                .definition(base)
                .filter(|inner| inner.name == CHAIN && inner.attributes == Attr::EMPTY)?;
            let operands: Vec<Term> = inner.operands.iter().chain(indices).copied().collect();
            Some(editor.op(CHAIN, op.properties, &operands, &[ty])[0])
        }
        _ => rebuild_vector(op, editor, ty),
    }
}

/// The lanes of the vector that an insert, a construction or a shuffle makes, as its operands' parts.
fn own_lanes(op: &Definition, editor: &dyn Editor, count: i64) -> Option<Vec<Part>> {
    let of = |&term: &Term| match lanes(op.cx, editor.ty(term)) {
        Some(count) => (0..count).map(|lane| Part(term, [lane].into_iter().collect())).collect(),
        None => vec![Part(term, Path::new())],
    };
    let all = || op.operands.iter().flat_map(of).collect::<Vec<Part>>();
    let found = match (op.name, &op.operands[..]) {
        (INSERT, &[object, composite]) => {
            let mut parts = of(&composite);
            *parts.get_mut(*numbers(op, "indices")?.first()? as usize)? = Part(object, Path::new());
            parts
        }
        (SHUFFLE, _) => numbers(op, "components")?
            .iter()
            .map(|&lane| all().get(lane as usize).cloned())
            .collect::<Option<_>>()?,
        _ => all(),
    };
    (found.len() as i64 == count).then_some(found)
}

/// Makes a vector in one op from where its lanes first were, if that skips an op.
fn rebuild_vector<'c>(op: &Definition<'c>, editor: &mut dyn Editor<'c>, ty: Type) -> Option<Term> {
    let cx = op.cx;
    let own = own_lanes(op, editor, lanes(cx, ty)?)?;
    let traced: Vec<Part> = own.iter().map(|part| origin(editor, part.clone())).collect();
    let as_lane = |part: &Part| match &part.1[..] {
        [] => {
            let extract = editor.definition(part.0).filter(|inner| inner.name == EXTRACT)?;
            Some(origin(editor, Part(extract.operands[0], numbers(&extract, "indices")?)))
        }
        _ => Some(part.clone()),
    };
    let is_lane = |part: &Part| part.1.len() == 1 && lanes(cx, editor.ty(part.0)).is_some();
    if let Some(parts) =
        traced.iter().map(|part| as_lane(part).filter(is_lane)).collect::<Option<Vec<Part>>>()
    {
        let first = parts[0].0;
        let second = parts.iter().map(|part| part.0).find(|&term| term != first).unwrap_or(first);
        let offset = |part: &Part| {
            if part.0 == first {
                Some(0)
            } else {
                lanes(cx, editor.ty(first)).filter(|_| part.0 == second)
            }
        };
        let components: Path =
            parts.iter().map(|part| Some(offset(part)? + part.1[0])).collect::<Option<_>>()?;
        if editor.ty(first) == ty && components.iter().copied().eq(0..components.len() as i64) {
            return Some(first);
        }
        let is_new = op.name != SHUFFLE || parts != own;
        return is_new.then(|| {
            editor.op(SHUFFLE, numbered(cx, "components", &components), &[first, second], &[ty])[0]
        });
    }
    let is_new = traced != own && traced.iter().all(|part| part.1.is_empty());
    let scalars: Vec<Term> = traced.iter().map(|part| part.0).collect();
    is_new.then(|| editor.op(CONSTRUCT, Attr::EMPTY, &scalars, &[ty])[0])
}
