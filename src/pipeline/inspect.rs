//! Collects pictures and explanations of the graphs of one body while it is optimized.

use std::cell::{OnceCell, RefCell};

use crate::dialect::llvm::pointees::FunctionPointees;
use crate::egraph::dump::{Legend, View};
use crate::egraph::matcher::Probe;
use crate::egraph::skeleton::{Source, Val};
use crate::egraph::terms::Id;
use crate::egraph::{Change, Choice, Finding, RegionGraph, why_not};
use crate::ir::{Body, Module, Value};
use crate::ir_bridge::{Dump, Observer, Report, Stage};
use crate::pdl::Rules;

/// What to record of a run besides its result. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// The rules behind each change.
    pub explain: bool,
    /// Graphviz pictures of each graph, before and after saturation.
    pub dot: bool,
    /// Each saturated graph as egraph-serialize JSON.
    pub json: bool,
    /// A picture after each round too.
    pub each_round: bool,
    /// Dump only the function of this name.
    pub function: Option<String>,
    /// Draw only what is near the value of this name.
    pub around: Option<String>,
    /// What became of the rule of this name, for [`Optimizer::why_not`](super::Optimizer::why_not).
    pub why_not: Option<String>,
}

impl Inspection {
    pub(super) fn is_on(&self) -> bool {
        self.explain || self.dot || self.json || self.why_not.is_some()
    }
}

pub(super) struct Inspector<'a> {
    pub wanted: &'a Inspection,
    pub rules: &'a Rules,
    /// For its source; it has no bodies.
    pub module: &'a Module,
    pub symbol: Option<&'a str>,
    pub pointees: OnceCell<FunctionPointees>,
    pub probe: Option<&'a Probe>,
    pub found: RefCell<(Vec<Dump>, Vec<Change>, Vec<Finding>)>,
}

/// The value of the input that a value of the graph was made for.
fn input_value(graph: &RegionGraph, body: &Body, val: Val) -> Option<Value> {
    let skeleton = &graph.skeleton;
    if let Ok(at) = skeleton.input_values.binary_search_by_key(&val, |entry| entry.0) {
        return Some(skeleton.input_values[at].1);
    }
    let Source::Result(instr) = skeleton.vals[val].source else { return None };
    let (instr, op) = (&skeleton.instrs[instr], &body[skeleton.instrs[instr].origin]);
    let at = instr.results().position(|own| own == val)?;
    op.results().nth(at).filter(|_| graph.terms.op(instr.op).name == op.name)
}

impl Inspector<'_> {
    fn is_dumped(&self) -> bool {
        let wanted = self.wanted.function.as_deref().map(|name| name.trim_start_matches('@'));
        wanted.is_none() || wanted == self.symbol
    }

    fn dump(&self, stage: &str, graph: &RegionGraph, body: &Body, choice: Option<&Choice>) {
        let pointees = graph
            .target
            .is_spirv
            .then(|| self.pointees.get_or_init(|| FunctionPointees::of_body(graph.cx(), body)));
        let legend = Legend {
            title: &format!("@{}: {stage}", self.symbol.unwrap_or("module")),
            value_name: &|val| self.module.value_name(body, input_value(graph, body, val)?),
            pointee: &|val| pointees?.of(input_value(graph, body, val)?).map(str::to_owned),
            rule_name: &|cause| cause.name(self.rules).to_owned(),
            chosen: &|class: Id| choice?.node_id(class),
            around: self.wanted.around.as_deref(),
        };
        let view = View::new(graph, legend);
        let dot = self.wanted.dot.then(|| view.dot()).flatten().map(|text| ("dot", text));
        let json = (self.wanted.json && choice.is_some()).then(|| ("json", view.json()));
        let dumps = dot.into_iter().chain(json).map(|(format, text)| Dump {
            stage: stage.to_owned(),
            format,
            text,
        });
        self.found.borrow_mut().0.extend(dumps);
    }

    /// Hands what was found to the report of the body's first graph.
    pub fn finish(self, report: Option<&mut Report>) {
        if let Some(report) = report {
            (report.dumps, report.changes, report.findings) = self.found.into_inner();
        }
    }
}

impl Observer for Inspector<'_> {
    fn wants_built(&self) -> bool {
        self.wanted.dot && self.is_dumped()
    }

    fn wants_proofs(&self) -> bool {
        self.probe.is_some()
    }

    fn observe(&self, stage: Stage, graph: &RegionGraph, body: &Body) {
        if let (Some(probe), Stage::Extracted(choice)) = (self.probe, stage) {
            self.found.borrow_mut().2.extend(why_not(graph, choice, probe));
        }
        let is_dumped = (self.wanted.dot || self.wanted.json) && self.is_dumped();
        match stage {
            Stage::Built => self.dump("before", graph, body, None),
            Stage::Round(round) if is_dumped && self.wanted.each_round => {
                self.dump(&format!("round-{round}"), graph, body, None)
            }
            Stage::Extracted(choice) if is_dumped => self.dump("after", graph, body, Some(choice)),
            Stage::Placed { choice, is_kept: true } if self.wanted.explain => {
                self.found.borrow_mut().1.extend(graph.changes(&|class| choice.node_id(class)));
            }
            _ => {}
        }
    }
}
