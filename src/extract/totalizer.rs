//! Counts true literals in clauses, building only as many outputs as are asked for.

use batsat::{Lit, SolverInterface, lbool};

/// A balanced tree of unary adders. Output `k` is forced true when more than `k` inputs are.
pub(super) struct Totalizer {
    inputs: usize,
    outputs: Vec<Lit>,
    halves: Option<Box<(Totalizer, Totalizer)>>,
}

/// A new variable that the solver tries false first.
pub(super) fn new_literal(solver: &mut impl SolverInterface) -> Lit {
    Lit::new(solver.new_var(lbool::UNDEF, true), true)
}

impl Totalizer {
    pub fn new(inputs: &[Lit]) -> Self {
        if inputs.len() <= 1 {
            return Self { inputs: inputs.len(), outputs: inputs.to_vec(), halves: None };
        }
        let (left, right) = inputs.split_at(inputs.len() / 2);
        let halves = Some(Box::new((Self::new(left), Self::new(right))));
        Self { inputs: inputs.len(), outputs: Vec::new(), halves }
    }

    /// The literal for "more than `count` inputs are true", if there are that many.
    pub fn more_than(&mut self, count: usize, solver: &mut impl SolverInterface) -> Option<Lit> {
        if let Some((left, right)) = self.halves.as_deref_mut() {
            let wanted = (count + 1).min(self.inputs);
            if self.outputs.len() < wanted {
                left.more_than(count, solver);
                right.more_than(count, solver);
            }
            let mut clause = Vec::new();
            for sum in self.outputs.len() + 1..=wanted {
                let output = new_literal(solver);
                self.outputs.push(output);
                for from_left in sum.saturating_sub(right.inputs)..=sum.min(left.inputs) {
                    clause.clear();
                    clause.push(output);
                    clause.extend(from_left.checked_sub(1).map(|i| !left.outputs[i]));
                    clause.extend((sum - from_left).checked_sub(1).map(|i| !right.outputs[i]));
                    solver.add_clause_reuse(&mut clause);
                }
            }
        }
        self.outputs.get(count).copied()
    }
}
