//! The `satura` command: a thin layer over the library.

mod dialect;
mod equiv;
mod extract;
mod inspect;
mod io;
mod opt;
mod print;
mod progress;
mod prove;
mod rules;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  satura opt in.mlir -o out.mlir     optimize a file
  satura equiv in.mlir out.mlir      check the result
  satura prove mine.pdll             check rules of your own

Exit status: 0 success, 1 an error or a refutation, 2 wrong usage, 3 unknown.";

/// An equality-saturation optimizer for MLIR.
#[derive(Parser)]
#[command(name = "satura", version, after_help = EXAMPLES)]
enum Command {
    Opt(Box<opt::Args>),
    Print(print::Args),
    Prove(prove::Args),
    Equiv(equiv::Args),
    Extract(extract::Args),
    Dialect(dialect::Args),
    /// Print a script that completes satura's arguments in SHELL
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Opt(args) => args.run(),
        Command::Print(args) => args.run(),
        Command::Prove(args) => args.run(),
        Command::Equiv(args) => args.run(),
        Command::Extract(args) => args.run(),
        Command::Dialect(args) => args.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "satura", &mut script);
            io::finish(io::write(None, &script))
        }
    }
}
