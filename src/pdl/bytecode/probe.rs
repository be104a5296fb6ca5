//! Takes one rule's tests back out of the trie, to find how far its matches get.

use super::{Block, Compiler, Edge, Entry, Instr, Program};
use crate::dialect::scalar::Flags;

impl Program {
    /// The tests of a rule, of which the last accepts the match, and the entry that has them.
    pub fn path_of(&self, rule: u32) -> Option<(Entry, Vec<Edge>)> {
        let accepts = |instr| match instr {
            Instr::Cook(recipe) => self.recipes[recipe as usize].rule == rule,
            Instr::Run(script) => self.scripts[script as usize].rule == rule,
            _ => false,
        };
        Entry::ALL.into_iter().find_map(|entry| {
            let mut path = Vec::new();
            let mut open: Vec<(usize, Option<Edge>, Block)> = vec![(0, None, self.entry(entry))];
            while let Some((depth, edge, block)) = open.pop() {
                path.truncate(depth);
                path.extend(edge);
                if edge.is_some_and(|edge| accepts(edge.0)) {
                    return Some((entry, path));
                }
                for step in self.steps(block) {
                    let cases = self.cases(step).iter();
                    open.extend(cases.map(|it| (path.len(), Some((step.instr, it.key)), it.block)));
                }
            }
            None
        })
    }

    /// This program, with `path` as its [`Entry::Probe`]. Nodes have no integer flags, so the tests
    /// for those are left out; the tests that remain are returned too.
    pub fn probing(&self, path: &[Edge]) -> (Program, Vec<Edge>) {
        let on_nodes = |&(instr, key): &Edge| match instr {
            Instr::InputOp { value, out } => Some((Instr::EachNode { class: value, out }, key)),
            Instr::HasFlags(flags) if !Flags::FAST.contains(flags) => None,
            _ => Some((instr, key)),
        };
        let path: Vec<Edge> = path.iter().filter_map(on_nodes).collect();
        let mut compiler = Compiler::after(self.clone());
        for passed in 1..path.len() {
            let marked = [&path[..passed], &[(Instr::Reached(passed as u16), 0)]].concat();
            compiler.trie.insert(Entry::Probe, &marked);
        }
        compiler.trie.insert(Entry::Probe, &path);
        (compiler.finish(), path)
    }
}
