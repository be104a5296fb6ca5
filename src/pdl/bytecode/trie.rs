//! Merges the paths of all rules into one trie, and lays it out with siblings side by side.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Block, Case, Entry, Guard, Instr, Outline, Program, Reg, Step, filter};

/// A test, and the key of the case that the path takes; 0 if it is no switch.
pub(crate) type Edge = (Instr, i64);

/// For some registers, the bits of which every path from a fork needs one there.
type Needs = SmallVec<[(Reg, Outline); 2]>;

struct Test {
    instr: Instr,
    /// Keys and the forks that they lead to.
    cases: SmallVec<[(i64, u32); 1]>,
}

pub(super) struct Trie {
    /// The tests that are tried at each point. The entries come first, and parents before children.
    forks: Vec<SmallVec<[u32; 4]>>,
    tests: Vec<Test>,
    /// These two leave out each first test and first case, which are most of them.
    later_tests: AHashMap<(u32, Instr), u32>,
    later_cases: AHashMap<(u32, i64), u32>,
}

impl Default for Trie {
    fn default() -> Self {
        Self {
            forks: vec![SmallVec::new(); Entry::ALL.len()],
            tests: Vec::new(),
            later_tests: AHashMap::default(),
            later_cases: AHashMap::default(),
        }
    }
}

impl Trie {
    pub fn insert(&mut self, entry: Entry, path: &[Edge]) {
        let mut fork = entry as u32;
        for &(instr, key) in path {
            let (new_test, new_fork) = (self.tests.len() as u32, self.forks.len() as u32);
            let test = match self.forks[fork as usize].first() {
                None => new_test,
                Some(&first) if self.tests[first as usize].instr == instr => first,
                Some(_) => *self.later_tests.entry((fork, instr)).or_insert(new_test),
            };
            if test == new_test {
                self.forks[fork as usize].push(test);
                self.tests.push(Test { instr, cases: SmallVec::new() });
            }
            let cases = &mut self.tests[test as usize].cases;
            fork = match cases.first() {
                None => new_fork,
                Some(&(first, fork)) if first == key => fork,
                Some(_) => *self.later_cases.entry((test, key)).or_insert(new_fork),
            };
            if fork == new_fork {
                cases.push((key, fork));
                self.forks.push(SmallVec::new());
            }
        }
    }

    fn needs(&self) -> Vec<Needs> {
        let mut all = vec![Needs::new(); self.forks.len()];
        for (at, fork) in self.forks.iter().enumerate().rev() {
            let paths = fork.iter().map(|&test| &self.tests[test as usize]).flat_map(|test| {
                test.cases.iter().map(|&(key, next)| {
                    let mut needs = all[next as usize].clone();
                    needs.extend(filter::need((test.instr, key)));
                    needs
                })
            });
            let shared = paths.reduce(|mut needs, other| {
                needs.retain(|need| {
                    other
                        .iter()
                        .find(|same| same.0 == need.0)
                        .map(|same| need.1 |= same.1)
                        .is_some()
                });
                needs
            });
            all[at] = shared.unwrap_or_default();
        }
        all
    }

    /// For each fork, whether some path from it binds an op.
    fn descents(&self) -> Vec<bool> {
        let mut all = vec![false; self.forks.len()];
        for (at, fork) in self.forks.iter().enumerate().rev() {
            all[at] = fork.iter().map(|&test| &self.tests[test as usize]).any(|test| {
                matches!(
                    test.instr,
                    Instr::EachNode { .. } | Instr::EachOp { .. } | Instr::EachUser { .. }
                ) || test.cases.iter().any(|case| all[case.1 as usize])
            });
        }
        all
    }

    /// Appends the trie to `program`, whose entries keep the steps that they had.
    pub fn flatten(mut self, program: &mut Program) {
        let (needs, descents) = (self.needs(), self.descents());
        let kept =
            |at: usize| program.entries.get(at).map_or(&[][..], |&block| program.steps(block));
        let kept: Vec<Vec<Step>> = (0..Entry::ALL.len()).map(|at| kept(at).to_vec()).collect();
        let mut end = program.steps.len() as u32;
        let mut blocks = Vec::with_capacity(self.forks.len());
        for (at, fork) in self.forks.iter().enumerate() {
            let start = end;
            end += (kept.get(at).map_or(0, Vec::len) + fork.len()) as u32;
            blocks.push(Block { start, end });
        }
        program.entries = Entry::ALL.map(|entry| blocks[entry as usize]);
        for (at, fork) in self.forks.iter().enumerate() {
            program.steps.extend(kept.get(at).into_iter().flatten().cloned());
            for &test in fork {
                let Test { instr, cases } = &mut self.tests[test as usize];
                cases.sort_unstable();
                let start = program.cases.len() as u32;
                program.cases.extend(cases.iter().map(|&(key, next)| {
                    let guard = guard(*instr, &needs[next as usize]);
                    Case {
                        key,
                        block: blocks[next as usize],
                        guard,
                        descends: descents[next as usize],
                    }
                }));
                let small = cases.iter().filter(|case| (0..128).contains(&case.0));
                program.steps.push(Step {
                    instr: *instr,
                    then: blocks[cases[0].1 as usize],
                    cases: start..program.cases.len() as u32,
                    keys: small.fold(0, |keys, case| keys | 1 << case.0),
                });
            }
        }
    }
}

/// What can be ruled out before a node is entered: a need of a register that is already bound.
fn guard(instr: Instr, needs: &Needs) -> Option<Guard> {
    let Instr::EachNode { out, .. } = instr else { return None };
    let &(class, outline) = needs.iter().rfind(|need| need.0 < out)?;
    Some(Guard { class, outline })
}
