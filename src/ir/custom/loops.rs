//! The directives of loops and switches: those that name block arguments, or list cases.

use std::fmt::Write;

use num_bigint::BigInt;

use super::attributes::{int_array, ints_of};
use super::directives::{print_index_list, print_results, read_index_list};
use super::{Directive, Draft, View};
use crate::ir::print::{Printer, Writer};
use crate::ir::read::{Parsed, Reader, Types, fail};
use crate::ir::{Attr, AttrKind, BlockId, Context, Signedness, Type, TypeKind, Value};

pub(super) static ALL: &[Directive] = &[
    // `%i`, whose type is that of a slot.
    Directive {
        name: "InductionVariable",
        arguments: 1,
        read: |reader, draft, _| reader.argument(Type::INDEX).map(|it| draft.arguments.push(it)),
        print: |printer, view, at| {
            view.space(&mut printer.w);
            view.name_argument(&mut printer.w, view.types(at[0])[0])
        },
    },
    // `: i32`, unless the type is `index`.
    Directive {
        name: "InductionType",
        arguments: 1,
        read: |reader, draft, at| {
            let ty = if reader.cursor.eat(b':') { reader.ty()? } else { Type::INDEX };
            draft.arguments[0].ty = ty;
            draft.types[at[0]].push(ty);
            Ok(())
        },
        print: |printer, view, at| {
            for ty in view.types(at[0]).into_iter().filter(|&ty| ty != Type::INDEX) {
                printer.w.text(" : ");
                printer.w.ty(ty);
            }
            Some(())
        },
    },
    // `(%i, %j)`: all arguments but those that carry a group of operands.
    Directive {
        name: "InductionVariables",
        arguments: 1,
        read: read_variables,
        print: |printer, view, at| {
            print_variables(&mut printer.w, view, view.operands(at[0]).len())
        },
    },
    Directive {
        name: "ParallelVariables",
        arguments: 0,
        read: read_variables,
        print: |printer, view, _| print_variables(&mut printer.w, view, 0),
    },
    Directive {
        name: "IterArgs",
        arguments: 2,
        read: |reader, draft, at| read_carried(reader, draft, at, "iter_args"),
        print: |printer, view, at| print_carried(printer, view, at, " iter_args"),
    },
    Directive {
        name: "SharedOuts",
        arguments: 2,
        read: |reader, draft, at| read_carried(reader, draft, at, "shared_outs"),
        print: |printer, view, at| print_carried(printer, view, at, " shared_outs"),
    },
    // `(%a = %x) : (i32) -> i32`.
    Directive {
        name: "WhileHead",
        arguments: 2,
        read: |reader, draft, at| {
            if reader.cursor.peek() == b'(' {
                read_assignments(reader, draft, at[0])?;
            }
            reader.cursor.expect(b':')?;
            let (inputs, results) = reader.signature()?;
            type_assignments(draft, at[0], inputs);
            draft.types[at[1]] = Types::from_slice(results);
            Ok(())
        },
        print: |printer, view, at| {
            let w = &mut printer.w;
            if !view.operands(at[0]).is_empty() {
                w.text(" ");
                print_assignments(w, view, at[0])?;
            }
            w.text(" : ");
            w.function_type(&view.types(at[0]), &view.types(at[1]));
            Some(())
        },
    },
    Directive { name: "ForallBounds", arguments: 6, read: read_bounds, print: print_bounds },
    Directive {
        name: "SwitchCases",
        arguments: 2,
        read: read_case_regions,
        print: print_case_regions,
    },
    Directive { name: "SwitchOpCases", arguments: 8, read: read_cases, print: print_cases },
];

fn read_variables<'a>(reader: &mut Reader<'a>, draft: &mut Draft<'a>, _: &[usize]) -> Parsed<()> {
    reader.list(b'(', b')', &mut |reader| {
        reader.argument(Type::INDEX).map(|it| draft.arguments.push(it))
    })
}

fn print_variables(w: &mut Writer, view: &mut View, carried: usize) -> Option<()> {
    w.text(" (");
    for index in 0..view.entry_arguments()?.len().checked_sub(carried)? {
        w.text(if index == 0 { "" } else { ", " });
        view.name_argument(w, Type::INDEX)?;
    }
    w.text(")");
    Some(())
}

/// `(%argument = %operand, ...)`, whose types come later.
fn read_assignments<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    group: usize,
) -> Parsed<()> {
    reader.list(b'(', b')', &mut |reader| {
        draft.arguments.push(reader.argument(Type::INDEX)?);
        reader.cursor.expect(b'=')?;
        reader.operand().map(|operand| draft.operands[group].push(operand))
    })
}

fn type_assignments(draft: &mut Draft, group: usize, types: &[Type]) {
    let first = draft.arguments.len() - draft.operands[group].len();
    draft.arguments[first..].iter_mut().zip(types).for_each(|(argument, &ty)| argument.ty = ty);
    draft.types[group] = Types::from_slice(types);
}

fn print_assignments(w: &mut Writer, view: &mut View, group: usize) -> Option<()> {
    for (index, &operand) in view.operands(group).iter().enumerate() {
        w.text(if index == 0 { "(" } else { ", " });
        view.name_argument(w, view.named.body.type_of(operand))?;
        w.text(" = ");
        view.named.value(w, operand);
    }
    w.text(")");
    Some(())
}

/// `keyword(%a = %x) -> (i32)`, for operands that have the types of the results.
fn read_carried<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    at: &[usize],
    keyword: &str,
) -> Parsed<()> {
    if reader.cursor.eat_token(keyword) {
        read_assignments(reader, draft, at[0])?;
        reader.cursor.expect_token("->")?;
        let (start, types) = (reader.cursor.at, reader.result_types()?);
        if types.len() != draft.operands[at[0]].len() {
            return fail(start, format_args!("expected one type for each value in '{keyword}'"));
        }
        type_assignments(draft, at[0], &types);
        draft.types[at[1]] = types;
    }
    Ok(())
}

fn print_carried(
    printer: &mut Printer,
    view: &mut View,
    at: &[usize],
    keyword: &str,
) -> Option<()> {
    (view.types(at[0]) == view.types(at[1])).then_some(())?;
    if !view.operands(at[0]).is_empty() {
        printer.w.text(keyword);
        print_assignments(&mut printer.w, view, at[0])?;
    }
    print_results(printer, view, &at[1..])
}

/// `in (4, %n)`, or `= (...) to (...) step (...)`. Each bound is a group and an attribute.
fn read_bounds<'a>(reader: &mut Reader<'a>, draft: &mut Draft<'a>, at: &[usize]) -> Parsed<()> {
    if reader.cursor.eat_token("in") {
        let count = draft.arguments.len();
        draft.attributes[at[1]] = Some(int_array(reader.cx, 64, vec![0; count]));
        draft.attributes[at[5]] = Some(int_array(reader.cx, 64, vec![1; count]));
        return read_index_list(reader, draft, &at[2..], *b"()");
    }
    for (keyword, at) in ["=", "to", "step"].into_iter().zip(at.chunks(2)) {
        reader.cursor.expect_token(keyword)?;
        read_index_list(reader, draft, at, *b"()")?;
    }
    Ok(())
}

fn print_bounds(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let w = &mut printer.w;
    let is_all = |at: &[usize], value: i64| {
        let values = view.attributes[at[1]].and_then(|attr| ints_of(w.cx, 64, attr));
        view.operands(at[0]).is_empty() && values == Some(&vec![value; view.named_arguments])
    };
    if is_all(at, 0) && is_all(&at[4..], 1) {
        w.text(" in ");
        return print_index_list(w, view, &at[2..], ["(", ")"]);
    }
    [" = ", " to ", " step "].into_iter().zip(at.chunks(2)).try_for_each(|(keyword, at)| {
        w.text(keyword);
        print_index_list(w, view, at, ["(", ")"])
    })
}

/// `case 1 {...} case 2 {...}`.
fn read_case_regions<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    at: &[usize],
) -> Parsed<()> {
    let mut values = Vec::new();
    while reader.cursor.eat_token("case") {
        values.push(reader.cursor.integer()?);
        reader.draft_region(draft, at[1])?;
    }
    draft.attributes[at[0]] = Some(int_array(reader.cx, 64, values));
    Ok(())
}

fn print_case_regions(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let (values, regions) =
        (ints_of(printer.w.cx, 64, view.attributes[at[0]]?)?, view.regions_of(at[1]));
    let has_blocks = regions.iter().all(|&region| !view.inner.body[region].blocks.is_empty());
    (values.len() == regions.len() && has_blocks).then_some(())?;
    for (&value, &region) in values.iter().zip(regions) {
        printer.w.text("\n");
        printer.start_line(0);
        _ = write!(printer.w.out, "case {value} ");
        printer.custom_region(view, region, false)?;
    }
    Some(())
}

/// `: ^block(%a : i32)`, which appends to a group of operands. Gives the number of operands.
fn read_destination<'a>(
    reader: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    group: usize,
) -> Parsed<i64> {
    reader.cursor.expect(b':')?;
    draft.op.successors.push(reader.successor()?);
    let (start, before) = (reader.cursor.at, draft.operands[group].len());
    if reader.cursor.eat(b'(') && !reader.cursor.eat(b')') {
        reader.operands(&mut draft.operands[group])?;
        reader.cursor.expect(b':')?;
        reader.type_list(&mut draft.types[group])?;
        reader.cursor.expect(b')')?;
    }
    if draft.operands[group].len() != draft.types[group].len() {
        return fail(start, "expected one type for each operand");
    }
    Ok((draft.operands[group].len() - before) as i64)
}

/// The type of the `count` cases of a switch on a `flag`.
fn cases_type(cx: &Context, flag: Type, count: usize) -> Type {
    cx.intern_type(TypeKind::Vector {
        shape: [count as i64].into(),
        scalable: [false].into(),
        element: flag,
    })
}

/// `default: ^a, 1: ^b(%x : i32)`. The arguments are the flag, the default block, its operands and
/// their types, the values, and the blocks, operands and types of the cases.
fn read_cases<'a>(reader: &mut Reader<'a>, draft: &mut Draft<'a>, at: &[usize]) -> Parsed<()> {
    let (cx, flag) = (reader.cx, draft.types[at[0]][0]);
    let &TypeKind::Int { width, sign } = cx.ty(flag) else {
        return fail(draft.op.location.offset as usize, "a switch needs a flag of an integer type");
    };
    reader.cursor.expect_token("default")?;
    read_destination(reader, draft, at[2])?;
    let (mut values, mut sizes) = (Vec::new(), Vec::new());
    while reader.cursor.eat(b',') {
        // MLIR prints the bits of a case as an unsigned number, whatever the type of the flag.
        let (start, bits) = (reader.cursor.at, reader.attribute_of(Some(cx.int_type(width)))?);
        let AttrKind::Int { value, .. } = cx.attr(bits) else {
            return fail(start, "expected an integer");
        };
        let wraps = sign == Signedness::Unsigned && *value < BigInt::ZERO;
        values.push(
            if wraps { value + (BigInt::from(1) << width) } else { value.clone() }.to_string(),
        );
        sizes.push(read_destination(reader, draft, at[6])?);
    }
    draft.attributes[at[4]] = (!values.is_empty()).then(|| {
        let text = format!("[{}]", values.join(", ")).into();
        cx.intern_attr(AttrKind::Dense { text, ty: cases_type(cx, flag, values.len()) })
    });
    if let Some(lists) = super::list_sizes(draft.facts, at[6]) {
        draft.attributes[lists] = Some(int_array(cx, 32, sizes));
    }
    Ok(())
}

fn print_destination(w: &mut Writer, view: &View, block: BlockId, operands: &[Value]) {
    w.text(": ");
    view.named.block(w, block);
    if !operands.is_empty() {
        w.text("(");
        view.values(w, operands);
        w.text(" : ");
        w.commas(operands, |w, &operand| w.ty(view.named.body.type_of(operand)));
        w.text(")");
    }
}

fn print_cases(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let (cx, flag) = (printer.w.cx, view.types(at[0])[0]);
    let (&default, blocks) = view.op.successors.split_first()?;
    let sizes = ints_of(cx, 32, view.attributes[super::list_sizes(view.facts, at[6])?]?)?;
    let values: Option<Attr> = view.attributes[at[4]];
    let wanted = (!blocks.is_empty()).then(|| cases_type(cx, flag, blocks.len()));
    let fits = values.map(|values| cx.attr(values).ty()) == wanted.map(Some);
    (fits && sizes.len() == blocks.len() && matches!(cx.ty(flag), TypeKind::Int { .. }))
        .then_some(())?;

    printer.w.text("  default");
    print_destination(&mut printer.w, view, default, view.operands(at[2]));
    let mut rest = view.operands(at[6]);
    for (index, (&block, &size)) in blocks.iter().zip(sizes).enumerate() {
        printer.w.text(",\n");
        printer.start_line(1);
        printer.w.number(cx.int(cx.dense_element(values?, index as u64)?)?);
        let own;
        (own, rest) = rest.split_at_checked(usize::try_from(size).ok()?)?;
        print_destination(&mut printer.w, view, block, own);
    }
    printer.w.text("\n");
    printer.start_line(0);
    rest.is_empty().then_some(())
}
