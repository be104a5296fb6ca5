//! The directives that spell types, attributes and lists of operands.
//!
//! The arguments of a directive are positions: of a slot for `type(...)`, and else of a group or an
//! attribute in the op's facts.

use super::attributes::{int_array, ints_of, string, text_of};
use super::{Directive, Draft, View};
use crate::ir::print::{Printer, Writer};
use crate::ir::read::{Parsed, Reader, Types, fail};
use crate::ir::{Attr, AttrKind, Context, DYNAMIC, Type, TypeKind};

/// What stands in a list of static indices for one that is an operand.
const DYNAMIC_INDEX: i64 = i64::MIN;

pub(super) static ALL: &[Directive] = &[
    // `-> (i32, f32)`, unless there are no results.
    Directive {
        name: "Results",
        arguments: 1,
        read: |reader, draft, at| {
            if reader.cursor.eat_token("->") {
                draft.types[at[0]] = reader.result_types()?;
            }
            Ok(())
        },
        print: print_results,
    },
    // Nothing: the second slot has the types of the first.
    Directive {
        name: "Same",
        arguments: 2,
        read: |_, draft, at| {
            draft.types[at[1]] = draft.types[at[0]].clone();
            Ok(())
        },
        print: |_, view, at| (view.types(at[0]) == view.types(at[1])).then_some(()),
    },
    // The type of the result, after that of the condition unless it is `i1`.
    Directive {
        name: "SelectTypes",
        arguments: 2,
        read: |reader, draft, at| {
            let first = reader.ty()?;
            let types =
                if reader.cursor.eat(b',') { [first, reader.ty()?] } else { [Type::I1, first] };
            at.iter().zip(types).for_each(|(&slot, ty)| draft.types[slot].push(ty));
            Ok(())
        },
        print: |printer, view, at| {
            let condition = view.types(at[0]).into_iter().filter(|&ty| ty != Type::I1);
            view.space(&mut printer.w);
            printer.w.commas(condition.chain(view.types(at[1])), Writer::ty);
            Some(())
        },
    },
    Directive {
        name: "DynamicIndexList",
        arguments: 2,
        read: |reader, draft, at| read_index_list(reader, draft, at, *b"[]"),
        print: |printer, view, at| {
            view.space(&mut printer.w);
            print_index_list(&mut printer.w, view, at, ["[", "]"])
        },
    },
    Directive {
        name: "Access",
        arguments: 1,
        read: |reader, draft, at| read_choice(reader, draft, at[0], ["read", "write"]),
        print: |printer, view, at| print_choice(&mut printer.w, view, at[0], ["read", "write"]),
    },
    Directive {
        name: "Cache",
        arguments: 1,
        read: |reader, draft, at| read_choice(reader, draft, at[0], ["instr", "data"]),
        print: |printer, view, at| print_choice(&mut printer.w, view, at[0], ["instr", "data"]),
    },
    // `(d0, d1) -> (d1, d0)`.
    Directive {
        name: "BareAffineMap",
        arguments: 1,
        read: |reader, draft, at| {
            let map = AttrKind::Other { text: reader.affine(true)?.into(), ty: None };
            draft.attributes[at[0]] = Some(reader.cx.intern_attr(map));
            Ok(())
        },
        print: |printer, view, at| {
            let AttrKind::Other { text, .. } = printer.w.cx.attr(view.attributes[at[0]]?) else {
                return None;
            };
            printer.w.out.extend([" ", text.strip_prefix("affine_map<")?.strip_suffix('>')?]);
            Some(())
        },
    },
    Directive {
        name: "GlobalMemrefOpTypeAndInitialValue",
        arguments: 2,
        read: read_global,
        print: print_global,
    },
    Directive { name: "DmaStart", arguments: 2, read: read_dma_start, print: print_dma_start },
    Directive {
        name: "OperationOpAttributes",
        arguments: 2,
        read: read_named_operands,
        print: print_named_operands,
    },
    // `: type`, unless the type of the range follows from its first operand.
    Directive {
        name: "RangeType",
        arguments: 2,
        read: |reader, draft, at| {
            let implied = draft.types[at[0]].first().map(|&first| range_of(reader.cx, first));
            read_unless_implied(reader, &mut draft.types[at[1]], implied, ":")
        },
        print: |printer, view, at| {
            let implied = view.types(at[0]).first().map(|&first| range_of(printer.w.cx, first));
            print_unless_implied(&mut printer.w, &view.types(at[1]), implied, " : ")
        },
    },
    // `-> type`, unless there is no index, which means all results.
    Directive {
        name: "ResultsValueType",
        arguments: 2,
        read: |reader, draft, at| {
            let implied = draft.attributes[at[0]].is_none().then(|| pdl_range(reader.cx, "value"));
            read_unless_implied(reader, &mut draft.types[at[1]], implied, "->")
        },
        print: |printer, view, at| {
            let implied =
                view.attributes[at[0]].is_none().then(|| pdl_range(printer.w.cx, "value"));
            print_unless_implied(&mut printer.w, &view.types(at[1]), implied, " -> ")
        },
    },
];

pub(super) fn print_results(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let types = view.types(at[0]);
    if !types.is_empty() {
        printer.w.text(" -> (");
        printer.w.commas(types, Writer::ty);
        printer.w.text(")");
    }
    Some(())
}

/// `[1, %n]`, into a group of operands and an array of integers.
pub(super) fn read_index_list<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    at: &[usize],
    [open, close]: [u8; 2],
) -> Parsed<()> {
    let mut values = Vec::new();
    reader.list(open, close, &mut |reader| {
        let dynamic = reader.cursor.peek() == b'%';
        values.push(if dynamic { DYNAMIC_INDEX } else { reader.cursor.integer()? });
        draft.operands[at[0]].extend(dynamic.then(|| reader.operand()).transpose()?);
        Ok(())
    })?;
    draft.attributes[at[1]] = Some(int_array(reader.cx, 64, values));
    Ok(())
}

pub(super) fn print_index_list(
    w: &mut Writer,
    view: &View,
    at: &[usize],
    [open, close]: [&str; 2],
) -> Option<()> {
    let mut operands = view.operands(at[0]).iter();
    w.text(open);
    for (index, &value) in ints_of(w.cx, 64, view.attributes[at[1]]?)?.iter().enumerate() {
        w.text(if index == 0 { "" } else { ", " });
        if value == DYNAMIC_INDEX {
            view.named.value(w, *operands.next()?)
        } else {
            w.number(value)
        }
    }
    w.text(close);
    operands.next().is_none().then_some(())
}

/// One keyword for `false`, and another for `true`.
fn read_choice(reader: &mut Reader, draft: &mut Draft, at: usize, words: [&str; 2]) -> Parsed<()> {
    let Some(value) = words.iter().position(|word| reader.cursor.eat_token(word)) else {
        return reader.cursor.expected(format_args!("'{}' or '{}'", words[0], words[1]));
    };
    draft.attributes[at] =
        Some(reader.cx.intern_attr(AttrKind::Int { value: value.into(), ty: Type::I1 }));
    Ok(())
}

fn print_choice(w: &mut Writer, view: &mut View, at: usize, words: [&str; 2]) -> Option<()> {
    let attr = view.attributes[at].filter(|&attr| w.cx.attr(attr).ty() == Some(Type::I1))?;
    view.space(w);
    w.text(words[usize::from(w.cx.int(attr)? != 0)]);
    Some(())
}

/// The type of the constant that fills a memref.
fn contents_type(cx: &Context, memref: Type) -> Option<Type> {
    let TypeKind::MemRef { shape: Some(shape), element, .. } = cx.ty(memref) else { return None };
    let tensor = TypeKind::Tensor { shape: Some(shape.clone()), element: *element, encoding: None };
    (!shape.contains(&DYNAMIC)).then(|| cx.intern_type(tensor))
}

/// `memref<2xi32> = dense<1>`, or `= uninitialized`, or with no value.
fn read_global(reader: &mut Reader, draft: &mut Draft, at: &[usize]) -> Parsed<()> {
    let (start, ty) = (reader.cursor.at, reader.ty()?);
    let Some(contents) = contents_type(reader.cx, ty) else {
        return fail(start, "a global needs a memref type with a static shape");
    };
    draft.attributes[at[0]] = Some(reader.cx.intern_attr(AttrKind::Type(ty)));
    if reader.cursor.eat(b'=') {
        let unset = reader.cursor.eat_token("uninitialized");
        draft.attributes[at[1]] =
            Some(if unset { Attr::UNIT } else { reader.attribute_of(Some(contents))? });
    }
    Ok(())
}

fn print_global(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let w = &mut printer.w;
    let &AttrKind::Type(ty) = w.cx.attr(view.attributes[at[0]]?) else { return None };
    let contents = contents_type(w.cx, ty)?;
    view.space(w);
    w.ty(ty);
    match view.attributes[at[1]] {
        None => {}
        Some(Attr::UNIT) => w.text(" = uninitialized"),
        Some(value) => {
            w.text(" = ");
            w.untyped(w.cx.attr(value)).filter(|&ty| ty == contents)?;
        }
    }
    Some(())
}

/// Which of the first four parts of a `dma_start` are memrefs with indices: the source, the
/// destination and the tag. The other is the number of elements.
const DMA_MEMREFS: [bool; 4] = [true, true, false, true];

/// `%src[%i], %dst[%j], %count, %tag[%k], %stride, %each : memref<...>, memref<...>, memref<...>`.
fn read_dma_start<'a>(reader: &mut Reader<'a>, draft: &mut Draft<'a>, at: &[usize]) -> Parsed<()> {
    let (operands, mut memrefs) = (&mut draft.operands[at[0]], Vec::new());
    for is_memref in DMA_MEMREFS {
        if !operands.is_empty() {
            reader.cursor.expect(b',')?;
        }
        operands.push(reader.operand()?);
        if is_memref {
            memrefs.push(operands.len() - 1);
            reader.list(b'[', b']', &mut |reader| {
                reader.operand().map(|index| operands.push(index))
            })?;
        }
    }
    if reader.cursor.eat(b',') {
        operands.push(reader.operand()?);
        reader.cursor.expect(b',')?;
        operands.push(reader.operand()?);
    }
    let mut types = Types::from_elem(Type::INDEX, operands.len());
    for (position, separator) in memrefs.into_iter().zip(*b":,,") {
        reader.cursor.expect(separator)?;
        types[position] = reader.ty()?;
    }
    draft.types[at[1]] = types;
    Ok(())
}

fn print_dma_start(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let (w, body) = (&mut printer.w, view.named.body);
    let (mut rest, mut types) = (view.operands(at[0]), Types::new());
    for is_memref in DMA_MEMREFS {
        w.text(if types.is_empty() { " " } else { ", " });
        let (first, indices);
        (first, rest) = rest.split_first().map(|(first, rest)| (*first, rest))?;
        view.named.value(w, first);
        if is_memref {
            let TypeKind::MemRef { shape: Some(shape), .. } = w.cx.ty(body.type_of(first)) else {
                return None;
            };
            types.push(body.type_of(first));
            (indices, rest) = rest.split_at_checked(shape.len())?;
            w.text("[");
            view.values(w, indices);
            w.text("]");
        }
    }
    let others = view.types(at[1]).into_iter().filter(|&ty| ty != Type::INDEX).count();
    (others == types.len() && matches!(rest.len(), 0 | 2)).then_some(())?;
    w.text(if rest.is_empty() { "" } else { ", " });
    view.values(w, rest);
    w.text(" : ");
    w.commas(types, Writer::ty);
    Some(())
}

/// `{"name" = %value, ...}`, unless there are none.
fn read_named_operands<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    at: &[usize],
) -> Parsed<()> {
    let mut names = Vec::new();
    if reader.cursor.sees_brace() {
        reader.list(b'{', b'}', &mut |reader| {
            names.push(string(reader.cx, reader.string()?));
            reader.cursor.expect(b'=')?;
            reader.operand().map(|operand| draft.operands[at[0]].push(operand))
        })?;
    }
    draft.attributes[at[1]] = Some(reader.cx.intern_attr(AttrKind::Array(names.into())));
    Ok(())
}

fn print_named_operands(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let (w, operands) = (&mut printer.w, view.operands(at[0]));
    let AttrKind::Array(names) = w.cx.attr(view.attributes[at[1]]?) else { return None };
    (names.len() == operands.len()).then_some(())?;
    if names.is_empty() {
        view.leave_out(b'{');
        return Some(());
    }
    view.space(w);
    for (index, (&name, &operand)) in names.iter().zip(operands).enumerate() {
        w.out.extend([if index == 0 { "{\"" } else { ", \"" }, text_of(w.cx, name)?, "\" = "]);
        view.named.value(w, operand);
    }
    w.text("}");
    Some(())
}

fn pdl_range(cx: &Context, element: &str) -> Type {
    cx.intern_type(TypeKind::Dialect(format!("!pdl.range<{element}>").into()))
}

/// The PDL range of `ty`, which is `ty` itself if it is a range already.
fn range_of(cx: &Context, ty: Type) -> Type {
    let TypeKind::Dialect(text) = cx.ty(ty) else { return ty };
    let element = text.strip_prefix("!pdl.").filter(|element| !element.starts_with("range"));
    element.map_or(ty, |element| pdl_range(cx, element))
}

fn read_unless_implied(
    reader: &mut Reader,
    types: &mut Types,
    implied: Option<Type>,
    token: &str,
) -> Parsed<()> {
    let written = || reader.cursor.expect_token(token).and_then(|()| reader.ty());
    types.push(implied.map_or_else(written, Ok)?);
    Ok(())
}

fn print_unless_implied(
    w: &mut Writer,
    types: &[Type],
    implied: Option<Type>,
    token: &str,
) -> Option<()> {
    if let Some(implied) = implied {
        return (types == [implied]).then_some(());
    }
    w.text(token);
    w.ty(*types.first()?);
    Some(())
}
