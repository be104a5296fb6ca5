//! `satura opt`.

use std::io::{Write, stderr};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use satura::cost::{CostModel, Model, Overrides};
use satura::pipeline::host::Document;
use satura::verify::equiv;
use satura::{Effort, Error, Module, Optimizer, Report, Rules};

use crate::extract::seconds;
use crate::{inspect, io, rules};

const EXAMPLES: &str = "\
Examples:
  satura opt in.mlir -o out.mlir
  satura opt in.mlir --rules mine.pdll --pure my.add
  satura opt in.mlir --effort max --cost-model size --time-limit 5
  satura opt in.mlir --explain --dot graphs";

/// Optimize MLIR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    files: io::Files,
    #[command(flatten)]
    settings: Settings,
    /// Check the result against the input, and fail if it is wrong or a rule is
    #[arg(long)]
    validate: bool,
    /// Print the bytecode that the rules compile to, and read no input
    #[arg(long)]
    print_bytecode: bool,
    #[command(flatten)]
    inspect: inspect::Flags,
}

/// The flags that configure the optimizer.
#[derive(clap::Args)]
struct Settings {
    #[command(flatten)]
    rules: rules::Flags,
    /// Give OP the cost N
    #[arg(long, value_name = "OP=N", value_parser = op_cost)]
    cost: Vec<(String, u32)>,
    /// What to make least
    #[arg(long, value_enum, default_value = "latency")]
    cost_model: CostChoice,
    /// How hard to search
    #[arg(long, value_enum, default_value = "default")]
    effort: EffortChoice,
    /// Stop searching after S seconds, and keep the best so far
    #[arg(long, value_name = "S", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Inline no function
    #[arg(long)]
    no_inline: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum CostChoice {
    /// An estimate of the time that the code takes
    Latency,
    /// The number of ops
    Size,
}

#[derive(Clone, Copy, ValueEnum)]
enum EffortChoice {
    /// One sweep of the rules that only simplify
    Fast,
    /// Saturation, with each graph kept near the size of its input
    Default,
    /// Also explosive rules, exact extraction and a proved search beyond rules
    Max,
}

impl Args {
    pub fn run(self) -> ExitCode {
        match self.optimize() {
            Ok(false) => ExitCode::from(3),
            result => io::finish(result.map(drop)),
        }
    }

    /// Returns whether all was checked that had to be.
    fn optimize(&self) -> Result<bool, Error> {
        let started = Instant::now();
        if self.print_bytecode {
            let rules = self.settings.rules.rules(&mut self.settings.rules.dialects()?)?;
            return io::write(None, rules.disassembly().as_bytes()).map(|()| true);
        }
        let mut log = inspect::Log::new(&self.inspect);
        let (rules, mut document) = self.read()?;
        log.end_phase("read");
        let mut optimizer =
            crate::progress::on_terminal(log.configure(self.settings.optimizer(rules)));
        let (mut warned, mut is_checked) = (Vec::new(), true);
        for module in document.modules_mut() {
            if let Some(limit) = self.settings.time_limit {
                optimizer = optimizer.time_limit(limit.saturating_sub(started.elapsed()));
            }
            let input = self.validate.then(|| module.clone());
            let mut report = log.optimize(&optimizer, module)?;
            if let Some(input) = input {
                is_checked &= validate(&input, module, &mut report)?;
            }
            for warning in report.warnings {
                // The parts of a split file share the warnings about rules.
                let warning = warning.to_string();
                if !warned.contains(&warning) {
                    _ = writeln!(stderr(), "{warning}");
                    warned.push(warning);
                }
            }
        }
        log.end_phase("optimize");
        self.files.write(document)?;
        log.end_phase("write");
        log.finish().map(|()| is_checked)
    }

    fn read(&self) -> Result<(Rules, Document), Error> {
        let mut dialects = self.settings.rules.dialects()?;
        let rules = self.settings.rules.rules(&mut dialects)?;
        Ok((rules, self.files.read(dialects)?))
    }
}

impl Settings {
    fn optimizer(&self, rules: Rules) -> Optimizer {
        let effort = match self.effort {
            EffortChoice::Fast => Effort::Fast,
            EffortChoice::Default => Effort::Default,
            EffortChoice::Max => Effort::Max,
        };
        let optimizer = Optimizer::with_rules(rules).effort(effort).cost_model(self.costs());
        let optimizer =
            self.rules.limits().nodes.into_iter().fold(optimizer, Optimizer::node_limit);
        self.rules
            .limits()
            .iterations
            .into_iter()
            .fold(optimizer, Optimizer::iter_limit)
            .inline(!self.no_inline)
    }

    fn costs(&self) -> Box<dyn CostModel> {
        let model = match self.cost_model {
            CostChoice::Latency => Model::Latency,
            CostChoice::Size => Model::Size,
        };
        if self.cost.is_empty() {
            return model.boxed();
        }
        let mut costs = Overrides::new(model.boxed());
        self.cost.iter().for_each(|(op, cost)| costs.set(op, *cost));
        Box::new(costs)
    }
}

/// Fails if the output is wrong, or a rule has made two constants equal. Returns whether each
/// function was proved or tested.
fn validate(input: &Module, output: &Module, report: &mut Report) -> Result<bool, Error> {
    if report.regions.iter().any(|region| !region.graph.wrong_rules.is_empty()) {
        let error = Error::new("a rule is wrong");
        return Err(report.warnings.drain(..).fold(error, Error::with));
    }
    let (warnings, findings) = equiv::validate(input, output)?;
    report.warnings.extend(warnings);
    for finding in &findings {
        _ = writeln!(stderr(), "{}: {}", finding.function, finding.verdict);
    }
    Ok(findings.iter().all(|finding| !finding.verdict.is_unknown()))
}

fn op_cost(text: &str) -> Result<(String, u32), String> {
    let (op, cost) = text.rsplit_once('=').ok_or("expected OP=N, such as arith.muli=10")?;
    let cost = cost.parse().map_err(|_| format!("expected a whole number up to {}", u32::MAX))?;
    Ok((rules::op_name(op)?, cost))
}
