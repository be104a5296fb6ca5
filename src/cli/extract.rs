//! `satura extract`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use satura::extract::{self, Budget, Serialized};
use satura::ir::Error;
use serde_json::{Map, Value, json};

use crate::io;

/// Choose the cheapest nodes of an e-graph in egraph-serialize's JSON, as egg and egglog write it.
#[derive(clap::Args)]
pub struct Args {
    /// The e-graph; `-` is standard input
    #[arg(value_name = "FILE.json", default_value = "-")]
    input: PathBuf,
    /// Where to write the answer, as JSON [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How hard to search
    #[arg(long, value_enum, default_value = "greedy")]
    extractor: Extractor,
    /// Stop `exact` after this many seconds, with the best answer so far
    #[arg(long, value_name = "S", value_parser = seconds)]
    time_limit: Option<Duration>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Extractor {
    /// One near-linear pass, as `satura opt` makes by default
    Quick,
    /// Local search; usually within a percent of the optimum
    Greedy,
    /// Search until the answer is proved optimal
    Exact,
}

/// Parses a time limit.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let limit = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    limit.ok_or_else(|| "expected a number of seconds, such as 2.5".to_owned())
}

impl Args {
    pub fn run(self) -> ExitCode {
        io::finish(self.extract())
    }

    fn extract(&self) -> Result<(), Error> {
        let launched = Instant::now();
        let source = io::read_source(&self.input)?;
        let file = Serialized::parse(&source)?;
        let started = Instant::now();
        let is_late = || self.time_limit.is_some_and(|limit| launched.elapsed() >= limit);
        let answer = match self.extractor {
            Extractor::Quick => extract::quick(file.graph()).map(|choice| (choice, None)),
            Extractor::Greedy => extract::greedy(file.graph()).map(|choice| (choice, None)),
            Extractor::Exact => {
                extract::exact(file.graph(), Budget::unlimited().stop_when(&is_late))
                    .map(|exact| (exact.choice, Some((exact.optimal, exact.lower_bound))))
            }
        };
        let seconds = started.elapsed().as_secs_f64();
        let (choice, proof) = answer
            .ok_or_else(|| source.error(0, "a root class has no derivation without a cycle"))?;
        let cost = file.cost(&choice);
        let choices: Map<String, Value> =
            file.names(&choice).map(|(class, node)| (class.into(), node.into())).collect();
        let report = json!({
            "version": 1,
            "cost": cost,
            "optimal": proof.is_some_and(|(optimal, _)| optimal),
            "lower_bound": proof.map(|(optimal, bound)| if optimal { cost } else { file.unscaled(bound) }),
            "seconds": seconds,
            "choices": choices,
        });
        io::write(self.output.as_deref(), format!("{report:#}\n").as_bytes())
    }
}
