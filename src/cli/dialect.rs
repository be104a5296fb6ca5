//! `satura dialect`.

use std::path::PathBuf;
use std::process::ExitCode;

use satura::ir::Error;
use satura::ir::facts::ods::{FactsFile, TableGen};

use crate::io;

/// Write the facts of a dialect's ops, from its ODS definitions, for `opt --dialect`
#[derive(clap::Args)]
pub struct Args {
    /// The TableGen files that define the ops
    #[arg(required = true, value_name = "X.td")]
    files: Vec<PathBuf>,
    /// Look for included files in DIR too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Write to OUT, not to standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Keep only the ops of this dialect [default: the dialects that are not built in]
    #[arg(long, value_name = "DIALECT")]
    only: Vec<String>,
    /// Leave out what only the custom syntax needs
    #[arg(long)]
    no_syntax: bool,
    /// List the named type and attribute constraints, and no ops
    #[arg(long, conflicts_with_all = ["only", "no_syntax"])]
    constraints: bool,
    /// The TableGen to run [default: the newest llvm-tblgen on PATH]
    #[arg(long, value_name = "PATH")]
    tblgen: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> ExitCode {
        io::finish(self.write_facts())
    }

    fn write_facts(&self) -> Result<(), Error> {
        let tablegen = TableGen::new(self.tblgen.as_deref(), &self.include_dirs)?;
        let mut facts = FactsFile::default();
        self.files.iter().try_for_each(|file| tablegen.read(file, &mut facts))?;
        if self.constraints {
            return io::write(self.output.as_deref(), facts.constraints().as_bytes());
        }
        facts.select(&self.only);
        if facts.is_empty() {
            let file = self.files[0].display();
            return Err(Error::new(format!("{file} defines no ops of the wanted dialects")));
        }
        if self.no_syntax {
            facts.drop_syntax();
        }
        io::write(self.output.as_deref(), facts.to_string().as_bytes())
    }
}
