//! Merges blocks that differ only in values from outside, which become new arguments.
//!
//! A block's *template* is its signature with a hole for each such value. Blocks with one template
//! become jumps to one block, if that saves more ops than it adds arguments.

use ahash::AHashMap;

use super::merge::{can_merge, redirect_all_edges};
use super::signature::{
    Piece, Token, outline, outline_hash, own_values, piece_uses, placeholder_for, renew_leaves,
    set_piece_uses,
};
use crate::dialect::{Permissions, Role};
use crate::egraph::RegionGraph;
use crate::egraph::memory::may_change_addresses;
use crate::egraph::passes::Invalidated;
use crate::egraph::queries::{has_effects, own_leaf};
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

pub(in crate::egraph) fn merge_similar_blocks(graph: &mut RegionGraph) -> Invalidated {
    let mut outlines: Vec<(u64, Blk)> = Vec::new();
    let mut counts: AHashMap<u64, usize> = AHashMap::default();
    for &block in &graph.flow.order {
        let data = &graph.skeleton.blocks[block];
        let has_content = data.exit != Exit::Jump || has_effects(graph, block);
        if data.is_target && has_content && !graph.flow.dominates_others(block) {
            outlines.extend(outline_hash(graph, &Piece::block(block)).map(|hash| (hash, block)));
        }
    }
    outlines.iter().for_each(|&(hash, _)| *counts.entry(hash).or_default() += 1);

    let mut groups: Vec<Vec<Template>> = Vec::new();
    let mut places: AHashMap<(u64, Vec<Token>), usize> = AHashMap::default();
    for (hash, block) in outlines.into_iter().filter(|(hash, _)| counts[hash] > 1) {
        let mut tokens = Vec::new();
        outline(graph, &Piece::block(block), |token| tokens.push(token));
        let Some(template) = template_of(graph, block) else { continue };
        tokens.extend(template.uses.iter().map(|&class| Token::Class(class)));
        tokens.extend(template.holes.iter().map(|hole| Token::Class(hole.0)));
        let place = *places.entry((hash, tokens)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        if groups[place].first().is_none_or(|first| can_merge(graph, first.block, block)) {
            groups[place].push(template);
        }
    }

    let mut entries = Table::filled(graph.skeleton.blocks.len(), None);
    let mut invalidated = Invalidated::empty();
    for group in groups.iter().filter(|group| group.len() > 1) {
        invalidated |= merge_group(graph, group, &mut entries);
    }
    if !invalidated.is_empty() {
        redirect_all_edges(graph, &entries);
    }
    invalidated
}

fn template_of(graph: &mut RegionGraph, block: Blk) -> Option<Template> {
    let data = &graph.skeleton.blocks[block];
    if data.edges.iter().any(|edge| edge.to == block)
        || !data.args.iter().all(|&arg| graph.may_pass(graph.skeleton.vals[arg].ty))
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
    for (number, val) in own_values(graph, &Piece::block(block)).into_iter().enumerate() {
        let leaf = own_leaf(graph, val)?;
        let placeholder = placeholder_for(graph, number, graph.terms.sort_of(leaf));
        template.leaves.push((leaf, placeholder));
        template.done.insert(leaf, placeholder);
    }
    // Other ops may need an operand to be a constant.
    let mut may_vary = Vec::new();
    for instr in graph.skeleton.pinned(block) {
        let count = graph.skeleton.instrs[instr].operands.len();
        may_vary.extend((0..count).map(|at| match graph.shape(instr).role {
            _ if !graph.shape(instr).may(Permissions::VARY_OPERANDS) => false,
            Role::Call { .. } => may_change_addresses(graph, instr),
            Role::Load(_) => count == 1 && may_change_addresses(graph, instr),
            Role::Store { value, .. } => at == value,
            _ => false,
        }));
    }
    for (at, val) in piece_uses(graph, &Piece::block(block)).into_iter().enumerate() {
        let class = generalize(
            graph,
            &mut template,
            graph.known_class(val)?,
            may_vary.get(at) != Some(&false),
        )?;
        template.uses.push(class);
    }
    Some(template)
}

fn generalize(
    graph: &mut RegionGraph,
    template: &mut Template,
    class: Id,
    may_vary: bool,
) -> Option<Id> {
    let class = graph.terms.resolve(class);
    if graph.earliest_block(class)? != template.block {
        let sort = graph.terms.sort_of(class);
        if !may_vary || !graph.may_carry(graph.terms.ty(sort), false) {
            return Some(class);
        }
        let hole = placeholder_for(graph, template.leaves.len() + template.holes.len(), sort);
        template.holes.push((hole, class));
        return (template.holes.len() <= MAX_NODES).then_some(hole);
    }
    if let Some(&known) = template.done.get(&class) {
        return Some(known);
    }
    // Counting the class before its operands also bounds the depth.
    template.done.insert(class, class);
    (template.done.len() <= MAX_NODES).then_some(())?;
    let node = graph.terms.form(class);
    let may_vary = node.operator().is_some_and(|operator| !operator.may_trap());
    let mut children = Vec::new();
    for &child in node.operands() {
        children.push(generalize(graph, template, child, may_vary)?);
    }
    let mut children = children.into_iter();
    let general = graph.terms.add(node.map(|child| children.next().unwrap_or(child)));
    template.done.insert(class, general);
    graph.terms.floats(general).then_some(general)
}

fn merge_group(
    graph: &mut RegionGraph,
    group: &[Template],
    entries: &mut Table<Blk, Option<Blk>>,
) -> Invalidated {
    let first = &group[0];
    let column = |hole: usize| group.iter().map(move |template| template.holes[hole].1);
    // For each hole, the first one with the same fillers; none if all blocks agree on it.
    let firsts: Vec<Option<usize>> = (0..first.holes.len())
        .map(|hole| {
            let varies = column(hole).any(|class| class != first.holes[hole].1);
            (0..=hole).find(|&other| varies && column(other).eq(column(hole)))
        })
        .collect();
    let new: Vec<usize> = (0..firsts.len()).filter(|&hole| firsts[hole] == Some(hole)).collect();
    let kept = first.block;
    let size = graph.skeleton.pinned(kept).count() + first.done.len() - first.leaves.len() + 1;
    let busy = group.iter().filter(|template| graph.skeleton.blocks[template.block].work > 0);
    let is_free =
        |&hole: &usize| column(hole).all(|class| graph.terms.form(class).operands().is_empty());
    let jumps = if new.iter().all(is_free) { 0 } else { busy.count() };
    if new.len() > MAX_NEW_ARGUMENTS || (group.len() - 1) * size < jumps + new.len() {
        return Invalidated::empty();
    }

    let mut invalidated = Invalidated::empty();
    for template in group {
        let fillers: Vec<Val> =
            new.iter().map(|&hole| graph.term_value(template.holes[hole].1)).collect();
        entries[template.block] = Some(add_entry(graph, template.block, kept, fillers));
        invalidated |= graph.note_edges(SIMILAR, template.block, None);
    }
    let piece = Piece::block(kept);
    renew_leaves(graph, &piece, SIMILAR);
    let mut filling = Substitution::new(usize::MAX);
    let mut arguments = AHashMap::default();
    for (hole, &(placeholder, filler)) in first.holes.iter().enumerate() {
        let class = firsts[hole].map_or(filler, |hole| {
            *arguments.entry(hole).or_insert_with(|| {
                let arg =
                    graph.skeleton.add_argument(kept, graph.terms.ty(graph.terms.sort_of(filler)));
                graph.define_leaf_at(arg, kept, graph.skeleton.blocks[kept].rank)
            })
        });
        filling.bind(&graph.terms, placeholder, class);
    }
    for &(leaf, placeholder) in &first.leaves {
        filling.bind(&graph.terms, placeholder, graph.terms.resolve(leaf));
    }
    let classes: Vec<Id> = first
        .uses
        .iter()
        .map(|&class| filling.apply(&mut graph.terms, class).unwrap_or(class))
        .collect();
    let vals: Vec<Val> = classes.into_iter().map(|class| graph.term_value(class)).collect();
    set_piece_uses(graph, &piece, vals);
    let instrs = &graph.skeleton.instrs;
    graph.skeleton.blocks[kept].instrs.retain(|&instr| instrs[instr].state == State::Pinned);
    invalidated
}

/// A block that takes the place of `block`, and passes its arguments and `fillers` to `to`.
fn add_entry(graph: &mut RegionGraph, block: Blk, to: Blk, fillers: Vec<Val>) -> Blk {
    let old = graph.skeleton.blocks[block].clone();
    let entry = graph.skeleton.add_block(old.within);
    let types: Vec<_> = old.args.iter().map(|&arg| graph.skeleton.vals[arg].ty).collect();
    let args: Vec<Val> =
        types.into_iter().map(|ty| graph.skeleton.add_argument(entry, ty)).collect();
    // The pure ops that are over outside values alone still compute the fillers here.
    let is_outside = |&instr: &_| {
        let data = &graph.skeleton.instrs[instr];
        let is_before = |val| {
            graph.known_class(val).is_some_and(|class| graph.is_available_before(class, block))
        };
        data.state != State::Pinned && data.results().all(is_before)
    };
    let instrs: Vec<_> = old.instrs.iter().copied().filter(is_outside).collect();
    for &instr in &instrs {
        let data = &mut graph.skeleton.instrs[instr];
        (data.block, data.state) = (entry, State::Replaced);
    }
    let data = &mut graph.skeleton.blocks[entry];
    data.edges.push(Edge::new(to, args.into_iter().chain(fillers)));
    (data.exit, data.is_target, data.order, data.instrs) = (Exit::Jump, true, old.order, instrs);
    entry
}
