//! Prints MLIR text.
//!
//! The text depends on nothing but the module: not on handles, and not on how many threads wrote it.

pub(super) mod identity;
mod names;
mod ops;
mod terms;

use std::sync::LazyLock;
use std::{fmt, io};

pub(super) use names::Named;
pub(super) use ops::{Elided, Printer};
use terms::UsedAliases;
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

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.to_text(Form::AsRead))
    }
}

impl Module {
    /// The module as one string.
    pub fn to_text(&self, form: Form) -> String {
        let mut text = String::new();
        self.print(form, &mut |piece| text.push_str(piece));
        text
    }

    /// Writes the module as it is printed, without holding all its text.
    pub fn write_to(&self, form: Form, out: &mut (dyn io::Write + Send)) -> io::Result<()> {
        let mut result = Ok(());
        self.print(form, &mut |piece| {
            if result.is_ok() {
                result = out.write_all(piece.as_bytes());
            }
        });
        result
    }

    fn print(&self, form: Form, sink: ops::Sink) {
        let aliases = aliases_of(&self.context);
        // Which aliases are used is known only at the end, so ops wait if some may come before them.
        let mut waiting = Vec::new();
        let used = match aliases.all.len() {
            0 => self.print_ops(form, sink),
            _ => self.print_ops(form, &mut |piece| waiting.push(piece.to_owned())),
        };
        let [leading, trailing] = alias_definitions(&self.context, used);
        [&leading].into_iter().chain(&waiting).chain([&trailing]).for_each(|piece| sink(piece));
        self.style.metadata.iter().flat_map(|section| ["\n", section, "\n"]).for_each(sink);
    }

    /// Prints the ops, and gives the aliases that they use.
    fn print_ops(&self, form: Form, sink: ops::Sink) -> UsedAliases {
        let custom = form == Form::Custom || (form == Form::AsRead && self.style.custom);
        let mut printer = Printer::new(self, custom, Some(&mut *sink));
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
        printer.flush();
        printer.w.used
    }
}

/// The definitions of the aliases that the text uses: those before the ops, and those after them.
fn alias_definitions(cx: &Context, used: UsedAliases) -> [String; 2] {
    let aliases = aliases_of(cx);
    let mut writer = Writer::new(cx, aliases);
    let leading = if used.too_early { aliases.all.len() } else { aliases.leading };
    writer.used = used;
    let mut lines = [Vec::new(), Vec::new()];
    // An alias only uses earlier ones, so going backwards finds all that are needed.
    for (index, alias) in aliases.all.iter().enumerate().rev() {
        if writer.used.all.contains(index) {
            let start = writer.out.len();
            writer.defined = index;
            writer.out.extend([&alias.name, " = "]);
            writer.term(alias.term, false);
            writer.text("\n");
            lines[usize::from(index >= leading)].push(start..writer.out.len());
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
