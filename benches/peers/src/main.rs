//! Saturates the same terms under the same rules with satura, egg and egglog, checks that they put
//! the same terms in one class, and prints the CPU time of each.
//!
//! Run it with `cargo run --release --manifest-path benches/peers/Cargo.toml [LOAD]`.

mod engines;
mod loads;
#[path = "../../common/numbers.rs"]
mod numbers;

use std::process::ExitCode;

use cpu_time::ProcessTime;

use engines::Engine;
use loads::Load;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Compile = fn(&Load) -> Engine;

const ENGINES: [(&str, Compile); 3] =
    [("satura", engines::satura), ("egg", engines::egg), ("egglog", engines::egglog)];

/// The best of so many runs counts, but none starts after so much time.
const MOST_RUNS: usize = 5;
const MOST_MILLISECONDS: u128 = 3000;
fn main() -> ExitCode {
    let wanted = std::env::args().nth(1);
    let mut all_agree = true;
    println!(
        "| load | engine | rules | CPU ms | e-nodes | classes of the terms | terms classed unlike satura |"
    );
    println!("|---|---|---|---|---|---|---|");
    for load in [loads::wide(), loads::small(), loads::explosive(), loads::classic()] {
        if wanted.as_ref().is_some_and(|name| name != load.name) {
            continue;
        }
        let mut reference = None;
        for (name, compile) in ENGINES {
            let (mut time, mut total, mut found) = (u128::MAX, 0, Vec::new());
            for _ in 0..MOST_RUNS {
                let mut engine = compile(&load);
                let start = ProcessTime::now();
                found = load.graphs.iter().map(|graph| engine(graph)).collect();
                let elapsed = start.elapsed().as_millis();
                (time, total) = (time.min(elapsed), total + elapsed);
                if total > MOST_MILLISECONDS {
                    break;
                }
            }

            let nodes: usize = found.iter().map(|graph| graph.nodes).sum();
            let firsts =
                || found.iter().flat_map(|graph| graph.classes.iter().copied().enumerate());
            let classes = firsts().filter(|(term, first)| term == first).count();
            let reference = reference.get_or_insert_with(|| firsts().collect::<Vec<_>>());
            let unlike = firsts().zip(&*reference).filter(|(ours, theirs)| ours != *theirs).count();
            all_agree &= unlike == 0;
            println!(
                "| {} | {name} | {} | {time} | {nodes} | {classes} | {unlike} |",
                load.name,
                load.rules.len()
            );
        }
    }
    if all_agree { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
