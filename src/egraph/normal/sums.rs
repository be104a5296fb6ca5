//! Gives sums and products their polynomials, and relates the classes that have the same one.
//!
//! A shift by a constant is a product, and `not x` is `-1 - x`. Floats take part only under `reassoc`
//! and `nsz`, only with ops that have the same flags, and only one-way.

use hashbrown::HashTable;

use super::bitwise::function_of;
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
    sketch: Sketch,
}

/// The classes in a polynomial as hashed bits, which rule out most searches at once.
#[derive(Clone, Copy, Default)]
struct Sketch {
    atoms: u64,
    /// The variables of the atoms that are bitwise functions.
    variables: u64,
}

impl Sketch {
    #[inline]
    fn of_atom(terms: &Terms, class: Id) -> Self {
        let bit = |class: Id| 1 << (usize::from(class) % 64);
        let variables = function_of(terms, class).map_or(0, |(function, _)| {
            function.atoms.iter().fold(0, |bits, &variable| bits | bit(variable))
        });
        Self { atoms: bit(class), variables }
    }

    fn union(self, other: Self) -> Self {
        Self { atoms: self.atoms | other.atoms, variables: self.variables | other.variables }
    }

    /// Whether a bitwise function in one may share a variable with a term of the other.
    fn may_mix(self, other: Self) -> bool {
        self.variables & (other.variables | other.atoms) | other.variables & self.atoms != 0
    }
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

    fn store(&mut self, id: Id, polynomial: View, cost: u32, sketch: Sketch) {
        if self.of_node.len() <= usize::from(id) {
            self.of_node.resize(usize::from(id) + 64, Form::default());
        }
        self.of_node[usize::from(id)] = Form {
            atoms: self.atoms.len() as u32,
            terms: self.terms.len() as u32,
            atom_count: polynomial.atoms.len() as u8,
            term_count: polynomial.terms.len() as u8,
            cost: 0,
            sketch,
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
    Atom([Id; 1], [Term; 1], Sketch),
    Constant([Term; 1]),
}

impl Operand {
    #[inline]
    fn atom(terms: &Terms, ring: Ring, class: Id) -> Self {
        let term = Term { monomial: Monomial::atom(0), coefficient: ring.one() };
        Self::Atom([class], [term], Sketch::of_atom(terms, class))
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
        form.map_or_else(|| Self::atom(terms, ring, class), Self::Stored)
    }

    #[inline]
    fn view<'a>(&'a self, forms: &'a Forms) -> View<'a> {
        match self {
            Self::Stored(form) => forms.view(*form),
            Self::Atom(atoms, terms, _) => View { atoms, terms },
            Self::Constant([Term { coefficient: 0, .. }]) => View { atoms: &[], terms: &[] },
            Self::Constant(terms) => View { atoms: &[], terms },
        }
    }

    fn sketch(&self) -> Sketch {
        match self {
            Self::Stored(Form { sketch, .. }) | Self::Atom(.., sketch) => *sketch,
            Self::Constant(_) => Sketch::default(),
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

/// What there is to know of a node besides its polynomial.
struct Expansion {
    meeting: Meeting,
    sketches: [Sketch; 2],
    /// The price of the node as it is written.
    cost: u32,
}

/// Sets `result` to the polynomial of a node.
#[inline]
fn expand(terms: &Terms, ring: Ring, node: Node, result: &mut Polynomial) -> Option<Expansion> {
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
        _ => (classes, [of(classes[0]), of(classes[1])]),
    };
    // A result that is too large starts afresh, with its dearer operand as an atom.
    loop {
        let ([x, y], forms) = (&operands, &terms.normal.sums);
        let meeting = match operator {
            Mul | FMul | Shl => result.set_product(ring, x.view(forms), y.view(forms)),
            _ => {
                result.set_sum(ring, x.view(forms), y.view(forms), !matches!(operator, Add | FAdd))
            }
        };
        let costs = [x.cost(), y.cost()];
        if let Some(meeting) = meeting {
            let is_square = classes[0] == classes[1];
            let below = if is_square { costs[0].max(costs[1]) } else { costs[0] + costs[1] };
            let (sketches, cost) = ([x.sketch(), y.sketch()], price(operator) + below);
            return Some(Expansion { meeting, sketches, cost });
        }
        let dearer = usize::from(costs[1] > costs[0]);
        if costs[dearer] == 0 {
            return None;
        }
        operands[dearer] = Operand::atom(terms, ring, classes[dearer]);
    }
}

/// `a - b`, and the price of both as they are written, if either has a polynomial.
pub(super) fn difference(
    terms: &Terms,
    ring: Ring,
    a: Id,
    b: Id,
) -> Option<(Polynomial, Meeting, u32)> {
    let (sort, forms) = (terms.sort_of(a), &terms.normal.sums);
    let has_form = |class| cheapest_form(terms, sort, class).is_some();
    if terms.sort_of(b) != sort || !has_form(a) && !has_form(b) {
        return None;
    }
    let (a, b) = (Operand::of(terms, ring, sort, a), Operand::of(terms, ring, sort, b));
    let mut result = Polynomial::default();
    let meeting = result.set_sum(ring, a.view(forms), b.view(forms), true)?;
    Some((result, meeting, a.cost() + b.cost()))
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
    // A rule may have given the class another single op, such as `x + -c` for `x - c`.
    let is_spelled_twice = |other| {
        let shares_operand = |class: &Id| node.operands().contains(&terms.find(*class));
        terms.normal.sums.get(other).is_some()
            && terms.node(other).operands().iter().any(shares_operand)
    };
    if terms.members(id).take(MEMBERS).any(is_spelled_twice) {
        return;
    }
    let mut polynomial = Polynomial::default();
    let Some(Expansion { meeting, sketches, cost }) = expand(terms, ring, node, &mut polynomial)
    else {
        return;
    };
    let may_cancel = !ring.is_float() || terms.flags(sort).contains(Flags::NNAN | Flags::NINF);
    if meeting.cancelled && !may_cancel {
        return;
    }
    terms.normal.sums.store(id, polynomial.view(), cost, sketches[0].union(sketches[1]));

    let may_mix = matches!(node.operator(), Some(Add | Sub)) && sketches[0].may_mix(sketches[1]);
    let is_single_op = node.operator().map(price) == Some(cost);
    if is_single_op && !may_mix && !meeting.shares_an_atom && !meeting.cancelled {
        return;
    }
    let mut root = Root { id, ring, builder: Builder::like(node), cost };
    root.builder.is_exact = !ring.is_float();
    if is_single_op || !root.meet_twin(terms, polynomial.view(), true) {
        root.improve(terms, &polynomial, meeting, may_mix);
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

    /// Looks for a cheaper spelling.
    fn improve(
        &mut self,
        terms: &mut Terms,
        polynomial: &Polynomial,
        meeting: Meeting,
        may_mix: bool,
    ) {
        let reduced = polynomial.without_idle_atoms();
        if let Some(reduced) = &reduced {
            self.builder.is_exact = false;
            self.meet_twin(terms, reduced.view(), false);
        }
        if !is_current(terms, self.id) {
            return;
        }
        let value = reduced.as_ref().unwrap_or(polynomial);
        if may_mix
            && let Some(simpler) = mixed::simplify(terms, &mut self.builder, self.ring, value)
        {
            // Its price leaves out the bitwise ops, so it is not compared.
            return self.adopt(terms, self.spell(terms, &simpler));
        }
        let may_factor =
            || meeting.shares_an_atom && value.terms.iter().any(|term| term.monomial.degree() > 1);
        if !terms.normal.is_building
            && (may_factor() || factor::plain_cost(self.ring, &value.terms) < self.cost)
        {
            let spelling = self.spell(terms, value);
            let cost = spelling.0.cost;
            if cost < self.cost {
                self.adopt(terms, spelling);
                self.cost = cost;
            }
        }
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
            terms.simplify_to(self.id, result, Cause::Engine(NAME));
        } else {
            self.builder.relate(terms, self.id, result, NAME);
        }
    }
}
