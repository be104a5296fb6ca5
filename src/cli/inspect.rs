//! The flags of `satura opt` that show what it did, and the files that they write.

use std::collections::HashSet;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::time::Instant;

use satura::pipeline::superopt::Size;
use satura::pipeline::{Inspection, Stats};
use satura::{Error, Module, Optimizer, Report};

use crate::io;

/// File names stay well below what file systems allow.
const MAX_STEM: usize = 100;

#[derive(clap::Args)]
#[command(next_help_heading = "Seeing inside", group(clap::ArgGroup::new("dumps").multiple(true)))]
pub struct Flags {
    /// List each change with its place in the source and the rules that led to it
    #[arg(long)]
    explain: bool,
    /// Say how far the best match of RULE got, or why its result was passed over
    #[arg(long, value_name = "RULE")]
    why_not: Option<String>,
    /// Show sizes, times and how often each rule fired
    #[arg(long, value_enum, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    stats: Option<Format>,
    /// Write the explanations and statistics to FILE instead of standard error
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Draw each function's e-graph before and after saturation, as Graphviz files in DIR
    #[arg(long, value_name = "DIR", group = "dumps")]
    dot: Option<PathBuf>,
    /// Write each function's saturated e-graph as egraph-serialize JSON in DIR
    #[arg(long, value_name = "DIR", group = "dumps")]
    json: Option<PathBuf>,
    /// Also draw each round
    #[arg(long, requires = "dot")]
    dot_rounds: bool,
    /// Draw only what is near the value NAME, such as %sum
    #[arg(long, value_name = "NAME", requires = "dot")]
    dot_around: Option<String>,
    /// Draw or export only the function NAME
    #[arg(long, value_name = "NAME", requires = "dumps")]
    dot_function: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What has been gathered for the flags so far.
pub struct Log<'a> {
    flags: &'a Flags,
    explanations: String,
    stats: Stats,
    phase_started: Instant,
    /// The files written, in lower case, since some file systems ignore it.
    files: HashSet<String>,
}

impl<'a> Log<'a> {
    pub fn new(flags: &'a Flags) -> Self {
        Self {
            flags,
            explanations: String::new(),
            stats: Stats::default(),
            phase_started: Instant::now(),
            files: HashSet::new(),
        }
    }

    pub fn configure(&self, optimizer: Optimizer) -> Optimizer {
        let flags = self.flags;
        optimizer.trace(flags.stats.is_some()).inspect(Inspection {
            explain: flags.explain,
            dot: flags.dot.is_some(),
            json: flags.json.is_some(),
            each_round: flags.dot_rounds,
            function: flags.dot_function.clone(),
            around: flags.dot_around.clone(),
            why_not: flags.why_not.clone(),
        })
    }

    pub fn end_phase(&mut self, name: &'static str) {
        let started = std::mem::replace(&mut self.phase_started, Instant::now());
        self.stats.seconds.insert(name, started.elapsed().as_secs_f64());
    }

    /// Optimizes a module, and records what the flags ask for.
    pub fn optimize(
        &mut self,
        optimizer: &Optimizer,
        module: &mut Module,
    ) -> Result<Report, Error> {
        let before = self.flags.stats.map(|_| optimizer.size(module));
        let report = optimizer.optimize_verified(module)?;
        if let Some(before) = before {
            let after: Size = optimizer.size(module);
            self.stats.add(optimizer, &report, before, after);
        }
        if self.flags.explain {
            self.explanations += &optimizer.explain(module, &report);
        }
        self.explanations += &optimizer.why_not(module, &report);
        for region in &report.regions {
            for dump in &region.graph.dumps {
                let folder = if dump.format == "dot" { &self.flags.dot } else { &self.flags.json };
                let name = self.file_name(
                    region.symbol.as_deref().unwrap_or("module"),
                    &dump.stage,
                    dump.format,
                );
                folder.iter().try_for_each(|folder| write_in(folder, &name, &dump.text))?;
            }
        }
        Ok(report)
    }

    /// A new name, of characters that mean nothing to a file system or a shell.
    fn file_name(&mut self, symbol: &str, stage: &str, extension: &str) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let stem: String = symbol.chars().map(plain).take(MAX_STEM).collect();
        let name = |number| match number {
            1 => format!("{stem}.{stage}.{extension}"),
            _ => format!("{stem}.{number}.{stage}.{extension}"),
        };
        (1..).map(name).find(|name| self.files.insert(name.to_lowercase())).unwrap_or_default()
    }

    pub fn finish(mut self) -> Result<(), Error> {
        let flags = self.flags;
        if self.files.is_empty() && (flags.dot.is_some() || flags.json.is_some()) {
            _ = writeln!(
                stderr(),
                "warning: nothing was drawn or exported: no live function, or none with that name or value"
            );
        }
        match flags.stats {
            Some(Format::Text) => self.explanations += &self.stats.to_string(),
            Some(Format::Json) => {
                self.explanations +=
                    &(serde_json::to_string_pretty(&self.stats).map_err(Error::new)? + "\n")
            }
            None => {}
        }
        match &flags.report {
            Some(path) => io::write(Some(path), self.explanations.as_bytes()),
            None => Ok(_ = stderr().write_all(self.explanations.as_bytes())),
        }
    }
}

fn write_in(folder: &Path, name: &str, text: &str) -> Result<(), Error> {
    std::fs::create_dir_all(folder)
        .map_err(|cause| Error::new(format_args!("cannot create {}: {cause}", folder.display())))?;
    io::write(Some(&folder.join(name)), text.as_bytes())
}
