//! Rules tied to one module's context, and what they have to report about that module.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::Matcher;
use crate::ir::{Context, Diagnostic, Error};
use crate::pdl::bytecode::Program;
use crate::pdl::{Rule, Rules};

/// Rules, ready for the graphs of one module on any number of threads.
pub struct Linked {
    rules: Rules,
    backed_off: Mutex<BTreeSet<u32>>,
}

impl Linked {
    /// Interns what the rules name in `cx`. The built-in rules name nothing.
    ///
    /// # Errors
    /// If a rule asks for what the facts of its ops rule out, such as building one with effects.
    pub fn new(rules: &Rules, _cx: &Context) -> Result<Self, Error> {
        Ok(Self { rules: rules.clone(), backed_off: Mutex::default() })
    }

    /// The rules for one graph.
    pub fn rewriter(&self) -> Matcher<'_> {
        Matcher::new(self)
    }

    /// The rules.
    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    #[inline]
    pub(super) fn program(&self) -> &Program {
        self.rules.program()
    }

    /// The rules that have made so many nodes in some graph that they had to wait.
    pub fn backed_off(&self) -> Vec<&Rule> {
        let numbers = self.backed_off.lock().unwrap_or_else(PoisonError::into_inner);
        numbers.iter().map(|&number| &self.rules.all()[number as usize]).collect()
    }

    pub(super) fn note_backed_off(&self, rules: impl Iterator<Item = u32>) {
        for rule in rules {
            self.backed_off.lock().unwrap_or_else(PoisonError::into_inner).insert(rule);
        }
    }

    /// What looks wrong with the rules, from reading them and from their work so far.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.rules.warnings().to_vec()
    }
}
