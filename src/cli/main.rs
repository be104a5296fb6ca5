//! The `satura` command: a thin layer over the library.

mod dialect;
mod equiv;
mod extract;
mod io;
mod opt;
mod print;
mod progress;
mod prove;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An equality-saturation optimizer for MLIR.
#[derive(Parser)]
#[command(name = "satura", version)]
enum Command {
    Opt(opt::Args),
    Print(print::Args),
    Prove(prove::Args),
    Equiv(equiv::Args),
    Extract(extract::Args),
    Dialect(dialect::Args),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Opt(args) => args.run(),
        Command::Print(args) => args.run(),
        Command::Prove(args) => args.run(),
        Command::Equiv(args) => args.run(),
        Command::Extract(args) => args.run(),
        Command::Dialect(args) => args.run(),
    }
}
