//! Merges blocks that differ only in values from outside, which become new arguments.
//!
//! A block's *template* is its signature with a hole for each such value. Blocks with one template
//! become jumps to one block, if that saves more ops than it adds arguments.

use ahash::AHashMap;

use super::signature::{Piece, Token};
use crate::dialect::{Permissions, Role};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, Edge, Exit, State, Val};
use crate::egraph::terms::{Cause, Id, Substitution};
use crate::ir::Table;

const SIMILAR: Cause = Cause::Engine("merge-similar-blocks");

/// The most arguments that one merge may add.
const MAX_NEW_ARGUMENTS: usize = 4;
/// The most nodes of one template.
const MAX_NODES: usize = 128;

struct Template {
    block: Blk,
    /// The block's own leaves, each with its placeholder.
    leaves: Vec<(Id, Id)>,
    /// The classes that the block uses, over placeholders.
    uses: Vec<Id>,
    /// Each hole with the class that fills it.
    holes: Vec<(Id, Id)>,
    done: AHashMap<Id, Id>,
}

impl RegionGraph<'_> {
    pub(in crate::egraph) fn merge_similar_blocks(&mut self) {
        let mut outlines: Vec<(u64, Blk)> = Vec::new();
        let mut counts: AHashMap<u64, usize> = AHashMap::default();
        for &block in &self.flow.order {
            let data = &self.skeleton.blocks[block];
            let has_content = data.exit != Exit::Jump || self.has_effects(block);
            if data.is_target && has_content && !self.flow.dominates_others(block) {
                outlines.extend(self.outline_hash(&Piece::block(block)).map(|hash| (hash, block)));
            }
        }
        outlines.iter().for_each(|&(hash, _)| *counts.entry(hash).or_default() += 1);

        let mut groups: Vec<Vec<Template>> = Vec::new();
        let mut places: AHashMap<(u64, Vec<Token>), usize> = AHashMap::default();
        for (hash, block) in outlines.into_iter().filter(|(hash, _)| counts[hash] > 1) {
            let mut tokens = Vec::new();
            self.outline(&Piece::block(block), |token| tokens.push(token));
            let Some(template) = self.template(block) else { continue };
            tokens.extend(template.uses.iter().map(|&class| Token::Class(class)));
            tokens.extend(template.holes.iter().map(|hole| Token::Class(hole.0)));
            let place = *places.entry((hash, tokens)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            if groups[place].first().is_none_or(|first| self.can_merge(first.block, block)) {
                groups[place].push(template);
            }
        }

        let mut entries = Table::filled(self.skeleton.blocks.len(), None);
        for group in groups.iter().filter(|group| group.len() > 1) {
            self.merge_group(group, &mut entries);
        }
        self.redirect_all_edges(&entries);
    }

    fn template(&mut self, block: Blk) -> Option<Template> {
        let data = &self.skeleton.blocks[block];
        if data.edges.iter().any(|edge| edge.to == block)
            || !data.args.iter().all(|&arg| self.may_pass(self.skeleton.vals[arg].ty))
        {
            return None;
        }
        let mut template = Template {
            block,
            leaves: Vec::new(),
            uses: Vec::new(),
            holes: Vec::new(),
            done: AHashMap::default(),
        };
        for (number, val) in self.own_values(&Piece::block(block)).into_iter().enumerate() {
            let leaf = self.own_leaf(val)?;
            let placeholder = self.placeholder(number, self.terms.sort_of(leaf));
            template.leaves.push((leaf, placeholder));
            template.done.insert(leaf, placeholder);
        }
        // Other ops may need an operand to be a constant.
        let mut may_vary = Vec::new();
        for instr in self.skeleton.pinned(block) {
            let count = self.skeleton.instrs[instr].operands.len();
            may_vary.extend((0..count).map(|at| match self.shape(instr).role {
                _ if !self.shape(instr).may(Permissions::VARY_OPERANDS) => false,
                Role::Call { .. } => self.may_change_addresses(instr),
                Role::Load(_) => count == 1 && self.may_change_addresses(instr),
                Role::Store { value, .. } => at == value,
                _ => false,
            }));
        }
        for (at, val) in self.piece_uses(&Piece::block(block)).into_iter().enumerate() {
            let class = self.generalize(
                &mut template,
                self.known_class(val)?,
                may_vary.get(at) != Some(&false),
            )?;
            template.uses.push(class);
        }
        Some(template)
    }

    fn generalize(&mut self, template: &mut Template, class: Id, may_vary: bool) -> Option<Id> {
        let class = self.terms.resolve(class);
        if self.earliest_block(class)? != template.block {
            let sort = self.terms.sort_of(class);
            if !may_vary || !self.may_carry(self.terms.ty(sort), false) {
                return Some(class);
            }
            let hole = self.placeholder(template.leaves.len() + template.holes.len(), sort);
            template.holes.push((hole, class));
            return (template.holes.len() <= MAX_NODES).then_some(hole);
        }
        if let Some(&known) = template.done.get(&class) {
            return Some(known);
        }
        // Counting the class before its operands also bounds the depth.
        template.done.insert(class, class);
        (template.done.len() <= MAX_NODES).then_some(())?;
        let node = self.terms.form(class);
        let may_vary = node.operator().is_some_and(|operator| !operator.may_trap());
        let mut children = Vec::new();
        for &child in node.operands() {
            children.push(self.generalize(template, child, may_vary)?);
        }
        let mut children = children.into_iter();
        let general = self.terms.add(node.map(|child| children.next().unwrap_or(child)));
        template.done.insert(class, general);
        self.terms.floats(general).then_some(general)
    }

    fn merge_group(&mut self, group: &[Template], entries: &mut Table<Blk, Option<Blk>>) {
        let first = &group[0];
        let column = |hole: usize| group.iter().map(move |template| template.holes[hole].1);
        // For each hole, the first one with the same fillers; none if all blocks agree on it.
        let firsts: Vec<Option<usize>> = (0..first.holes.len())
            .map(|hole| {
                let varies = column(hole).any(|class| class != first.holes[hole].1);
                (0..=hole).find(|&other| varies && column(other).eq(column(hole)))
            })
            .collect();
        let new: Vec<usize> =
            (0..firsts.len()).filter(|&hole| firsts[hole] == Some(hole)).collect();
        let kept = first.block;
        let size = self.skeleton.pinned(kept).count() + first.done.len() - first.leaves.len() + 1;
        let busy = group.iter().filter(|template| self.skeleton.blocks[template.block].work > 0);
        let is_free =
            |&hole: &usize| column(hole).all(|class| self.terms.form(class).operands().is_empty());
        let jumps = if new.iter().all(is_free) { 0 } else { busy.count() };
        if new.len() > MAX_NEW_ARGUMENTS || (group.len() - 1) * size < jumps + new.len() {
            return;
        }

        for template in group {
            let fillers: Vec<Val> =
                new.iter().map(|&hole| self.term_value(template.holes[hole].1)).collect();
            entries[template.block] = Some(self.add_entry(template.block, kept, fillers));
            self.note_edges(SIMILAR, template.block, None);
        }
        let piece = Piece::block(kept);
        self.renew_leaves(&piece, SIMILAR);
        let mut filling = Substitution::new(usize::MAX);
        let mut arguments = AHashMap::default();
        for (hole, &(placeholder, filler)) in first.holes.iter().enumerate() {
            let class = firsts[hole].map_or(filler, |hole| {
                *arguments.entry(hole).or_insert_with(|| {
                    let arg =
                        self.skeleton.add_argument(kept, self.terms.ty(self.terms.sort_of(filler)));
                    self.define_leaf_at(arg, kept, self.skeleton.blocks[kept].rank)
                })
            });
            filling.bind(&self.terms, placeholder, class);
        }
        for &(leaf, placeholder) in &first.leaves {
            filling.bind(&self.terms, placeholder, self.terms.resolve(leaf));
        }
        let classes: Vec<Id> = first
            .uses
            .iter()
            .map(|&class| filling.apply(&mut self.terms, class).unwrap_or(class))
            .collect();
        let vals: Vec<Val> = classes.into_iter().map(|class| self.term_value(class)).collect();
        self.set_piece_uses(&piece, vals);
        let instrs = &self.skeleton.instrs;
        self.skeleton.blocks[kept].instrs.retain(|&instr| instrs[instr].state == State::Pinned);
    }

    /// A block that takes the place of `block`, and passes its arguments and `fillers` to `to`.
    fn add_entry(&mut self, block: Blk, to: Blk, fillers: Vec<Val>) -> Blk {
        let old = self.skeleton.blocks[block].clone();
        let entry = self.skeleton.add_block(old.within);
        let types: Vec<_> = old.args.iter().map(|&arg| self.skeleton.vals[arg].ty).collect();
        let args: Vec<Val> =
            types.into_iter().map(|ty| self.skeleton.add_argument(entry, ty)).collect();
        // The pure ops that are over outside values alone still compute the fillers here.
        let is_outside = |&instr: &_| {
            let data = &self.skeleton.instrs[instr];
            let is_before = |val| {
                self.known_class(val).is_some_and(|class| self.is_available_before(class, block))
            };
            data.state != State::Pinned && data.results().all(is_before)
        };
        let instrs: Vec<_> = old.instrs.iter().copied().filter(is_outside).collect();
        for &instr in &instrs {
            let data = &mut self.skeleton.instrs[instr];
            (data.block, data.state) = (entry, State::Replaced);
        }
        let data = &mut self.skeleton.blocks[entry];
        data.edges.push(Edge::new(to, args.into_iter().chain(fillers)));
        (data.exit, data.is_target, data.order, data.instrs) =
            (Exit::Jump, true, old.order, instrs);
        entry
    }
}
