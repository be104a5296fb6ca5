//! Looks facts up by op name.
//!
//! The built-in tables are sorted text that is searched in place, so only the ops that an input
//! uses are ever parsed.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::constraints::Constraints;
use super::ods::{FactsFile, TableGen};
use super::read::{self, Fault, Stanza};
use super::{Effects, OpFacts, Traits};
use crate::ir::{Error, Source};

macro_rules! tables {
    ($($dialect:ident)*) => {
        &[$((
            stringify!($dialect),
            include_str!(concat!("tables/", stringify!($dialect), ".facts")),
        )),*]
    };
}

/// Each built-in dialect with its table.
pub(super) static TABLES: &[(&str, &str)] = tables! {
    acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization builtin cf complex cuf
    emitc fir fircg func gpu hlfir index irdl linalg llvm math memref mif ml_program mpi nvgpu nvvm
    omp pdl pdl_interp ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor tosa transform
    ub vcix vector wasmssa x86vector xegpu xevm
};

/// The patterns of op names in the overrides, each with its lines, in the order of the file.
pub(super) static OVERRIDES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let stanzas = read::stanzas(include_str!("overrides.facts")).unwrap_or_default();
    stanzas.into_iter().flat_map(|s| s.names.map(move |pattern| (pattern, s.lines))).collect()
});

/// The op facts in force: the built-in dialects and a user's own.
///
/// What a user states outranks what a `.td` file defines, in whichever order they are added.
#[derive(Clone, Debug, Default)]
pub struct Dialects {
    added: Arc<BTreeMap<Box<str>, Arc<OpFacts>>>,
    history: Arc<History>,
}

/// Where the added facts came from.
#[derive(Clone, Debug, Default)]
struct History {
    /// The facts of `.td` files.
    definitions: Vec<Source>,
    statements: Vec<Statement>,
    /// The dialects whose ops were generated from ODS, and so are all known.
    complete: BTreeSet<Box<str>>,
    /// The first `amend` that found no op. A `.td` file may yet define one.
    unmatched: Option<Error>,
}

#[derive(Clone, Debug)]
enum Statement {
    File(Source),
    Pure(Box<str>),
}

impl Dialects {
    /// The facts of the op `name`; the most cautious ones if it is not known.
    pub fn facts(&self, name: &str) -> Arc<OpFacts> {
        if let Some(facts) = self.added.get(name) {
            return facts.clone();
        }
        let lines = table(dialect_of(name)).and_then(|table| find(table, name));
        let facts = lines.and_then(|lines| read::define(lines).ok());
        Arc::new(facts.map_or_else(OpFacts::unknown, |facts| overridden(name, facts)))
    }

    /// Whether all the ops of `dialect` are known: it is built in, or its facts come from ODS.
    pub fn knows_dialect(&self, dialect: &str) -> bool {
        table(dialect).is_some() || self.history.complete.contains(dialect)
    }

    /// Whether the op `name` is in a built-in dialect.
    pub fn is_builtin(name: &str) -> bool {
        table(dialect_of(name)).is_some()
    }

    /// The names of the ops of a built-in dialect, in order.
    pub fn builtin_ops(dialect: &str) -> impl Iterator<Item = &'static str> + use<> {
        table(dialect).unwrap_or("").lines().filter_map(|line| line.strip_prefix("op "))
    }

    /// The built-in dialect that comes from the `.td` file which is included as `path`.
    pub fn builtin_dialect_of_td(path: &str) -> Option<&'static str> {
        let comes_from = |table: &str| {
            let mut header = table.lines().take_while(|line| !line.is_empty());
            header.any(|line| line.strip_prefix("source ") == Some(path))
        };
        TABLES.iter().find(|entry| comes_from(entry.1)).map(|entry| entry.0)
    }

    /// Adds the ops of a `.td` file, by way of `llvm-tblgen`, and returns their dialects.
    ///
    /// # Errors
    /// If TableGen is not installed or refuses the file.
    pub fn add_td(&mut self, td: &Path, include_dirs: &[PathBuf]) -> Result<Vec<String>, Error> {
        Ok(self.include_td(td, include_dirs)?.0)
    }

    /// [`add_td`](Self::add_td), which also gives the file's constraints.
    pub(crate) fn include_td(
        &mut self,
        td: &Path,
        include_dirs: &[PathBuf],
    ) -> Result<(Vec<String>, Constraints), Error> {
        let mut file = FactsFile::default();
        TableGen::new(None, include_dirs)?.read(td, &mut file)?;
        file.select(&[]);
        self.add_definitions(Source::new(&td.to_string_lossy(), file.to_string()))?;
        Ok((file.dialects(), Constraints::Lines(file.constraints())))
    }

    /// Adds the facts of a `.td` file beneath all that the user has stated.
    pub(super) fn add_definitions(&mut self, source: Source) -> Result<(), Error> {
        let mut rebuilt = Self::default();
        for source in self.history.definitions.iter().chain([&source]) {
            rebuilt.apply(source)?;
            Arc::make_mut(&mut rebuilt.history).definitions.push(source.clone());
        }
        for statement in &self.history.statements {
            match statement {
                Statement::File(source) => rebuilt.add(source)?,
                Statement::Pure(name) => rebuilt.add_pure(name),
            }
        }
        *self = rebuilt;
        Ok(())
    }

    /// Adds the facts of a file that `satura dialect` or a user wrote. Later facts replace earlier.
    /// An `amend` of an op that is not known waits for a `.td` file to define it. If none has,
    /// [`Module::read`](crate::ir::Module::read) fails.
    ///
    /// # Errors
    /// If the file is malformed; nothing is added then.
    pub fn add(&mut self, source: &Source) -> Result<(), Error> {
        let mut extended = self.clone();
        extended.apply(source)?;
        Arc::make_mut(&mut extended.history).statements.push(Statement::File(source.clone()));
        *self = extended;
        Ok(())
    }

    /// Fails if an `amend` has found no op.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.history.unmatched.clone().map_or(Ok(()), Err)
    }

    /// Declares that the op `name` has no effects and is defined on all operands.
    pub fn add_pure(&mut self, name: &str) {
        Arc::make_mut(&mut self.history).statements.push(Statement::Pure(name.into()));
        let mut facts = OpFacts::clone(&self.facts(name));
        facts.traits |= Traits::KNOWN | Traits::SPECULATABLE | Traits::RECURSIVE_EFFECTS;
        if facts.traits.contains(Traits::SIGNATURE) && facts.regions.is_empty() {
            facts.traits -= Traits::RECURSIVE_EFFECTS;
        }
        facts.replace_effects(Effects::empty());
        self.insert(name, facts);
    }

    fn insert(&mut self, name: &str, facts: OpFacts) {
        Arc::make_mut(&mut self.added).insert(name.into(), Arc::new(facts));
    }

    fn apply(&mut self, source: &Source) -> Result<(), Error> {
        let text: &str = source.text();
        let error = |fault: Fault| {
            source.error(fault.at.as_ptr().addr() - text.as_ptr().addr(), fault.message)
        };
        for stanza in read::stanzas(text).map_err(error)? {
            for name in stanza.names.clone() {
                if !stanza.amends {
                    self.define(name, &stanza).map_err(error)?;
                } else if !self.amend(name, stanza.lines).map_err(error)? {
                    let message =
                        format!("no known op is named '{name}'; 'op' describes a new one");
                    let unmatched = &mut Arc::make_mut(&mut self.history).unmatched;
                    unmatched.get_or_insert_with(|| error(Fault { at: name, message }));
                }
            }
        }
        Ok(())
    }

    fn define<'a>(&mut self, name: &str, stanza: &Stanza<'a>) -> Result<(), Fault<'a>> {
        self.insert(name, overridden(name, read::define(stanza.lines)?));
        if stanza.is_generated {
            Arc::make_mut(&mut self.history).complete.insert(dialect_of(name).into());
        }
        Ok(())
    }

    /// Changes the ops that match `pattern`, and returns whether there were any.
    fn amend<'a>(&mut self, pattern: &str, lines: &'a str) -> Result<bool, Fault<'a>> {
        let built_in = Self::builtin_ops(dialect_of(pattern)).map(Box::from);
        let known = built_in.filter(|name| !self.added.contains_key(name));
        let known = known.chain(self.added.keys().cloned());
        let names: Vec<Box<str>> = known.filter(|name| matches(pattern, name)).collect();
        for name in &names {
            let mut facts = OpFacts::clone(&self.facts(name));
            read::amend(lines, &mut facts)?;
            self.insert(name, facts);
        }
        Ok(!names.is_empty())
    }
}

pub(crate) fn dialect_of(op: &str) -> &str {
    op.split_once('.').map_or(op, |parts| parts.0)
}

pub(super) fn table(dialect: &str) -> Option<&'static str> {
    TABLES.iter().find(|entry| entry.0 == dialect).map(|entry| entry.1)
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Corrects what ODS says of `name`.
fn overridden(name: &str, mut facts: OpFacts) -> OpFacts {
    for (_, lines) in OVERRIDES.iter().filter(|entry| matches(entry.0, name)) {
        // A user's definition of a built-in op may lack a group that the override names.
        if read::amend(lines, &mut facts).is_err() {
            facts.replace_effects(Effects::all());
        }
    }
    facts
}

/// The lines under `op NAME` in a table whose ops are sorted, by bisection.
fn find(table: &'static str, name: &str) -> Option<&'static str> {
    const HEAD: &str = "\nop ";
    let next_head = |from: usize| {
        memchr::memmem::find(&table.as_bytes()[from..], HEAD.as_bytes()).map(|at| from + at)
    };
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low.midpoint(high);
        let Some(head) = next_head(middle) else {
            high = middle;
            continue;
        };
        let end = next_head(head + 1).unwrap_or(table.len());
        let (found, lines) = table[head + HEAD.len()..end].split_once('\n')?;
        match found.trim_ascii_end().cmp(name) {
            Ordering::Equal => return Some(lines),
            Ordering::Less => low = end,
            Ordering::Greater => high = middle,
        }
    }
    None
}
