//! An e-graph of terms that belong to no function: add them, saturate, and ask.

use std::rc::Rc;
use std::sync::Arc;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::choice::{Candidates, Choice, Pick};
use super::terms::{Exploration, Id, Kind, Link, Node, OpaqueId, Setting, Terms, Tree};
use super::{Budget, Explanation, Expression, Limits, Rewrite, Stop};
use crate::dialect::scalar::{self, Bits, Format};
use crate::ir::{Attr, Type};
use crate::pdl::Rules;

/// Terms over named inputs. No rule subsumes any of them, so every step can be followed back.
pub struct FreeTerms<'a> {
    pub terms: Terms<'a>,
    input_names: Vec<Box<str>>,
    /// How many nodes were given, and not made by rules.
    given: usize,
}

/// The expressions for the trees of one proof. It holds on to each, so that addresses tell them apart.
#[derive(Default)]
struct Spelled {
    by_address: AHashMap<*const Tree, (Rc<Tree>, Arc<Expression>)>,
    by_parts: AHashMap<(Node, Vec<*const Expression>), Arc<Expression>>,
}

impl<'a> FreeTerms<'a> {
    /// An empty graph. Only one that `explains` can say why two terms are equal.
    pub fn new(setting: Setting<'a>, explains: bool) -> Self {
        let mut terms = Terms::new(setting, usize::MAX);
        terms.watch_all();
        if explains {
            terms.record_proofs();
        }
        Self { terms, input_names: Vec::new(), given: 0 }
    }

    /// A new value of which nothing is known.
    pub fn input(&mut self, name: &str, ty: Type) -> Id {
        let sort = self.terms.sort(ty);
        self.input_names.push(name.into());
        self.terms.add_leaf(sort, self.input_names.len() as u32 - 1, 1)
    }

    /// The results of an op.
    #[inline]
    pub fn apply(&mut self, op: OpaqueId, operands: &[Id]) -> SmallVec<[Id; 2]> {
        let node = self.terms.op_node(op, operands);
        self.add_results(op, node)
    }

    /// The results of an op whose node is `node`.
    #[inline]
    pub fn add_results(&mut self, op: OpaqueId, node: Node) -> SmallVec<[Id; 2]> {
        self.given += 1;
        let whole = self.terms.add_unsimplified(node);
        let count = self.terms.op(op).results.len();
        let result = |at| {
            let node = self.terms.result_node(whole, at, self.terms.op(op).results[at]);
            self.terms.add_unsimplified(node)
        };
        if count == 1 { SmallVec::from_slice(&[whole]) } else { (0..count).map(result).collect() }
    }

    /// Runs the rules until they run dry, reach a limit, or `is_done` says so after a round.
    pub fn saturate(&mut self, limits: Limits, is_done: &dyn Fn(&Terms) -> bool) -> Stop {
        let terms = &mut self.terms;
        let mut budget = Budget::new(terms.setting.effort, limits, true, self.given);
        terms.set_node_limit(budget.nodes);
        loop {
            let has_simplified = terms.rematch();
            let exploration = terms.setting.rewriter.explore(terms, &budget);
            terms.rebuild();
            match exploration {
                _ if terms.contradiction().is_some() || terms.poll() => return Stop::Interrupted,
                Exploration::Ended(stop) if !has_simplified => return stop,
                _ if is_done(terms) => return Stop::Interrupted,
                _ if budget.iterations == 0 => return Stop::Rounds,
                _ => budget.iterations -= 1,
            }
        }
    }

    /// The cheapest term that is found for a class, and its cost.
    pub fn extract(&mut self, root: Id) -> Option<(Arc<Expression>, u64)> {
        let ids = (0..self.terms.node_count()).map(Id::from);
        let price = |id: Id| {
            let node = self.terms.node(id);
            let price = match (self.terms.cost(id), node.kind()) {
                (None, Kind::Opaque(op)) => self.terms.price(op),
                (None, Kind::Scalar(_)) => self.terms.spelled_cost(node)?,
                _ => return None,
            };
            Some((id, price))
        };
        let in_place: AHashMap<Id, u32> = ids.filter_map(price).collect();
        let (terms, root) = (&self.terms, self.terms.resolve(root));
        let candidates = Candidates { has_leaf: &|_| true, in_place: Some(&in_place) };
        let choice = Choice::new(terms, std::iter::once(root), candidates)?;
        let mut built: AHashMap<Id, Arc<Expression>> = AHashMap::new();
        let mut open = vec![root];
        while let Some(&class) = open.last() {
            let node = choice.node(terms, class);
            let pick = choice.pick(class)?;
            let below = match &pick {
                Pick::Edge(target) => std::slice::from_ref(target),
                Pick::Node(_) => node.operands(),
            };
            let waiting = open.len();
            open.extend(below.iter().filter(|child| !built.contains_key(child)));
            if open.len() == waiting {
                let mut parts = below.iter().map(|child| built[child].clone());
                let whole = match pick {
                    Pick::Edge(_) => parts.next()?,
                    Pick::Node(_) => Arc::new(self.expression(node, parts.collect())),
                };
                built.insert(class, whole);
                open.pop();
            }
        }
        let cost = |id| terms.cost(id).or_else(|| in_place.get(&id).copied()).map_or(0, u64::from);
        Some((built.remove(&root)?, choice.node_ids().map(cost).sum()))
    }

    /// The rewrites from one term to another. `None` if they are not known to be equal, or the chain
    /// is too long.
    pub fn explain(&self, rules: &Rules, from: Id, to: Id) -> Option<Explanation> {
        let meeting =
            self.terms.common_refinement(self.terms.resolve(from), self.terms.resolve(to))?;
        let (start, links) = self.terms.prove(rules, from, meeting, to)?;
        let mut spelled = Spelled::default();
        let start = self.spell(&start, &mut spelled);
        let mut rewrites: Vec<Rewrite> = Vec::new();
        // How many rewrites lead to each term so far. A part that comes back to a term is left out.
        let mut lengths = AHashMap::from([(Arc::as_ptr(&start), 0)]);
        for link in &links {
            let result = self.spell(&link.after, &mut spelled);
            if let Some(&length) = lengths.get(&Arc::as_ptr(&result)) {
                rewrites
                    .drain(length..)
                    .for_each(|it| _ = lengths.remove(&Arc::as_ptr(&it.result)));
                continue;
            }
            lengths.insert(Arc::as_ptr(&result), rewrites.len() + 1);
            let (rule, &Link { is_reversed, is_one_way, .. }) =
                (link.cause.name(rules).into(), link);
            rewrites.push(Rewrite { rule, is_reversed, is_one_way, result });
        }
        Some(Explanation { start, rewrites })
    }

    /// The one expression for a tree, whose depth is bounded.
    fn spell(&self, tree: &Rc<Tree>, spelled: &mut Spelled) -> Arc<Expression> {
        if let Some((_, expression)) = spelled.by_address.get(&Rc::as_ptr(tree)) {
            return expression.clone();
        }
        let children: Vec<_> =
            tree.children.iter().map(|child| self.spell(child, spelled)).collect();
        let key = (tree.node.map(|_| Id::from(0)), children.iter().map(Arc::as_ptr).collect());
        let entry = spelled.by_parts.entry(key);
        let expression =
            entry.or_insert_with(|| Arc::new(self.expression(tree.node, children))).clone();
        spelled.by_address.insert(Rc::as_ptr(tree), (tree.clone(), expression.clone()));
        expression
    }

    /// A node over the expressions of its children. That of a pack has no head.
    fn expression(&self, node: Node, mut children: Vec<Arc<Expression>>) -> Expression {
        let (terms, cx) = (&self.terms, self.terms.setting.cx);
        if let Some(pack) = children.pop_if(|last| last.head.is_empty()) {
            children.extend(pack.operands.iter().flatten().cloned());
        }
        let op = |name, dicts: [Attr; 2], operands| {
            let entries = dicts.into_iter().flat_map(|dict| cx.entries(dict));
            let attributes = entries.map(|(key, value)| (key.to_string(), cx.show_attr(*value)));
            let attributes = attributes.filter(|entry| !entry.1.ends_with("<none>")).collect();
            Expression { head: cx.name(name).into(), attributes, operands: Some(operands) }
        };
        let plain = |head: String, operands| Expression { head, attributes: Vec::new(), operands };
        match node.kind() {
            Kind::Leaf => plain(self.input_names[node.owner() as usize].to_string(), None),
            Kind::Poison => plain("poison".into(), None),
            Kind::Constant => {
                let bits = terms.lookup(node).and_then(|class| terms.bits(class));
                let number = |bits: Bits| match Format::of_lane(terms.lane(node.sort())) {
                    Some(format) => format!("{:?}", scalar::float_to_f64(format, &bits)),
                    None => bits.to_bigint(bits.width() > 1).to_string(),
                };
                plain(bits.map(number).unwrap_or_default(), None)
            }
            Kind::Pack => plain(String::new(), Some(children)),
            Kind::Result(at) => plain(format!("result#{at}"), Some(children)),
            Kind::Opaque(id) => {
                let known = terms.op(id);
                op(known.name, [known.properties, known.attributes], children)
            }
            Kind::Scalar(operator) => {
                let [from, to] =
                    [terms.sort_of(node.operands()[0]), node.sort()].map(|it| terms.ty(it));
                let (flags, unknown) = (terms.flags(node.sort()), &[None; 3][..children.len()]);
                match scalar::spell(cx, node.family(), operator, flags, from, to, unknown) {
                    Some(spelled) => {
                        let operands =
                            spelled.operands.iter().map(|&at| children[usize::from(at)].clone());
                        op(spelled.name, [spelled.properties, Attr::EMPTY], operands.collect())
                    }
                    None => plain(operator.name().into(), Some(children)),
                }
            }
        }
    }
}
