//! The signature of `func.func`.

use super::attributes::{string, text_of};
use super::{Directive, Draft, View};
use crate::ir::print::{Printer, Writer};
use crate::ir::read::{Parsed, Reader, fail};
use crate::ir::{Attr, AttrKind, Context, Type, TypeKind};

const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

/// `private @name(%a: i32 {...}) -> (i32 {...})`, over the visibility, the name, the type, and the
/// attributes of the arguments and of the results.
pub(super) static SIGNATURE: Directive = Directive { name: "Signature", arguments: 5, read, print };

/// Types, each with its dictionary.
#[derive(Default)]
struct Annotated {
    types: Vec<Type>,
    dictionaries: Vec<Attr>,
}

impl Annotated {
    /// Reads the dictionary, if any, that follows `ty`.
    fn push(&mut self, reader: &mut Reader, ty: Type) -> Parsed<()> {
        self.types.push(ty);
        self.dictionaries.push(reader.optional_dictionary()?);
        Ok(())
    }

    fn attribute(&self, cx: &Context) -> Option<Attr> {
        let any = self.dictionaries.iter().any(|&dictionary| dictionary != Attr::EMPTY);
        any.then(|| cx.intern_attr(AttrKind::Array(self.dictionaries[..].into())))
    }
}

fn read<'a>(reader: &mut Reader<'a>, draft: &mut Draft<'a>, at: &[usize]) -> Parsed<()> {
    let cx = reader.cx;
    let visibility = VISIBILITIES.into_iter().find(|word| reader.cursor.eat_token(word));
    let name = reader.symbol_name()?;
    let (mut inputs, mut results) = (Annotated::default(), Annotated::default());
    reader.list(b'(', b')', &mut |reader| {
        let start = reader.cursor.at;
        let argument =
            (reader.cursor.peek() == b'%').then(|| reader.typed_argument()).transpose()?;
        let ty = argument.map_or_else(|| reader.ty(), |argument| Ok(argument.ty))?;
        inputs.push(reader, ty)?;
        let written = reader.trailing_location()?;
        draft.arguments.extend(argument.map(|argument| argument.located(written)));
        if !draft.arguments.is_empty() && draft.arguments.len() != inputs.types.len() {
            return fail(start, "either all arguments have names, or none");
        }
        Ok(())
    })?;
    if reader.cursor.eat_token("->") {
        if reader.cursor.peek() == b'(' {
            reader.list(b'(', b')', &mut |reader| {
                reader.ty().and_then(|ty| results.push(reader, ty))
            })?;
        } else {
            results.types.push(reader.ty()?);
        }
    }
    draft.attributes[at[0]] = visibility.map(|word| string(cx, word.into()));
    draft.attributes[at[1]] = Some(string(cx, name));
    draft.attributes[at[3]] = inputs.attribute(cx);
    draft.attributes[at[4]] = results.attribute(cx);
    let ty = TypeKind::Function { inputs: inputs.types.into(), results: results.types.into() };
    draft.attributes[at[2]] = Some(cx.intern_attr(AttrKind::Type(cx.intern_type(ty))));
    Ok(())
}

/// The dictionary of each of `count` types, if `attr` is what reading them would give.
fn dictionaries(cx: &Context, attr: Option<Attr>, count: usize) -> Option<Vec<Attr>> {
    let Some(attr) = attr else { return Some(vec![Attr::EMPTY; count]) };
    let AttrKind::Array(items) = cx.attr(attr) else { return None };
    let fits = items.len() == count
        && items.iter().all(|&item| matches!(cx.attr(item), AttrKind::Dict(_)))
        && items.iter().any(|&item| item != Attr::EMPTY);
    fits.then(|| items.to_vec())
}

fn print_annotated(w: &mut Writer, types: &[Type], dictionaries: Vec<Attr>) {
    w.commas(types.iter().zip(dictionaries), |w, (&ty, dictionary)| {
        w.annotated_type(ty, dictionary)
    });
}

fn print(printer: &mut Printer, view: &mut View, at: &[usize]) -> Option<()> {
    let w = &mut printer.w;
    let cx = w.cx;
    if let Some(visibility) = view.attributes[at[0]] {
        let word = text_of(cx, visibility).filter(|word| VISIBILITIES.contains(&&***word))?;
        w.out.extend([" ", word]);
    }
    w.text(" ");
    w.symbol(std::slice::from_ref(text_of(cx, view.attributes[at[1]]?)?));
    let AttrKind::Type(ty) = cx.attr(view.attributes[at[2]]?) else { return None };
    let TypeKind::Function { inputs, results } = cx.ty(*ty) else { return None };

    w.text("(");
    let of_inputs = dictionaries(cx, view.attributes[at[3]], inputs.len())?;
    if let Some(arguments) = view.entry_arguments() {
        let types = arguments.iter().map(|&argument| view.inner.body.type_of(argument));
        types.eq(inputs.iter().copied()).then_some(())?;
        w.commas(arguments.iter().zip(of_inputs), |w, (&it, own)| view.inner.argument(w, it, own));
        view.named_arguments = arguments.len();
    } else {
        print_annotated(w, inputs, of_inputs);
    }
    w.text(")");

    if view.attributes[at[4]].is_some() {
        w.text(" -> (");
        print_annotated(w, results, dictionaries(cx, view.attributes[at[4]], results.len())?);
        w.text(")");
    } else if !results.is_empty() {
        w.text(" -> ");
        w.result_types(results.iter().copied());
    }
    Some(())
}
