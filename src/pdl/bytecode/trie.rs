//! Merges the paths of all rules into one trie, and lays it out with siblings side by side.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Block, Entry, Instr, Program, Step};

/// A test, and the key of the case that the path takes; 0 if it is no switch.
pub(super) type Edge = (Instr, i64);

#[derive(Clone)]
struct Test {
    instr: Instr,
    /// Keys and the forks that they lead to.
    cases: SmallVec<[(i64, u32); 1]>,
}

#[derive(Clone)]
pub(super) struct Trie {
    /// The tests that are tried at each point. The entries come first.
    forks: Vec<SmallVec<[u32; 4]>>,
    tests: Vec<Test>,
    test_at: AHashMap<(u32, Instr), u32>,
    fork_after: AHashMap<(u32, i64), u32>,
}

impl Default for Trie {
    fn default() -> Self {
        Self {
            forks: vec![SmallVec::new(); Entry::ALL.len()],
            tests: Vec::new(),
            test_at: AHashMap::default(),
            fork_after: AHashMap::default(),
        }
    }
}

impl Trie {
    pub fn insert(&mut self, entry: Entry, path: &[Edge]) {
        let mut fork = entry as u32;
        for &(instr, key) in path {
            let test = *self.test_at.entry((fork, instr)).or_insert_with(|| {
                self.forks[fork as usize].push(self.tests.len() as u32);
                self.tests.push(Test { instr, cases: SmallVec::new() });
                self.tests.len() as u32 - 1
            });
            fork = *self.fork_after.entry((test, key)).or_insert_with(|| {
                self.tests[test as usize].cases.push((key, self.forks.len() as u32));
                self.forks.push(SmallVec::new());
                self.forks.len() as u32 - 1
            });
        }
    }

    pub fn flatten(&mut self, program: &mut Program) {
        let mut end = 0;
        let mut place = |fork: &SmallVec<[u32; 4]>| {
            end += fork.len() as u32;
            Block { start: end - fork.len() as u32, end }
        };
        let blocks: Vec<Block> = self.forks.iter().map(&mut place).collect();
        program.entries = Entry::ALL.map(|entry| blocks[entry as usize]);
        program.steps.reserve_exact(self.tests.len());
        for &test in self.forks.iter().flatten() {
            let Test { instr, cases } = &mut self.tests[test as usize];
            cases.sort_unstable();
            let start = program.cases.len() as u32;
            program.cases.extend(cases.iter().map(|&(key, fork)| (key, blocks[fork as usize])));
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
