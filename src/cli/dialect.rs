//! `satura dialect`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> ExitCode {
        ExitCode::FAILURE
    }
}
