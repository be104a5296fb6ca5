//! Prints MLIR text.
//!
//! The text depends on nothing but the module: not on handles, and not on how many threads wrote it.

mod names;
mod ops;
mod terms;

use std::sync::LazyLock;
use std::{fmt, io};

pub(super) use names::Named;
pub(super) use ops::{Elided, Printer};
pub(super) use terms::Writer;

use super::aliases::{Aliases, Term};
use super::{Attr, Context, Module, Type};

/// The syntax to print ops in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Custom syntax if the input had any, and else generic form.
    #[default]
    AsRead,
    /// Generic form, always inside a `builtin.module`.
    Generic,
    /// Custom syntax for the ops that satura knows it of.
    Custom,
}

/// The text of a module, in the pieces that threads wrote.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    pieces: Vec<String>,
}

impl Printed {
    /// Writes the text without joining it first.
    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
    }

    /// The text, in order.
    pub fn into_pieces(self) -> Vec<String> {
        self.pieces
    }
}

impl fmt::Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.pieces.iter().try_for_each(|piece| f.write_str(piece))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.print(Form::AsRead).fmt(f)
    }
}

impl Module {
    /// The module as one string.
    pub fn to_text(&self, form: Form) -> String {
        self.print(form).pieces.concat()
    }

    /// The module as text.
    pub fn print(&self, form: Form) -> Printed {
        let custom = form == Form::Custom || (form == Form::AsRead && self.style.custom);
        let mut printer = Printer::new(self, custom);
        let top = &self.bodies[Module::TOP];
        let named = Named::new(top, Default::default());
        let ops = &top[top[top.roots[0]].blocks[0]].ops;
        let is_module =
            matches!(ops[..], [op] if self.context.name(top[op].name) == "builtin.module");
        if form == Form::Generic && !is_module {
            printer.w.text("\"builtin.module\"() (");
            printer.region(&named, top.roots[0], Default::default());
            printer.w.text(") : () -> ()\n");
        } else {
            printer.ops(&named, ops);
        }

        let Printer { w: mut writer, mut pieces, .. } = printer;
        pieces.push(std::mem::take(&mut writer.out));
        let [leading, trailing] = alias_definitions(writer);
        pieces.insert(0, leading);
        pieces.push(trailing);
        pieces.extend(self.style.metadata.iter().map(|section| ["\n", section, "\n"].concat()));
        Printed { pieces }
    }
}

/// The definitions of the aliases that the text uses: those before the ops, and those after them.
fn alias_definitions(mut writer: Writer) -> [String; 2] {
    let aliases = aliases_of(writer.cx);
    let mut lines = [Vec::new(), Vec::new()];
    // An alias only uses earlier ones, so going backwards finds all that are needed.
    for (index, alias) in aliases.all.iter().enumerate().rev() {
        if writer.used.contains(index) {
            let start = writer.out.len();
            writer.defined = index;
            writer.out.extend([&alias.name, " = "]);
            writer.term(alias.term, false);
            writer.text("\n");
            lines[usize::from(index >= aliases.leading)].push(start..writer.out.len());
        }
    }
    lines.map(|lines| lines.into_iter().rev().map(|line| &writer.out[line]).collect())
}

fn aliases_of(cx: &Context) -> &Aliases {
    static NONE: LazyLock<Aliases> = LazyLock::new(Aliases::default);
    cx.aliases().unwrap_or(&NONE)
}

/// A term on its own. Its parts go by their aliases, so that the text stays as small as the input.
pub(super) fn show(cx: &Context, aliases: &Aliases, term: Term) -> String {
    let mut writer = Writer::new(cx, aliases);
    writer.spelled_out(term, false);
    writer.out
}

impl Context {
    /// A type as MLIR writes it.
    pub fn show_type(&self, ty: Type) -> String {
        show(self, aliases_of(self), Term::Type(ty))
    }

    /// An attribute as MLIR writes it.
    pub fn show_attr(&self, attr: Attr) -> String {
        show(self, aliases_of(self), Term::Attr(attr))
    }
}
