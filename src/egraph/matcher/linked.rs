//! Rules tied to one module's context, and what they have to report about that module.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ahash::AHashMap;

use super::Matcher;
use super::plain::PlainRules;
use crate::ir::{Context, Diagnostic, Error, OpName, Severity};
use crate::pdl::bytecode::{LiteralId, LiteralKind, Program};
use crate::pdl::{Rule, Rules};

/// What has gone wrong, by rule. It does not depend on the order in which graphs report.
#[derive(Default)]
struct Reports {
    backed_off: BTreeSet<u32>,
    /// The least of the reasons that each rule has given.
    ill_typed: BTreeMap<u32, String>,
}

/// Rules, ready for the graphs of one module on any number of threads.
pub struct Linked {
    rules: Rules,
    /// The interned name, attribute or type of each literal.
    handles: Vec<u32>,
    literals: AHashMap<(LiteralKind, u32), LiteralId>,
    /// The literal of each op name, by its handle.
    names: Vec<Option<LiteralId>>,
    /// Whether rules match ops of each name, by its handle.
    watched: Vec<bool>,
    pub(super) has_user_rules: bool,
    pub(super) plain: Option<PlainRules>,
    warnings: Vec<Diagnostic>,
    reports: Mutex<Reports>,
}

impl Linked {
    /// Interns what the rules name in `cx`. The built-in rules name nothing.
    ///
    /// # Errors
    /// If a rule asks for what the facts of its ops rule out, such as building one with effects.
    pub fn new(rules: &Rules, cx: &Context) -> Result<Arc<Self>, Error> {
        let warnings = rules.check(cx)?;
        let (mut handles, mut literals, mut names) = (Vec::new(), AHashMap::default(), Vec::new());
        for (id, (kind, text)) in (0..).zip(&rules.program().literals) {
            let handle = match kind {
                LiteralKind::OpName => cx.intern_name(text).0,
                LiteralKind::Attribute => cx.parse_attr(text)?.0,
                LiteralKind::Type => cx.parse_type(text)?.0,
                LiteralKind::AttributeName => 0,
            };
            handles.push(handle);
            if *kind == LiteralKind::OpName {
                names.resize(names.len().max(handle as usize + 1), None);
                names[handle as usize] = Some(id);
            } else {
                literals.insert((*kind, handle), id);
            }
        }
        let mut watched = vec![false; names.len()];
        for &name in &rules.program().watched_names {
            watched[handles[name as usize] as usize] = true;
        }
        Ok(Arc::new(Self {
            rules: rules.clone(),
            watched,
            plain: PlainRules::new(rules, cx, &handles),
            has_user_rules: rules.iter().any(|rule| !rule.built_in),
            handles,
            literals,
            names,
            warnings,
            reports: Mutex::default(),
        }))
    }

    /// The rules for one graph.
    pub fn rewriter(self: &Arc<Self>) -> Matcher {
        Matcher::new(self.clone())
    }

    /// The rules.
    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The rules that have made so many nodes in some graph that they had to wait.
    pub fn backed_off(&self) -> Vec<&Rule> {
        self.reports().backed_off.iter().map(|&number| &self.rules.all()[number as usize]).collect()
    }

    /// What looks wrong with the rules, from reading them and from their work so far.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.warnings.clone();
        for (&number, reason) in &self.reports().ill_typed {
            let rule = &self.rules.all()[number as usize];
            let message = format!(
                "rule `{}` was not applied where it would build ill-typed IR: {reason}",
                rule.name()
            );
            warnings.push(rule.diagnostic(Severity::Warning, &message));
        }
        warnings
    }

    #[inline]
    pub(super) fn program(&self) -> &Program {
        self.rules.program()
    }

    #[inline]
    pub(super) fn handle(&self, literal: LiteralId) -> u32 {
        self.handles[literal as usize]
    }

    /// The key by which a switch knows an interned attribute or type.
    #[inline]
    pub(super) fn key(&self, kind: LiteralKind, handle: u32) -> Option<i64> {
        self.literals.get(&(kind, handle)).map(|&literal| literal.into())
    }

    /// The key by which a switch knows an op name.
    #[inline]
    pub(super) fn name_key(&self, name: OpName) -> Option<i64> {
        self.names.get(name.0 as usize)?.map(i64::from)
    }

    /// Whether a rule may match an op of this name.
    pub(super) fn watches(&self, name: OpName) -> bool {
        self.program().matches_any_op || self.watched.get(name.0 as usize) == Some(&true)
    }

    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_backed_off(&self, rule: u32) {
        self.reports().backed_off.insert(rule);
    }

    pub(super) fn note_ill_typed(&self, rule: u32, reason: String) {
        let mut reports = self.reports();
        if reports.ill_typed.get(&rule).is_none_or(|known| reason < *known) {
            reports.ill_typed.insert(rule, reason);
        }
    }
}
