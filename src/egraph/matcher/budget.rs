//! Keeps one rule from using up a graph's nodes: fuel for the explosive, back-off for users'.
//!
//! Everything is counted in nodes, so the outcome is the same on every machine.

use std::cell::{Cell, RefCell};

use crate::egraph::Effort;
use crate::egraph::terms::{Id, Terms};
use crate::pdl::Rule;

/// At default effort, explosive rules may add this many nodes, and one for every so many others.
const FIRST_FUEL: usize = 64;
const NODES_PER_FUEL: usize = 8;

/// A rule may add this many nodes, and two for each that no such rule added, before it waits for the next round.
const FIRST_ALLOWANCE: usize = 1000;

#[derive(Clone, Copy, Default)]
struct Account {
    /// The nodes that the rule has added itself.
    added: usize,
    times_backed_off: u32,
    is_waiting: bool,
}

#[derive(Default)]
pub(super) struct Budget {
    fuel_used: Cell<usize>,
    /// The nodes that all accounts have added.
    accounted: Cell<usize>,
    /// By rule, as far as any has fired.
    accounts: RefCell<Vec<Account>>,
    /// The nodes at which a waiting rule has matched.
    put_off: RefCell<Vec<Id>>,
}

impl Budget {
    /// Whether explosive rules may run on the node that is being rewritten. At default effort,
    /// the normal forms do the work of the built-in ones, so there is fuel only if it is `wanted`.
    #[inline]
    pub fn has_fuel(&self, terms: &Terms, wanted: bool) -> bool {
        match terms.setting.effort {
            Effort::Fast => false,
            Effort::Default => {
                wanted
                    && terms.depth() <= 1
                    && self.fuel_used.get() < FIRST_FUEL + terms.node_count() / NODES_PER_FUEL
            }
            Effort::Max => true,
        }
    }

    /// Runs `apply` for a match of a rule at `root`, unless the rule is backed off.
    #[inline]
    pub fn spend(
        &self,
        terms: &mut Terms,
        rule: &Rule,
        number: u32,
        root: Id,
        apply: impl FnOnce(&mut Terms) -> bool,
    ) -> bool {
        if rule.built_in && !rule.explosive {
            return apply(terms);
        }
        if !self.admit(terms, number as usize, root) {
            return false;
        }
        let (nodes, accounted) = (terms.node_count(), self.accounted.get());
        let changed = apply(terms);
        // What rules nested in this one have added is on their own accounts.
        let added = terms.node_count() - nodes - (self.accounted.get() - accounted);
        self.accounted.set(self.accounted.get() + added);
        self.accounts.borrow_mut()[number as usize].added += added;
        if rule.explosive {
            self.fuel_used.set(self.fuel_used.get() + added);
        }
        changed
    }

    fn admit(&self, terms: &Terms, number: usize, root: Id) -> bool {
        let mut accounts = self.accounts.borrow_mut();
        if accounts.len() <= number {
            accounts.resize(number + 1, Account::default());
        }
        let account = &mut accounts[number];
        let others = terms.node_count() - self.accounted.get();
        let allowance =
            (FIRST_ALLOWANCE + 2 * others).saturating_mul(1 << account.times_backed_off.min(20));
        if account.added <= allowance {
            return true;
        }
        account.is_waiting = true;
        self.put_off.borrow_mut().push(root);
        false
    }

    /// Doubles the allowance of the rules that wait, and gives the nodes to match again.
    pub fn resume(&self, terms: &Terms) -> Vec<Id> {
        if self.put_off.borrow().is_empty() || !terms.has_room() {
            return Vec::new();
        }
        for account in self.accounts.borrow_mut().iter_mut() {
            account.times_backed_off += u32::from(std::mem::take(&mut account.is_waiting));
        }
        let mut roots = self.put_off.take();
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// The rules that ever had to wait.
    pub fn backed_off(&mut self) -> impl Iterator<Item = u32> {
        let accounts = (0..).zip(self.accounts.get_mut().iter());
        accounts
            .filter(|(_, account)| account.is_waiting || account.times_backed_off > 0)
            .map(|entry| entry.0)
    }
}
