//! Finds and runs `llvm-tblgen`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::FactsFile;
use crate::ir::Error;

/// The versions of LLVM that are looked for as suffixes of a tool's name.
const VERSIONS: std::ops::RangeInclusive<u32> = 17..=30;

/// Every `tool-N` on `PATH`, the newest first.
pub(crate) fn versioned_tools(tool: &str) -> impl Iterator<Item = PathBuf> {
    VERSIONS.rev().filter_map(move |version| which::which(format!("{tool}-{version}")).ok())
}

/// TableGen, with the folders in which it looks for included files.
#[derive(Clone, Debug)]
pub struct TableGen {
    program: PathBuf,
    include_dirs: Vec<PathBuf>,
}

impl TableGen {
    /// `program`, or else the newest `llvm-tblgen` on `PATH`, since it reads older files too.
    /// It searches `include_dirs`, then the headers that were installed with it.
    ///
    /// # Errors
    /// If there is no such program.
    pub fn new(program: Option<&Path>, include_dirs: &[PathBuf]) -> Result<Self, Error> {
        let program = match program {
            Some(program) => which::which(program).map_err(|cause| {
                Error::new(format!("cannot run '{}': {cause}", program.display()))
            })?,
            None => (versioned_tools("llvm-tblgen").next())
                .or_else(|| which::which("llvm-tblgen").ok())
                .ok_or_else(|| Error::new("reading a .td file needs llvm-tblgen on PATH"))?,
        };
        let installed = program
            .canonicalize()
            .ok()
            .and_then(|path| path.ancestors().nth(2).map(|prefix| prefix.join("include")));
        Ok(Self { program, include_dirs: include_dirs.iter().cloned().chain(installed).collect() })
    }

    /// Adds the ops that the file `td` defines or includes to `facts`.
    ///
    /// # Errors
    /// With TableGen's own message, if it refuses the file.
    pub fn read(&self, td: &Path, facts: &mut FactsFile) -> Result<(), Error> {
        let mut command = Command::new(&self.program);
        command.arg("--dump-json").stdin(Stdio::null());
        let beside = td.parent().filter(|dir| !dir.as_os_str().is_empty());
        for dir in self.include_dirs.iter().map(PathBuf::as_path).chain(beside) {
            command.arg("-I").arg(dir);
        }
        let program = self.program.display();
        let output = (command.arg("--").arg(td).output())
            .map_err(|cause| Error::new(format!("cannot run '{program}': {cause}")))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let file = td.display();
            return Err(Error::new(format!("'{program}' refused {file}:\n{}", said.trim_end())));
        }
        // The name by which it is included says the same on every machine.
        let included = self.include_dirs.iter().find_map(|dir| td.strip_prefix(dir).ok());
        facts.add_dump(&included.unwrap_or(td).to_string_lossy(), &output.stdout)
    }
}
