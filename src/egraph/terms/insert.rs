//! Adds nodes: each new one is folded, analysed and rewritten before its class is handed out.

use smallvec::SmallVec;

use super::rows::{Class, Member, NONE};
use super::{Cause, Id, Kind, Node, Sort, StepKind, Terms};
use crate::cost::OpView;
use crate::dialect::scalar::{self, Bits, Constant, Operator};
use crate::egraph::analysis::{self, Facts};
use crate::egraph::normal;
use crate::ir::{Traits, Type};

/// How many rewrites may be nested. What is added deeper is matched in the next round.
const MAX_DEPTH: u32 = 6;

/// How many nodes are added between two questions whether to stop.
const POLL_INTERVAL: usize = 4096;

const FOLD: Cause = Cause::Engine("fold");
const KNOWN_VALUE: Cause = Cause::Engine("known-value");

impl Terms<'_> {
    /// The class that stands for `node`: equal to it, or a refinement.
    #[inline]
    pub fn add(&mut self, node: Node) -> Id {
        self.add_exactly(node).0
    }

    /// [`Terms::add`], and whether the class is equal to `node`.
    #[inline]
    pub fn add_exactly(&mut self, node: Node) -> (Id, bool) {
        let (node, exact) = self.resolve_children(node);
        let id = self.insert(node, false);
        let (class, same) = self.resolve_exactly(id);
        (class, exact && same)
    }

    /// A node over the classes that stand for its children, and whether those are equal to them.
    #[inline]
    pub fn resolve_children(&self, node: Node) -> (Node, bool) {
        let mut exact = true;
        let node = node.map(|child| {
            let (class, same) = self.resolve_exactly(child);
            exact &= same;
            class
        });
        (node, exact)
    }

    /// Adds the node of an op with effects, for rules to see.
    pub fn add_effect(&mut self, node: Node) -> Id {
        let node = self.in_order(self.resolve_children(node).0);
        let (id, is_new) = self.store.add(node);
        if is_new {
            self.add_rows(id, node, false);
            self.rows.member_mut(id).is_effect = true;
        }
        self.resolve(id)
    }

    /// Adds the node of an input op. Returns the id of the node, or of the constant it folds to.
    #[inline]
    pub fn add_input(&mut self, node: Node) -> Id {
        let id = self.insert(node.map(|child| self.resolve(child)), true);
        self.rows.members[usize::from(id)].is_input = true;
        self.mark_input(id);
        id
    }

    /// [`Terms::add_input`], but the simplifying rules wait for [`Terms::rematch`].
    #[inline]
    pub fn add_unsimplified(&mut self, node: Node) -> Id {
        self.depth += MAX_DEPTH;
        let id = self.add_input(node);
        self.depth -= MAX_DEPTH;
        id
    }

    /// Notes that the input computes a class.
    #[inline]
    pub fn mark_input(&mut self, class: Id) {
        let class = self.resolve(class);
        self.rows.class_mut(class).is_input = true;
    }

    /// The class of `node`, if it is in the graph already.
    pub fn lookup(&self, node: Node) -> Option<Id> {
        self.lookup_node(node.map(|child| self.find(child))).map(|id| self.find(id))
    }

    /// The id of a node whose children are canonical, if it is in the graph already.
    #[inline]
    pub fn lookup_node(&self, node: Node) -> Option<Id> {
        self.store.lookup(node)
    }

    /// The constant of `sort` whose lanes hold `word`, which must fit them.
    #[inline]
    pub fn add_word(&mut self, sort: Sort, word: u64) -> Id {
        match self.lane(sort).width() {
            Some(width @ 65..) => self.add_bits(sort, Bits::from_u64(width, word)),
            _ => self.add(Node::constant(self.plain(sort), word)),
        }
    }

    /// The constant of `sort` whose lanes hold `bits`.
    pub fn add_bits(&mut self, sort: Sort, bits: Bits) -> Id {
        let payload = bits.to_u64().filter(|_| bits.width() <= 64).unwrap_or_else(|| {
            let next = self.wide.len() as u32;
            let at = *self.wide_index.entry(bits.clone()).or_insert(next);
            if at == next {
                self.wide.push(bits);
            }
            at.into()
        });
        self.add(Node::constant(self.plain(sort), payload))
    }

    /// The class of a constant of `sort`.
    pub fn add_constant(&mut self, sort: Sort, constant: Constant) -> Id {
        match constant {
            Constant::Bits(bits) => self.add_bits(sort, bits),
            Constant::Poison => self.add(Node::poison(self.plain(sort))),
        }
    }

    /// A new leaf, of which nothing is known. [`Node::owner`] gives `owner` back.
    pub fn add_leaf(&mut self, sort: Sort, owner: u32, rank: u32) -> Id {
        let node = Node::leaf(sort, owner, self.node_count());
        let leaf = self.store.add(node).0;
        self.add_rows(leaf, node, true);
        let row = self.rows.class_mut(leaf);
        (row.anchor, row.rank, row.is_input) = (usize::from(leaf) as u32, rank, true);
        leaf
    }

    /// Adds to what is known of a class; the classes above it learn it in the next sweep.
    pub fn learn(&mut self, class: Id, facts: &Facts) -> bool {
        let class = self.find(class);
        let grew = self.rows.class_mut(class).facts.join(facts);
        if grew {
            self.rows.touch(class);
            self.replace_if_known(class);
        }
        grew
    }

    /// Takes a rule's word that the node `id` is safe wherever its operands are, and has no effect
    /// there, unless it is a terminator or has no spelling.
    pub fn vouch_for(&mut self, id: Id) {
        let node = self.node(id);
        if self.cost(id).is_none() {
            self.rows.member_mut(id).cost = match node.kind() {
                Kind::Scalar(_) => self.spelled_cost(node),
                Kind::Opaque(op) => {
                    let traits = self.setting.cx.facts(self.op(op).name).traits;
                    (!traits.contains(Traits::TERMINATOR)).then(|| self.price(op))
                }
                _ => None,
            };
        }
        self.update_speculation(id);
    }

    /// Makes a node the representative of its class, if it has become its first speculatable form.
    pub(super) fn update_speculation(&mut self, id: Id) {
        let (node, class) = (self.node(id), self.find(id));
        if !self.floats(class)
            && self.cost(id).is_some()
            && node.operands().iter().all(|&child| self.floats(child))
        {
            let anchor = self.anchor_of(node);
            let row = self.rows.class_mut(class);
            (row.floats, row.form, row.anchor) = (true, id, anchor);
            self.rows.touch(class);
        }
    }

    /// Adds a node whose children are resolved. Returns its id, or that of the constant it folds to.
    #[inline]
    pub fn insert(&mut self, node: Node, is_input: bool) -> Id {
        let node = self.in_order(node);
        let folded = self.fold(node);
        if let Some(constant) = folded.filter(|_| !is_input || !self.watches(node)) {
            return constant;
        }
        let (id, is_new) = self.store.add(node);
        if is_new {
            self.take_in(id, is_input, folded);
        }
        id
    }

    /// Analyses and simplifies a new node.
    fn take_in(&mut self, id: Id, is_input: bool, folded: Option<Id>) {
        self.add_rows(id, self.node(id), is_input);
        if let Some(constant) = folded {
            self.equate(id, constant, FOLD);
        } else if !self.replace_if_known(id) {
            self.rewrite(id);
        }
        if self.has_preferences() {
            self.follow_preferences(id);
        }
        if usize::from(id) % POLL_INTERVAL == POLL_INTERVAL - 1 {
            self.poll();
        }
    }

    /// Whether a user's rule names the op of a node.
    #[inline]
    fn watches(&self, node: Node) -> bool {
        self.has_user_rules
            && match node.kind() {
                Kind::Opaque(_) | Kind::Scalar(_) if self.watches_all => true,
                Kind::Opaque(op) => self.opaque.is_watched(op),
                Kind::Scalar(_) => self.setting.rewriter.watches_scalar(self, node),
                Kind::Result(_) => self.is_watched(node.operands()[0]),
                Kind::Pack => true,
                Kind::Constant | Kind::Poison | Kind::Leaf => false,
            }
    }

    #[inline]
    fn fold(&mut self, node: Node) -> Option<Id> {
        let operator = node.operator()?;
        let operands = node.operands();
        if !self.setting.built_in || !operands.iter().all(|&class| self.is_constant(class)) {
            return None;
        }
        let constants: SmallVec<[Constant; 3]> =
            operands.iter().map(|&class| self.constant(class)).collect::<Option<_>>()?;
        let (from, to) = (self.lane(self.sort_of(*operands.first()?)), self.lane(node.sort()));
        if operator.is_float_arithmetic() && !self.may_speculate(node) {
            let bits: Option<Vec<Bits>> = constants.iter().map(|it| it.bits().cloned()).collect();
            let (raised, _) = scalar::raised(operator, (from, to), &bits?);
            (!self.target.floats.reports(raised)).then_some(())?;
        }
        let result = scalar::fold(operator, from, to, &constants, self.setting.index_bits)?;
        let class = self.add_constant(node.sort(), result);
        self.record(StepKind::Equal, class, class, FOLD);
        Some(class)
    }

    fn add_rows(&mut self, id: Id, node: Node, is_input: bool) {
        let (sort, cost) = match node.kind() {
            Kind::Opaque(op) => (self.opaque.sort(op), self.opaque.cost(op)),
            Kind::Scalar(operator) => (self.plain(node.sort()), self.scalar_cost(operator, node)),
            Kind::Pack => (self.sort(Type::I1), Some(0)),
            Kind::Constant | Kind::Poison => {
                (node.sort(), self.has_constants(node.sort()).then_some(0))
            }
            _ => (node.sort(), Some(0)),
        };
        let tags = Node::tag_bit(node.tag());
        let mut class = Class {
            sort,
            form: id,
            anchor: self.anchor_of(node),
            rank: 0,
            height: 0,
            forward: NONE,
            edges: NONE,
            fresh: self.sweep,
            tags: [tags as u64, (tags >> 64) as u64],
            loop_depth: 0,
            forward_is_exact: false,
            floats: cost.is_some(),
            is_bare: matches!(node.kind(), Kind::Leaf | Kind::Constant | Kind::Poison),
            has_parent: false,
            is_input: false,
            is_watched: self.watches(node),
            is_touched: false,
            facts: analysis::of_node(self, node, sort),
        };
        for &child in node.operands() {
            let below = self.rows.class_mut(child);
            below.has_parent = true;
            class.height = class.height.max(below.height + 1);
            class.floats &= below.floats;
            class.fresh = class.fresh.min(below.fresh);
        }
        self.rows.classes.push(class);
        let (is_effect, is_dropped) = (false, false);
        self.rows.members.push(Member {
            next: id,
            previous: id,
            cost,
            is_input,
            is_effect,
            is_dropped,
        });
        if self.has_user_rules {
            self.add_preference_row(node);
        }
        self.trace.note_node(node);
    }

    #[inline]
    pub(super) fn anchor_of(&self, node: Node) -> u32 {
        let latest = node.operands().iter().max_by_key(|&&child| self.rank(child));
        latest.map_or(NONE, |&child| self.row(child).anchor)
    }

    fn scalar_cost(&mut self, operator: Operator, node: Node) -> Option<u32> {
        let operands = node.operands();
        let from = self.sort_of(*operands.first()?);
        if operator.is_float_arithmetic() && !self.may_speculate(node) {
            return None;
        }
        if operator.may_trap() {
            let bits: SmallVec<[Option<Bits>; 3]> =
                operands.iter().map(|&c| self.bits(c)).collect();
            let known: SmallVec<[Option<&Bits>; 3]> = bits.iter().map(Option::as_ref).collect();
            if !scalar::is_safe(operator, self.lane(from), &known) {
                return None;
            }
        }
        self.spelled_cost(node)
    }

    /// Whether the float environment lets a node of float arithmetic run anywhere.
    fn may_speculate(&self, node: Node) -> bool {
        self.target.floats.may_speculate(self.flags(node.sort()))
    }

    /// [`Terms::spelled_cost`], if it has been worked out.
    pub fn known_cost(&self, node: Node) -> Option<u32> {
        *self.costs.get(&(node.head(), self.sort_of(*node.operands().first()?)))?
    }

    /// The cost of a scalar node, whether or not it may trap; `None` if it has no spelling.
    pub fn spelled_cost(&mut self, node: Node) -> Option<u32> {
        let from = self.sort_of(*node.operands().first()?);
        if let Some(&cost) = self.costs.get(&(node.head(), from)) {
            return cost;
        }
        let (cx, result, operator) = (self.setting.cx, self.ty(node.sort()), node.operator()?);
        let name = scalar::spelling(cx, node.family(), operator, self.ty(from), result);
        let types: SmallVec<[Type; 3]> =
            node.operands().iter().map(|&class| self.ty(self.sort_of(class))).collect();
        let cost = name.map(|name| {
            let results = [result];
            let view = OpView::new(cx, cx.intern_name(name), &types, &results);
            self.setting.cost.cost(&OpView { operator: Some(operator), ..view })
        });
        self.costs.insert((node.head(), from), cost);
        cost
    }

    /// Sends a class to the one value that its facts allow, if there is just one.
    #[inline]
    pub(super) fn replace_if_known(&mut self, class: Id) -> bool {
        let sort = self.sort_of(class);
        let value = self.facts(class).value(self.lane(sort));
        let Some(word) = value.filter(|_| {
            self.setting.built_in && !self.is_constant(class) && self.has_constants(sort)
        }) else {
            return false;
        };
        let constant = self.add_word(sort, word);
        self.simplify_to(class, constant, KNOWN_VALUE);
        true
    }

    /// Applies the simplifying rules that are rooted at the node `id`.
    pub(super) fn rewrite(&mut self, id: Id) {
        let kind = self.node(id).kind();
        if matches!(kind, Kind::Leaf | Kind::Pack) || !self.has_room() || self.is_effect(id) {
            return;
        }
        if self.depth >= MAX_DEPTH {
            self.postponed.extend(self.setting.built_in.then_some(id));
            return;
        }
        self.depth += 1;
        let rewriter = self.setting.rewriter;
        rewriter.rewrite(self, id);
        if self.setting.built_in && self.row(id).forward == NONE {
            normal::rewrite(self, id);
        }
        self.depth -= 1;
    }
}
