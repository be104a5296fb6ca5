//! Finds the range and the known bits of a loop value that one op steps, by induction.
//!
//! A guess starts as what holds on entry and widens until one trip, under the conditions that lead
//! to the back edge, stays within it.

use smallvec::SmallVec;

use super::Sweep;
use crate::egraph::analysis::{self, Facts};
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{Blk, EdgeRef};
use crate::egraph::terms::Id;

const MAX_WIDENINGS: usize = 6;

impl Sweep<'_, '_> {
    /// The sweep has reached the end of `block`, which may close a loop.
    pub(super) fn learn_loop_ranges(&mut self, block: Blk) {
        for index in 0..self.graph.skeleton.blocks[block].edges.len().min(2) {
            let back = EdgeRef { from: block, index: index as u32 };
            let header = self.graph.skeleton.edge(back).to;
            let data = &self.graph.skeleton.blocks[header];
            let &[entry, last] = self.graph.flow.predecessors(header) else { continue };
            if last != back
                || !self.graph.flow.closes_loop(&self.graph.skeleton, back)
                || data.is_sealed
                || self.graph.skeleton.edge(back).is_dead
            {
                continue;
            }
            for port in 0..data.args.len() - data.fixed {
                if let Some((leaf, facts)) = self.induce(header, port, [entry, back]) {
                    self.graph.terms.learn(leaf, &facts);
                    // An argument that turned out constant has users behind the sweep.
                    let is_forwarded =
                        self.graph.terms.resolve(leaf) != self.graph.terms.find(leaf);
                    self.invalidated |= Invalidated::values_if(is_forwarded);
                }
            }
        }
    }

    fn induce(&self, header: Blk, port: usize, edges: [EdgeRef; 2]) -> Option<(Id, Facts)> {
        let (terms, data) = (&self.graph.terms, &self.graph.skeleton.blocks[header]);
        let arg = data.args[data.fixed + port];
        let leaf = self
            .graph
            .known_class(arg)
            .filter(|&class| self.graph.leaf_value(class) == Some(arg))?;
        let [first, next] =
            edges.map(|at| self.graph.known_class(*self.graph.skeleton.edge(at).args.get(port)?));
        let (entry, next, lane) = (*terms.facts(first?), next?, terms.lane(terms.sort_of(leaf)));
        let node = terms.form(next).map(|child| terms.resolve(child));
        let operator = node
            .operator()
            .filter(|_| entry != Facts::unknown(lane) && node.operands().contains(&leaf))?;
        let from = terms.lane(terms.sort_of(node.operands()[0]));
        let trip = |guess: Facts| {
            let known = |&class: &Id| {
                self.facts_along(
                    edges[1],
                    class,
                    if class == leaf { guess } else { *terms.facts(class) },
                )
            };
            let operands: SmallVec<[Facts; 3]> = node.operands().iter().map(known).collect();
            let stepped =
                analysis::transfer(operator, from, lane, &operands, terms.setting.index_bits);
            entry.either(&self.facts_along(edges[1], next, stepped))
        };
        let mut guess = entry;
        for _ in 0..MAX_WIDENINGS {
            let after = trip(guess);
            if guess.either(&after) == guess {
                return Some((leaf, after));
            }
            guess = guess.widen(&after);
        }
        None
    }
}
