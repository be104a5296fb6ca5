//! The clauses of the contract, as checks on one program.

use std::cell::Cell;
use std::sync::OnceLock;

use satura::cost::{CostModel, Model, OpView};
use satura::dialect::Target;
use satura::egraph::matcher::Linked;
use satura::egraph::terms::Rewriter;
use satura::egraph::{Limits, NoSymbols, RegionGraph};
use satura::ir::{Body, Form, Regions, Source, Traits};
use satura::ir_bridge::{self, Job, Observer, Stage};
use satura::verify::equiv::{Checker, Verdict};
use satura::verify::run::Seed;
use satura::{Dialects, Effort, Module, Optimizer, Report, Rules};

use crate::generate::Case;

pub type Checked<T = ()> = Result<T, String>;

/// How many times each function is run.
const RUNS: usize = 24;

/// The module that `optimizer` makes of `input`, as a user would read it back.
pub fn optimize(optimizer: &Optimizer, input: &Module) -> Checked<(Module, Report)> {
    let mut module = input.clone();
    let report = optimizer.optimize(&mut module).map_err(|error| format!("refused: {error}"))?;
    // A warning with no place only says that a limit was reached.
    if let Some(warning) = report.warnings.iter().find(|warning| warning.position.is_some()) {
        return Err(format!("warned: {warning}"));
    }
    Ok((reread(&module)?, report))
}

fn reread(module: &Module) -> Checked<Module> {
    let text = module.to_text(Form::Custom);
    Module::parse(&text).map_err(|error| format!("unreadable: {error}\n{text}"))
}

/// Checks that `output` is valid and refines `input`. Returns how many runs showed that.
pub fn refines(input: &Module, output: &Module, seed: Seed) -> Checked<usize> {
    let checker = Checker::new().solver(None).runs(RUNS).fuel(4000).seed(seed);
    let findings =
        checker.check(input, output).map_err(|error| format!("invalid: {error}\n{output}"))?;
    findings.into_iter().try_fold(0, |sum, finding| match finding.verdict {
        Verdict::Tested { runs } => Ok(sum + runs),
        Verdict::Unknown(reason) if !reason.contains("cannot be run") => Ok(sum),
        verdict if verdict.rests_on_rounding() => Ok(sum),
        verdict => Err(format!("{}: {verdict}\n{output}", finding.function)),
    })
}

/// Checks that each unknown op still has its location. Its other parts show in the runs.
pub fn loses_nothing(output: &Module) -> Checked {
    let cx = &output.context;
    let ops =
        output.bodies.rows().iter().flat_map(|body| body.walk(&body.roots).map(|op| &body[op]));
    let mut unknown = ops.filter(|op| cx.name(op.name).starts_with("toy."));
    match unknown.all(|op| op.location.written.is_some_and(|it| cx.show_attr(it).contains("kept")))
    {
        true => Ok(()),
        false => Err(format!("a location is lost:\n{output}")),
    }
}

/// The clauses about one run of `optimizer`.
pub fn keeps_contract(optimizer: &Optimizer, case: &Case) -> Checked<Report> {
    let input = case.module();
    let (output, report) = optimize(optimizer, &input)?;
    refines(&input, &output, case.seed)?;
    loses_nothing(&output)?;
    Ok(report)
}

/// The sum of the costs of a module's ops, and then the count of ops, blocks and arguments.
pub fn measure(module: &Module, model: &dyn CostModel) -> (u64, usize) {
    let (mut cost, mut size) = (0, 0);
    for body in module.bodies.rows() {
        let mut regions = body.roots.to_vec();
        for op in body.walk(&body.roots).map(|op| &body[op]) {
            let operands: Vec<_> = op.operands.iter().map(|&value| body.type_of(value)).collect();
            let results: Vec<_> = op.results().map(|value| body.type_of(value)).collect();
            let mut view = OpView::new(&module.context, op.name, &operands, &results);
            view.operator =
                satura::dialect::scalar::decode(&module.context, body, op).map(|it| it.operator);
            cost += u64::from(model.cost(&view));
            size += 1;
            regions.extend(op.inline_regions());
        }
        let blocks = regions.iter().flat_map(|&region| &body[region].blocks);
        size += blocks.map(|&block| 1 + body[block].arguments.len()).sum::<usize>();
    }
    (cost, size)
}

/// Checks that neither a first run nor a second makes a program worse, and that both refine it.
pub fn never_worse(case: &Case) -> Checked {
    let model = [Model::Latency, Model::Size][case.seed.with(1).below(2)];
    let optimizer = Optimizer::new().cost_model(model.boxed()).inline(false);
    let mut module = case.module();
    for run in ["first", "second"] {
        let (output, _) = optimize(&optimizer, &module)?;
        let [before, after] = [&module, &output].map(|it| measure(it, &*model.boxed()));
        if after > before {
            return Err(format!(
                "worse: the {run} run under {model:?} goes from {before:?} to {after:?}\n{output}"
            ));
        }
        module = output;
    }
    refines(&case.module(), &module, case.seed).map(drop)
}

/// One of a few subsets of the built-in rules, among which are none and all.
fn some_rules(seed: Seed) -> Rules {
    static SUBSETS: [OnceLock<Rules>; 4] = [const { OnceLock::new() }; 4];
    let at = seed.below(SUBSETS.len());
    let subset = || match at {
        0 => Rules::default(),
        1 => Rules::builtin(),
        _ => {
            let keeps = move |name: &str| Seed(at as u64).with_text(name).below(at) == 0;
            Rules::builder().only(keeps).builtin().build()
        }
    };
    SUBSETS[at].get_or_init(subset).clone()
}

/// An optimizer with any rules and costs, and an effort that needs no solver.
pub fn any_optimizer(seed: Seed) -> Optimizer {
    let effort = [Effort::Fast, Effort::Default, Effort::Default][seed.with(2).below(3)];
    let cost = match seed.with(3).below(3) {
        0 => Model::Latency.boxed(),
        1 => Model::Size.boxed(),
        _ => Box::new(AnyCosts(seed)),
    };
    Optimizer::with_rules(some_rules(seed.with(1))).effort(effort).cost_model(cost)
}

/// An optimizer with some of a user's rules, with or without the built-in ones, and with any costs.
pub fn with_user_rules(seed: Seed) -> Optimizer {
    static RULES: [OnceLock<Rules>; 6] = [const { OnceLock::new() }; 6];
    let at = seed.with(1).below(RULES.len());
    let rules = RULES[at].get_or_init(|| {
        let builder =
            if at.is_multiple_of(3) { Rules::builder() } else { Rules::builder().builtin() };
        let keeps = move |name: &str| at < 2 || Seed(at as u64).with_text(name).below(2) == 0;
        let source = Source::new("user.pdll", include_str!("user.pdll"));
        builder.only(keeps).source(source, &mut Dialects::default()).unwrap().build()
    });
    let cost: Box<dyn CostModel> =
        if seed.with(2).below(2) == 0 { Model::Latency.boxed() } else { Box::new(AnyCosts(seed)) };
    let optimizer = Optimizer::with_rules(rules.clone()).cost_model(cost);
    optimizer.node_limit(300 << seed.with(3).below(3)).iter_limit(1 + seed.with(4).below(8))
}

/// Costs without sense, under which forms are chosen that otherwise never are.
struct AnyCosts(Seed);

impl CostModel for AnyCosts {
    fn cost(&self, op: &OpView) -> u32 {
        [0, 1, 1, 2, 5, 40][self.0.with_text(op.cx.name(op.name)).below(6)]
    }
}

/// Counts the graphs that were begun, and those that came as far as a plan and were to be kept.
#[derive(Default)]
struct Progress([Cell<usize>; 3]);

impl Observer for Progress {
    fn observe(&self, stage: Stage, _: &RegionGraph, _: &Body) {
        let reached = match stage {
            Stage::Round(1) => 0..1,
            Stage::Placed { is_kept, .. } => 1..2 + usize::from(is_kept),
            _ => 0..0,
        };
        self.0[reached].iter().for_each(|count| count.set(count.get() + 1));
    }
}

/// [`right_on_budget`] for a small budget.
pub fn right_on_any_budget(case: &Case) -> Checked {
    let (nodes, rounds) = (1 << case.seed.with(1).below(12), 1 + case.seed.with(2).below(6));
    right_on_budget(case, nodes, rounds)
}

/// Checks that the engine is right, and can emit its result, wherever a budget stops it.
pub fn right_on_budget(case: &Case, nodes: usize, rounds: usize) -> Checked {
    let (input, seed) = (case.module(), case.seed);
    let (cx, rules) = (&*input.context, Rules::builtin());
    let linked = Linked::new(&rules, cx).map_err(|error| error.to_string())?;
    let progress = Progress::default();
    let job = Job {
        cx,
        rewriter: &|| Box::new(linked.rewriter()) as Box<dyn Rewriter>,
        cost: &*Model::Latency.boxed(),
        symbols: &NoSymbols,
        target: &Target::default(),
        effort: Effort::Default,
        limits: Limits { nodes: Some(nodes), iterations: Some(rounds) },
        built_in: true,
        trace: false,
        stop: &|| false,
        observer: Some(&progress),
    };
    let mut output = input.clone();
    for op in input.bodies.rows().iter().flat_map(|body| body.walk(&body.roots).map(|op| &body[op]))
    {
        if let (Regions::Isolated(id), true) =
            (&op.regions, cx.facts(op.name).traits.contains(Traits::FUNCTION))
        {
            let better = ir_bridge::optimize_body(&job, &input.bodies[*id]).body;
            let [begun, placed, kept] = [0, 1, 2].map(|at| progress.0[at].take());
            if begun != placed || kept > 0 && better.is_none() {
                return Err(format!(
                    "gave up: of {begun} graphs, {placed} were placed and {kept} were better"
                ));
            }
            better.into_iter().for_each(|body| output.bodies[*id] = body);
        }
    }
    refines(&input, &reread(&output)?, seed).map(drop)
}
