//! Gives sums and products their polynomials, and relates the classes that have the same one.
//!
//! A shift by a constant is a product, and `not x` is `-1 - x`. Floats take part only under `reassoc`
//! and `nsz`, only with ops that have the same flags, and only one-way.

use hashbrown::HashTable;

use super::plan::{Builder, PLAIN, PRODUCT, Plan, Slot, price};
use super::polynomial::{Meeting, Monomial, Polynomial, Term, View};
use super::ring::Ring;
use super::{MEMBERS, factor, is_current, mix, mixed};
use crate::dialect::scalar::Operator::*;
use crate::dialect::scalar::{Flags, Lane};
use crate::egraph::terms::{Cause, Id, Node, Sort, Terms};

const NAME: &str = "polynomial";

/// Where the polynomial of a node is stored.
#[derive(Clone, Copy, Default)]
struct Form {
    atoms: u32,
    terms: u32,
    atom_count: u8,
    term_count: u8,
    /// The price of the cheapest spelling that the graph has; 0 for a node without a polynomial.
    cost: u16,
}

/// The polynomials of a graph.
#[derive(Default)]
pub(super) struct Forms {
    of_node: Vec<Form>,
    atoms: Vec<Id>,
    terms: Vec<Term>,
    /// The first node with each polynomial of more than one op, under the polynomial's hash.
    index: HashTable<(u32, Id)>,
}

impl Forms {
    #[inline]
    fn get(&self, id: Id) -> Option<Form> {
        self.of_node.get(usize::from(id)).copied().filter(|form| form.cost != 0)
    }

    #[inline]
    fn view(&self, form: Form) -> View<'_> {
        View {
            atoms: &self.atoms[form.atoms as usize..][..form.atom_count.into()],
            terms: &self.terms[form.terms as usize..][..form.term_count.into()],
        }
    }

    fn store(&mut self, id: Id, polynomial: View, cost: u32) {
        if self.of_node.len() <= usize::from(id) {
            self.of_node.resize(usize::from(id) + 1, Form::default());
        }
        self.of_node[usize::from(id)] = Form {
            atoms: self.atoms.len() as u32,
            terms: self.terms.len() as u32,
            atom_count: polynomial.atoms.len() as u8,
            term_count: polynomial.terms.len() as u8,
            cost: 0,
        };
        self.atoms.extend_from_slice(polynomial.atoms);
        self.terms.extend_from_slice(polynomial.terms);
        self.set_cost(id, cost);
    }

    fn set_cost(&mut self, id: Id, cost: u32) {
        self.of_node[usize::from(id)].cost = cost.clamp(PLAIN, u16::MAX.into()) as u16;
    }
}

/// An operand, as a polynomial.
enum Operand {
    Stored(Form),
    Atom([Id; 1], [Term; 1]),
    Constant([Term; 1]),
}

impl Operand {
    fn atom(ring: Ring, class: Id) -> Self {
        Self::Atom([class], [Term { monomial: Monomial::atom(0), coefficient: ring.one() }])
    }

    fn constant(coefficient: i64) -> Self {
        Self::Constant([Term { monomial: Monomial::ONE, coefficient }])
    }

    #[inline]
    fn of(terms: &Terms, ring: Ring, sort: Sort, class: Id) -> Self {
        if let Some(coefficient) = ring.coefficient(terms, class) {
            return Self::constant(coefficient);
        }
        let mut form = cheapest_form(terms, sort, class);
        if ring.is_float() && form.is_none() {
            form = terms.refinements(class).find_map(|better| cheapest_form(terms, sort, better));
        }
        form.map_or(Self::atom(ring, class), Self::Stored)
    }

    #[inline]
    fn view<'a>(&'a self, forms: &'a Forms) -> View<'a> {
        match self {
            Self::Stored(form) => forms.view(*form),
            Self::Atom(atoms, terms) => View { atoms, terms },
            Self::Constant([Term { coefficient: 0, .. }]) => View { atoms: &[], terms: &[] },
            Self::Constant(terms) => View { atoms: &[], terms },
        }
    }

    fn cost(&self) -> u32 {
        if let Self::Stored(form) = self { form.cost.into() } else { 0 }
    }
}

/// The polynomial of a class, unless a single op of another kind computes it for less.
#[inline]
fn cheapest_form(terms: &Terms, sort: Sort, class: Id) -> Option<Form> {
    let (mut best, mut has_other_op) = (None::<Form>, false);
    for member in terms.members(class).take(MEMBERS) {
        match terms.normal.sums.get(member) {
            Some(form) if terms.node(member).sort() == sort => {
                best = best.filter(|best| best.cost <= form.cost).or(Some(form));
            }
            _ => has_other_op |= matches!(terms.node(member).operator(), Some(And | Or | Xor)),
        }
    }
    best.filter(|best| !has_other_op || u32::from(best.cost) <= PLAIN)
}

/// The polynomial of a node, and the price of the node as it is written.
fn expand(terms: &Terms, ring: Ring, node: Node) -> Option<(Polynomial, Meeting, u32)> {
    let (operator, sort) = (node.operator()?, node.sort());
    let classes = [*node.operands().first()?, *node.operands().last()?];
    if classes.iter().any(|&class| terms.sort_of(class) != terms.plain(sort)) {
        return None;
    }
    let of = |class| Operand::of(terms, ring, sort, class);
    let (classes, mut operands) = match operator {
        FNeg => (classes, [Operand::constant(0), of(classes[0])]),
        Xor => {
            let ones = classes.iter().position(|&c| ring.coefficient(terms, c) == Some(-1))?;
            let other = classes[1 - ones];
            ([other; 2], [Operand::constant(-1), of(other)])
        }
        Shl => {
            let limit = match (terms.lane(sort), ring) {
                (Lane::Index, _) => terms.setting.index_bits.unwrap_or(32),
                (_, Ring::Wrapping(width)) => width,
                _ => 63,
            };
            let amount =
                ring.coefficient(terms, classes[1]).filter(|n| (0..limit.into()).contains(n))?;
            (classes, [of(classes[0]), Operand::constant(ring.add(1 << amount, 0)?)])
        }
        _ => (classes, classes.map(of)),
    };
    // A result that is too large starts afresh, with its dearer operand as an atom.
    loop {
        let [a, b] = operands.each_ref().map(|operand| operand.view(&terms.normal.sums));
        let result = match operator {
            Mul | FMul | Shl => Polynomial::product(ring, a, b),
            _ => Polynomial::sum(ring, a, b, !matches!(operator, Add | FAdd)),
        };
        let costs = operands.each_ref().map(Operand::cost);
        if let Some((polynomial, meeting)) = result {
            let is_square = classes[0] == classes[1];
            let below = if is_square { costs[0].max(costs[1]) } else { costs[0] + costs[1] };
            return Some((polynomial, meeting, price(operator) + below));
        }
        let dearer = usize::from(costs[1] > costs[0]);
        if costs[dearer] == 0 {
            return None;
        }
        operands[dearer] = Operand::atom(ring, classes[dearer]);
    }
}

fn hash_of(sort: Sort, polynomial: View) -> u32 {
    let start = crate::ir::Entity::index(sort) as u64;
    let atoms =
        polynomial.atoms.iter().fold(start, |hash, &atom| mix(hash, usize::from(atom) as u64));
    let step = |hash, term: &Term| mix(mix(hash, term.monomial.0), term.coefficient as u64);
    polynomial.terms.iter().fold(atoms, step) as u32
}

/// The first node of `sort` that was indexed with this polynomial.
fn lookup(terms: &Terms, sort: Sort, polynomial: View, hash: u32) -> Option<(Id, Form)> {
    let forms = &terms.normal.sums;
    let is_it = |&(known, id): &(u32, Id)| {
        known == hash
            && terms.node(id).sort() == sort
            && forms.get(id).is_some_and(|form| forms.view(form) == polynomial)
    };
    let &(_, id) = forms.index.find(mix(0, hash.into()), is_it)?;
    Some((id, forms.get(id)?))
}

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    let sort = node.sort();
    let Some(ring) = Ring::of(terms, sort).filter(|&ring| ring != Ring::Wrapping(1)) else {
        return;
    };
    let Some((polynomial, meeting, cost)) = expand(terms, ring, node) else { return };
    let may_cancel = !ring.is_float() || terms.flags(sort).contains(Flags::NNAN | Flags::NINF);
    let forms = &mut terms.normal.sums;
    let is_known = forms.get(id).is_some_and(|form| forms.view(form) == polynomial.view());
    if is_known || meeting.cancelled && !may_cancel {
        return;
    }
    forms.store(id, polynomial.view(), cost);

    let mut root = Root { id, ring, builder: Builder::like(node), cost };
    root.builder.is_exact = !ring.is_float();
    let is_single_op = node.operator().map(price) == Some(cost);
    if is_single_op || !root.meet_twin(terms, polynomial.view(), true) {
        let reduced = polynomial.without_idle_atoms();
        if let Some(reduced) = &reduced {
            root.builder.is_exact = false;
            root.meet_twin(terms, reduced.view(), false);
        }
        if !terms.normal.is_building && is_current(terms, id) {
            let value = reduced.as_ref().unwrap_or(&polynomial);
            let is_sum = matches!(node.operator(), Some(Add | Sub));
            let mixed = is_sum
                .then(|| mixed::simplify(terms, &mut root.builder, ring, &polynomial, meeting));
            match mixed.flatten() {
                // Its price leaves out the bitwise ops, so it is not compared.
                Some(simpler) => root.adopt(terms, root.spell(terms, &simpler)),
                None if root.may_improve(value, meeting) => {
                    let spelling = root.spell(terms, value);
                    let cost = spelling.0.cost;
                    if cost < root.cost {
                        root.adopt(terms, spelling);
                        root.cost = cost;
                    }
                }
                None => {}
            }
        }
    }
    terms.normal.sums.set_cost(id, root.cost);
}

/// A node whose polynomial is being related to the rest of the graph.
struct Root {
    id: Id,
    ring: Ring,
    builder: Builder,
    /// The price of the cheapest spelling so far.
    cost: u32,
}

impl Root {
    /// Relates the node to an earlier one with this polynomial, or else indexes it if that `is_own`.
    /// Returns whether there is one that is spelled at least as well.
    fn meet_twin(&mut self, terms: &mut Terms, polynomial: View, is_own: bool) -> bool {
        let hash = hash_of(self.builder.sort, polynomial);
        let Some((twin, form)) = lookup(terms, self.builder.sort, polynomial, hash) else {
            if is_own {
                let rehash = |&(hash, _): &(u32, Id)| mix(0, hash.into());
                terms.normal.sums.index.insert_unique(mix(0, hash.into()), (hash, self.id), rehash);
            }
            return false;
        };
        let is_as_good = u32::from(form.cost) <= self.cost;
        // Float terms refine each other both ways, and a better one must not give way to a worse.
        if !self.ring.is_float() || is_as_good && !terms.normal.is_building {
            self.builder.relate(terms, self.id, twin, NAME);
            self.cost = self.cost.min(form.cost.into());
        }
        is_as_good
    }

    fn may_improve(&self, value: &Polynomial, meeting: Meeting) -> bool {
        let shares_an_atom = meeting.places[0] & meeting.places[1] != 0;
        shares_an_atom && value.terms.iter().any(|term| term.monomial.degree() > 1)
            || factor::plain_cost(self.ring, &value.terms) < self.cost
    }

    fn spell(&self, terms: &Terms, value: &Polynomial) -> (Plan, Slot) {
        factor::spell(self.ring, terms.lane(self.builder.sort) == Lane::Index, value.view())
    }

    fn adopt(&mut self, terms: &mut Terms, (plan, result): (Plan, Slot)) {
        // Only a forward lets congruence see through a cancellation, so a short result takes the
        // place of a term that is far dearer, even if the input shares some of that.
        let is_far_cheaper = plan.cost <= PLAIN + PRODUCT && 2 * plan.cost <= self.cost;
        let result = plan.build(terms, &mut self.builder, self.ring, result);
        if is_far_cheaper && !self.builder.is_exact && terms.floats(result) {
            terms.replace(self.id, result, Cause::Engine(NAME));
        } else {
            self.builder.relate(terms, self.id, result, NAME);
        }
    }
}
