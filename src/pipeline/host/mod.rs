//! Reads any MLIR file, and writes it back in the form that it had.
//!
//! Generic form and the common dialects are read natively. Other custom syntax, and bytecode, goes
//! through the user's own `mlir-opt` or `fir-opt`, both ways.

mod tool;

use std::io;

use memchr::memmem;
pub use tool::HostTool;
use tool::{STDIN, Tool};

use crate::ir::verify::verify;
use crate::ir::{Dialects, Error, Form, Module, Source, escape};

const BYTECODE_MAGIC: &[u8] = b"ML\xEFR";
/// The line between the parts of a file.
const SPLIT_MARKER: &str = "// -----";

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The op facts in force.
    pub dialects: Dialects,
    /// The program for what satura does not read natively.
    pub host_tool: HostTool,
    /// Whether the parts between `// -----` lines are modules of their own.
    pub split: bool,
}

/// How a module was read, and so how it is written.
#[derive(Clone, Debug)]
enum Origin {
    Native,
    /// `flags` make the tool print the form that it read.
    Host {
        tool: Tool,
        flags: &'static [&'static str],
    },
}

/// A file that has been read and verified.
///
/// ```
/// use satura::pipeline::host::{Document, ReadOptions};
///
/// let text = "\"demo.op\"() : () -> ()\n";
/// let document = Document::read("demo.mlir", text.into(), &ReadOptions::default())?;
/// assert_eq!(document.write(false)?.into_bytes(), text.as_bytes());
/// # Ok::<(), satura::ir::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    modules: Vec<Module>,
    origins: Vec<Origin>,
}

/// A file that is ready to be written: all that could fail has been done.
pub struct Output<'a> {
    parts: Vec<Part<'a>>,
}

enum Part<'a> {
    /// Printed as it is written.
    Module(&'a Module, Form),
    Bytes(Vec<u8>),
}

impl Output<'_> {
    /// Writes the file, without holding all its bytes.
    pub fn write_to(&self, out: &mut (dyn io::Write + Send)) -> io::Result<()> {
        self.parts.iter().try_for_each(|part| match part {
            Part::Module(module, form) => module.write_to(*form, out),
            Part::Bytes(bytes) => out.write_all(bytes),
        })
    }

    /// The bytes of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("a vector takes any bytes");
        bytes
    }
}

impl Document {
    /// Reads and verifies the file `name`, whose contents are `bytes`.
    pub fn read(name: &str, bytes: Vec<u8>, options: &ReadOptions) -> Result<Self, Error> {
        let parts = if bytes.starts_with(BYTECODE_MAGIC) {
            vec![read_bytecode(name, &bytes, options)]
        } else {
            let source = Source::from_bytes(name, bytes)?;
            let sources = if options.split { source.split(SPLIT_MARKER) } else { vec![source] };
            sources.into_iter().map(|source| read_text(source, options)).collect()
        };
        let (mut modules, mut origins, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part.and_then(|part| verify(&part.0).map(|()| part)) {
                Ok((module, origin)) => {
                    modules.push(module);
                    origins.push(origin);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.into_iter().reduce(Error::and).map_or(Ok(Self { modules, origins }), Err)
    }

    /// One module, or one for each part of a split file.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The modules, to change in place.
    pub fn modules_mut(&mut self) -> &mut [Module] {
        &mut self.modules
    }

    /// The modules, for a caller that will not write them back.
    pub fn into_modules(self) -> Vec<Module> {
        self.modules
    }

    /// The file in the form that it had, or else in generic form.
    pub fn write(&self, generic: bool) -> Result<Output<'_>, Error> {
        let mut parts = Vec::new();
        for (module, origin) in self.modules.iter().zip(&self.origins) {
            if !parts.is_empty() {
                parts.push(Part::Bytes(format!("\n{SPLIT_MARKER}\n\n").into()));
            }
            parts.push(match origin {
                _ if generic => Part::Module(module, Form::Generic),
                Origin::Native => Part::Module(module, Form::AsRead),
                Origin::Host { tool, flags } => Part::Bytes(tool.write(module, flags)?),
            });
        }
        Ok(Output { parts })
    }
}

fn read_text(source: Source, options: &ReadOptions) -> Result<(Module, Origin), Error> {
    match Module::read(source.clone(), options.dialects.clone()) {
        Ok(module) => Ok((module, Origin::Native)),
        Err(error) if error.foreign_op().is_some() => read_through_host(source, options, error),
        // A tool that the user named may be of an MLIR that spells the native dialects otherwise.
        Err(error) if matches!(options.host_tool, HostTool::Path(_)) => {
            read_through_host(source, options, error.clone()).or(Err(error))
        }
        Err(error) => Err(error),
    }
}

/// Reads a text that the native reader refused with `error`.
fn read_through_host(
    source: Source,
    options: &ReadOptions,
    error: Error,
) -> Result<(Module, Origin), Error> {
    let text = source.text();
    let tool = options.host_tool.find(source.name(), text.as_bytes(), error)?;
    // The padding makes the tool count lines as the whole file does.
    let padding = "\n".repeat(source.lines_before());
    let mut generic = tool.read(&[padding.as_bytes(), text.as_bytes()], Some(&source))?;

    // The tool gives each op that has no location its place in the input.
    let (stdin, file) = (format!("\"{STDIN}\""), escape(source.name().as_bytes()));
    let place = if text.contains(&stdin) { STDIN } else { &file };
    generic = generic.replace(&format!("{stdin}:"), &format!("\"{place}\":"));
    let has_locations = source.has_locations();
    let mut module = read_generic(source.name(), generic, options)?;
    module.point_into(source, place, has_locations);
    let flags: &[_] = if has_locations { &["--mlir-print-debuginfo"] } else { &[] };
    Ok((module, Origin::Host { tool, flags }))
}

fn read_bytecode(
    name: &str,
    bytes: &[u8],
    options: &ReadOptions,
) -> Result<(Module, Origin), Error> {
    let cause =
        Error::new(format_args!("{name} is MLIR bytecode, which only a host tool can read"));
    let tool = options.host_tool.find(name, bytes, cause)?;
    let generic = tool
        .read(&[bytes], None)
        .map_err(|it| Error::new(format_args!("cannot read {name}")).and(it))?;
    Ok((read_generic(name, generic, options)?, Origin::Host { tool, flags: &["--emit-bytecode"] }))
}

fn read_generic(name: &str, text: String, options: &ReadOptions) -> Result<Module, Error> {
    Module::read(Source::new(&format!("{name} (in generic form)"), text), options.dialects.clone())
}

/// The tool that knows the dialects of a file, in text or in bytecode.
fn default_tool(contents: &[u8]) -> &'static str {
    let names_dialect = |name: &str| {
        let (text, bytecode) = ([name, "."].concat(), [name, "\0"].concat());
        let needle = if contents.starts_with(BYTECODE_MAGIC) { bytecode } else { text };
        let in_word = |at: usize| matches!(contents[at], b'a'..=b'z' | b'_' | b'.' | b'/' | b'-');
        memmem::find_iter(contents, &needle).any(|at| !at.checked_sub(1).is_some_and(in_word))
    };
    if ["fir", "hlfir"].into_iter().any(names_dialect) { "fir-opt" } else { "mlir-opt" }
}
