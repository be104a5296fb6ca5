//! The flags that name rules and the facts of their ops, and say how far the rules may go.

use std::path::PathBuf;

use satura::{Dialects, Error, Limits, Rules};

use crate::io;

#[derive(clap::Args)]
#[group(id = "rule_flags")]
pub struct Flags {
    /// Also use the rules in FILE, in PDLL or PDL
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Look in DIR for the files that rules include
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Use no built-in rule, and fold no constant
    #[arg(long)]
    no_default_rules: bool,
    /// Use the op facts in FILE, which `satura dialect` makes
    #[arg(long, value_name = "FILE")]
    dialect: Vec<PathBuf>,
    /// Take OP to have no effects and to be defined on all operands
    #[arg(long, value_name = "OP", value_parser = op_name)]
    pure: Vec<String>,
    /// Let rules grow each e-graph to at most N nodes [default: by effort and size]
    #[arg(long, value_name = "N")]
    node_limit: Option<usize>,
    /// Let rules run for at most N iterations on each e-graph [default: by effort]
    #[arg(long, value_name = "N")]
    iter_limit: Option<usize>,
}

impl Flags {
    pub fn dialects(&self) -> Result<Dialects, Error> {
        let mut dialects = Dialects::default();
        self.dialect.iter().try_for_each(|path| dialects.add(&io::read_source(path)?))?;
        self.pure.iter().for_each(|op| dialects.add_pure(op));
        Ok(dialects)
    }

    pub fn rules(&self, dialects: &mut Dialects) -> Result<Rules, Error> {
        if self.rules.is_empty() && !self.no_default_rules {
            return Ok(Rules::builtin());
        }
        let mut builder = Rules::builder().include_dirs(&self.include_dirs);
        if !self.no_default_rules {
            builder = builder.builtin();
        }
        Ok(self
            .rules
            .iter()
            .try_fold(builder, |builder, path| builder.file(path, dialects))?
            .build())
    }

    /// Whether any file of rules is named.
    pub fn has_files(&self) -> bool {
        !self.rules.is_empty()
    }

    pub fn limits(&self) -> Limits {
        Limits { nodes: self.node_limit, iterations: self.iter_limit }
    }
}

pub fn op_name(text: &str) -> Result<String, String> {
    match text.split_once('.') {
        Some((dialect, op)) if !dialect.is_empty() && !op.is_empty() => Ok(text.into()),
        _ => Err("expected the name of an op with its dialect, such as arith.muli".into()),
    }
}
