//! Makes a failing program smaller: first its plan, and then its text, line by line.

use proptest::strategy::ValueTree;
use satura::Module;
use satura::ir::verify::verify;

use super::Case;
use super::module::write;
use super::plan::{Kind, Plan, Step};

/// Tries one small edit after another, and keeps those after which the property still fails.
pub struct Shrinker {
    /// The smallest program that is known to fail. It has no plan once its text has been edited.
    best: (Option<Plan>, String),
    trial: Option<(Option<Plan>, String)>,
    case: Case,
    /// The number of the edit to try next.
    edit: usize,
    /// An edit has been kept in this pass over them, so another pass may keep more.
    has_shrunk: bool,
}

impl Shrinker {
    pub(super) fn new(plan: Plan) -> Self {
        let case = Case { text: write(&plan), seed: plan.seed };
        let best = (Some(plan), case.text.clone());
        Self { best, trial: None, case, edit: 0, has_shrunk: false }
    }

    fn try_next(&mut self) -> bool {
        self.trial = loop {
            let edited = match &self.best {
                (Some(plan), _) => edit_plan(plan, self.edit).map(|plan| {
                    let text = write(&plan);
                    Some((Some(plan), text))
                }),
                (None, text) => edit_text(text, self.edit).map(|text| Some((None, text?))),
            };
            match edited {
                Some(Some(trial)) => break Some(trial),
                Some(None) => self.edit += 1,
                None if std::mem::take(&mut self.has_shrunk) || self.best.0.take().is_some() => {
                    self.edit = 0;
                }
                None => break None,
            }
        };
        self.case.text.clone_from(&self.trial.as_ref().unwrap_or(&self.best).1);
        self.trial.is_some()
    }
}

impl ValueTree for Shrinker {
    type Value = Case;

    fn current(&self) -> Case {
        self.case.clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(trial) = self.trial.take() {
            (self.best, self.has_shrunk) = (trial, true);
        }
        self.try_next()
    }

    fn complicate(&mut self) -> bool {
        self.edit += 1;
        self.trial.is_some() && self.try_next()
    }
}

fn edit_plan(plan: &Plan, mut edit: usize) -> Option<Plan> {
    let mut plan = plan.clone();
    edit_steps(&mut plan.functions, &mut edit).then_some(plan)
}

/// Deletes a step, or puts one of its parts in its place. `edit` counts down to the one to make.
fn edit_steps(steps: &mut Vec<Step>, edit: &mut usize) -> bool {
    for at in (0..steps.len()).rev() {
        let parts = if steps[at].kind == Kind::Function { 0 } else { steps[at].parts.len() };
        if *edit <= parts {
            let part = edit.checked_sub(1).map(|part| steps[at].parts.swap_remove(part));
            steps.splice(at..=at, part.unwrap_or_default());
            return true;
        }
        *edit -= parts + 1;
        if steps[at].parts.iter_mut().any(|part| edit_steps(part, edit)) {
            return true;
        }
    }
    false
}

/// How many ways there are to edit one line.
const LINE_EDITS: usize = 5;

/// Deletes a line, and puts one of its operands or an argument in the place of its result. The inner
/// `None` is an edit that leaves no valid program.
fn edit_text(text: &str, edit: usize) -> Option<Option<String>> {
    let mut lines: Vec<&str> = text.lines().collect();
    let at = lines.len().checked_sub(edit / LINE_EDITS + 1)?;
    let line = lines.remove(at);
    // The verifier would take an unknown op before it for the terminator.
    if line.contains(".return") {
        return Some(None);
    }
    let named: Vec<&str> = values(line).collect();
    let (result, operands) = match named.split_first() {
        Some((result, operands)) if line.starts_with('%') => (Some(*result), operands),
        _ => (None, &named[..]),
    };
    let rest = lines.join("\n");
    let edited =
        match (edit % LINE_EDITS, result.filter(|&it| values(&rest).any(|used| used == it))) {
            (0, None) => Some(rest),
            (_, None) => None,
            (choice @ 0..3, Some(result)) => {
                operands.get(choice).map(|by| rename(&rest, result, by))
            }
            (choice, Some(result)) => {
                let entry = lines[..at].iter().rfind(|line| line.starts_with("^entry"));
                let ty = format!(": {}", line.rsplit("-> ").next()?.trim_matches(['(', ')']));
                let arguments =
                    entry.into_iter().flat_map(|line| line.trim_end_matches("):").split(','));
                let mut arguments = arguments.filter(|argument| argument.ends_with(&ty));
                arguments
                    .nth(choice - 3)
                    .and_then(|it| Some(rename(&rest, result, values(it).next()?)))
            }
        };
    Some(edited.filter(|text| Module::parse(text).is_ok_and(|module| verify(&module).is_ok())))
}

fn ends_name(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '%'
}

fn values(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_name).filter(|word| word.starts_with('%'))
}

fn rename(text: &str, old: &str, new: &str) -> String {
    let piece = |piece: &str| match piece.strip_prefix(old) {
        Some(rest) if rest.chars().all(ends_name) => format!("{new}{rest}"),
        _ => piece.to_owned(),
    };
    text.split_inclusive(ends_name).map(piece).collect()
}
