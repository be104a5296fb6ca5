//! Turns a program and its samples into questions for the enumerator.
//!
//! The enumerator sees only a few of the samples, so they are picked to show as much as they can:
//! those that have refuted candidates, and those that send each comparison each way.

use super::enumerate::{Atom, Goal, LANES, Lanes};
use super::outline::{OpSet, Outline};
use super::samples::{Cell, Samples};
use super::terms::{TermId, Terms, mask};
use crate::dialect::scalar::Operator::Xor;

/// How many lanes go to the rows that have refuted candidates, at most.
const HARD_LANES: usize = 14;

/// The rows that the enumerator sees, and the program that it is to improve.
pub(super) struct Probe {
    pub outputs: Vec<TermId>,
    pub outline: Outline,
    rows: [usize; LANES],
}

impl Probe {
    /// None if `reference` gives no result on any sample. `hard` rows come latest last.
    pub fn new(
        terms: &Terms,
        samples: &mut Samples,
        (reference, outputs): (&[TermId], &[TermId]),
        hard: &[usize],
    ) -> Option<Self> {
        let results: Vec<_> = reference.iter().map(|&id| samples.column(terms, id)).collect();
        let is_bits = |cell: Cell| matches!(cell, Cell::Bits(_));
        let mut telling: Vec<usize> = (0..samples.rows().len()).collect();
        telling.retain(|&row| results.iter().all(|column| is_bits(column[row])));
        telling.retain(|&row| samples.rows()[row].iter().all(|&cell| is_bits(cell)));
        let mut rows: Vec<usize> = telling.iter().copied().take(3).collect();
        let add = |rows: &mut Vec<usize>, row| {
            if rows.len() < LANES && !rows.contains(&row) {
                rows.push(row);
            }
        };
        let is_telling = |row: &&usize| telling.binary_search(row).is_ok();
        hard.iter().rev().filter(is_telling).take(HARD_LANES).for_each(|&row| add(&mut rows, row));
        let outline = Outline::new(terms, outputs);
        let mut watched = outputs.to_vec();
        watched.extend(outline.ops.iter().rev().filter(|&&id| terms[id].width == 1));
        for (position, id) in watched.into_iter().enumerate() {
            let (column, wanted) =
                (samples.column(terms, id), if position < outputs.len() { 8 } else { 2 });
            for is_zero in [false, true] {
                let is_alike = |row: &&usize| (column[**row].word() == 0) == is_zero;
                let wanted = if is_zero && terms[id].width > 1 { 1 } else { wanted };
                let missing = usize::saturating_sub(wanted, rows.iter().filter(is_alike).count());
                let more: Vec<_> = telling
                    .iter()
                    .filter(is_alike)
                    .filter(|row| !rows.contains(row))
                    .take(missing)
                    .collect();
                more.into_iter().for_each(|&row| add(&mut rows, row));
            }
        }
        telling.iter().for_each(|&row| add(&mut rows, row));
        let rows =
            (!rows.is_empty()).then(|| std::array::from_fn(|lane| rows[lane % rows.len()]))?;
        Some(Self { outputs: outputs.to_vec(), outline, rows })
    }

    fn lanes(&self, terms: &Terms, samples: &mut Samples, id: TermId) -> Lanes {
        let column = samples.column(terms, id);
        self.rows.map(|row| column[row].word())
    }

    /// `variables`, and then `constants`, each with its width.
    pub fn atoms(
        &self,
        terms: &mut Terms,
        samples: &mut Samples,
        variables: &[TermId],
        constants: &[(u32, u64)],
    ) -> Vec<Atom> {
        let variable = |&term: &TermId| Atom {
            term,
            values: self.lanes(terms, samples, term),
            needs: self.outline.needs(term),
        };
        let mut atoms: Vec<Atom> =
            variables.iter().filter(|&&id| terms[id].width <= 64).map(variable).collect();
        for &(width, bits) in constants {
            let values = [bits & mask(width); LANES];
            atoms.push(Atom { term: terms.constant(width, bits), values, needs: OpSet::default() });
        }
        atoms
    }

    /// What must stand in for `target` to leave it as it is.
    pub fn exact_goal(&self, terms: &Terms, samples: &mut Samples, target: TermId) -> Goal {
        Goal::new(terms[target].width, self.lanes(terms, samples, target), |_| true)
    }

    /// The same, on just the lanes where an output seems to depend on it, if that is not all.
    pub fn relaxed_goal(
        &self,
        terms: &mut Terms,
        samples: &mut Samples,
        target: TermId,
    ) -> Option<Goal> {
        let width = terms[target].width;
        let mut matters = [false; LANES];
        for flipped in [u64::MAX, 1, 1 << (width - 1), 0x5a5a_5a5a_5a5a_5a5a] {
            let flipped = terms.constant(width, flipped);
            let changed = terms.binary(Xor, target, flipped);
            let program = terms.replace(&self.outputs, target, changed);
            let faults = samples.faults(terms, &self.outputs, &program);
            matters.iter_mut().zip(self.rows).for_each(|(matters, row)| *matters |= faults[row]);
            if matters == [true; LANES] {
                return None;
            }
        }
        Some(Goal::new(width, self.lanes(terms, samples, target), |lane| matters[lane]))
    }
}
