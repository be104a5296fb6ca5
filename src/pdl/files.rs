//! The files that rules are read from, and how `#include` finds them.

use std::path::{Path, PathBuf};

use super::builtin;
use super::pattern::{Checked, Fault, Place};
use crate::ir::facts::constraints::Constraints;
use crate::ir::{Diagnostic, Dialects, Error, Severity, Source};

#[derive(Clone)]
struct File {
    source: Source,
    /// Where it really is, if it is on disk.
    path: Option<PathBuf>,
    is_header: bool,
}

/// Every file read so far. [`Place::file`] is a position among them.
#[derive(Clone, Default)]
pub(super) struct Files {
    files: Vec<File>,
    pub include_dirs: Vec<PathBuf>,
    /// The file that the user named, and from which the one being read is included.
    pub top: u32,
}

impl Files {
    /// Adds text that is not on disk.
    pub fn add(&mut self, source: Source) -> u32 {
        self.push(File { source, path: None, is_header: false })
    }

    fn push(&mut self, file: File) -> u32 {
        self.files.push(file);
        self.files.len() as u32 - 1
    }

    /// Reads a file, unless it was read before.
    pub fn open(&mut self, path: &Path) -> Result<u32, String> {
        let name = path.display().to_string();
        let cannot = |error| format!("cannot read {name}: {error}");
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(file) = self.files.iter().position(|file| file.path.as_ref() == Some(&real)) {
            return Ok(file as u32);
        }
        let text = std::fs::read_to_string(path).map_err(cannot)?;
        if u32::try_from(text.len()).is_err() {
            return Err(format!("{name} is larger than 4 GiB"));
        }
        Ok(self.push(File { source: Source::new(&name, text), path: Some(real), is_header: false }))
    }

    pub fn source(&self, file: u32) -> &Source {
        &self.files[file as usize].source
    }

    /// Whether a file is one of the headers that satura ships.
    pub fn is_header(&self, file: u32) -> bool {
        self.files[file as usize].is_header
    }

    /// Looks beside the including file, beside the top one, and then in the include directories.
    fn find(&self, name: &str, from: u32) -> Option<PathBuf> {
        let beside = [from, self.top].into_iter().filter_map(|file| {
            let file = &self.files[file as usize];
            file.path.as_ref().and(Path::new(file.source.name()).parent())
        });
        let dirs = beside.chain(self.include_dirs.iter().map(PathBuf::as_path));
        dirs.map(|dir| dir.join(name)).find(|path| path.is_file())
    }

    /// The PDLL file that `#include "name"` means.
    pub fn include(&mut self, name: &str, place: Place) -> Checked<u32> {
        let includer = &self.files[place.file as usize];
        let header =
            builtin::HEADERS.iter().find(|header| header.0.rsplit('/').next() == Some(name));
        // Built-in text must not depend on what is on disk.
        let on_disk = header.is_none() || includer.path.is_some();
        if let Some(path) = on_disk.then(|| self.find(name, place.file)).flatten() {
            return self.open(&path).or_else(|message| place.fail(message));
        }
        let Some(&(path, text)) = header else {
            return place.fail(format!("cannot find `{name}`; add its directory with `-I`"));
        };
        let known = self.files.iter().position(|file| file.is_header && file.source.name() == path);
        Ok(match known {
            Some(file) => file as u32,
            None => {
                self.push(File { source: Source::new(path, text), path: None, is_header: true })
            }
        })
    }

    /// The dialects whose ops `#include "name.td"` defines, and the constraints that it brings. A
    /// user's own ops are added to `dialects`.
    pub fn include_definitions(
        &self,
        name: &str,
        place: Place,
        dialects: &mut Dialects,
    ) -> Checked<(Vec<String>, Constraints)> {
        let built_in = || Constraints::BuiltIn(name.to_owned().into());
        if let Some(dialect) = Dialects::builtin_dialect_of_td(name) {
            return Ok((vec![dialect.into()], built_in()));
        }
        // These define constraints and interfaces, and no ops.
        let is_core = name.starts_with("mlir/IR/") || name.starts_with("mlir/Interfaces/");
        match self.find(name, place.file).filter(|_| !is_core) {
            Some(path) => dialects.include_td(&path, &self.include_dirs).or_else(|error| {
                place.fail(format!("cannot read the definitions in `{name}`: {error}"))
            }),
            None if Constraints::is_builtin(name) => Ok((Vec::new(), built_in())),
            // Another release of MLIR has other files there.
            None if is_core => Ok((Vec::new(), Constraints::COMMON.clone())),
            None => place.fail(format!("cannot find `{name}`; add its directory with `-I`")),
        }
    }

    pub fn diagnostic(&self, severity: Severity, place: Place, message: &str) -> Diagnostic {
        self.source(place.file).diagnostic(severity, place.offset as usize, message)
    }

    pub fn error(&self, fault: &Fault) -> Error {
        self.diagnostic(Severity::Error, fault.place, &fault.message).into()
    }
}
