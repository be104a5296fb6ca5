//! `satura print`.

use std::process::ExitCode;

use satura::ir::Dialects;

use crate::io::{self, Files};

/// Read, verify and print MLIR, without changing it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
}

impl Args {
    pub fn run(self) -> ExitCode {
        io::finish(self.files.read(Dialects::default()).and_then(|it| self.files.write(it)))
    }
}
