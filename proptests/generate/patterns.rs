//! Writes the terms that rules match.

use satura::Rules;
use satura::dialect::scalar::Operator::{And, LtU, MaxS, MinS, Or, Select};
use satura::dialect::scalar::{self, Bits, Constant, Flags, Format, Lane};
use satura::pdl::equation::{Equation, TermKind, TypeBound};
use satura::verify::run::Seed;

use super::writer::{Choose, Ty, Value, Writer};

impl Writer<'_> {
    /// What a built-in rule matches, with any constants, if it has some typing here.
    pub fn pattern(&mut self, seed: Seed) -> Option<Value> {
        let rules = Rules::builtin();
        let skipped = if seed.chance("one way", 40) { 12 } else { 0 };
        (0..skipped + 4).find_map(|attempt| {
            let seed = seed.with(attempt);
            let equation = rules.all()[seed.below(rules.all().len())].equation()?;
            (equation.one_way || attempt >= skipped).then_some(())?;
            let lanes = (0..8).find_map(|attempt| self.typing(seed.with(attempt), equation))?;
            let shape = self.any_type(seed);
            let types: Vec<Ty> = lanes.into_iter().map(|lane| shape.with_lane(lane)).collect();
            let written = &mut vec![None; equation.terms.len()];
            let root = self.term(seed, equation, equation.root, &types, written)?;
            // With both sides in the program, a step that is wrongly taken back shows.
            if equation.one_way || seed.chance("both sides", 30) {
                self.offer(seed, root);
                return self.term(seed, equation, equation.result, &types, written).or(Some(root));
            }
            Some(root)
        })
    }

    pub fn absorbed(&mut self, seed: Seed) -> Option<Value> {
        let ty = self.integer_type(seed);
        let source = self.variable(seed, ty);
        let value = self.update(seed, source);
        self.offer(seed.of("value"), value);
        let operators = seed.one_of("operators", &[[And, Or], [MaxS, MinS], [LtU, Select]]);
        let other = match seed.chance("poison", 50) {
            true => self.constant(&Constant::Poison, ty),
            false => self.variable(seed.of("other"), ty),
        };
        let inner = self.plain(operators[0], value, other);
        let operands = [inner, value, value];
        self.apply(seed, operators[1], &operands[..operators[1].arity()], ty)
    }

    fn typing(&self, seed: Seed, equation: &Equation) -> Option<Vec<Lane>> {
        let lane = |(at, bound): (u64, &TypeBound)| {
            let lanes = self.types.iter().map(|ty| ty.lane()).filter(|&lane| bound.admits(lane));
            let lanes: Vec<Lane> = lanes.collect();
            (!lanes.is_empty())
                .then(|| seed.with(at).one_of("lane", &[&lanes[..1], &lanes].concat()))
        };
        let lanes: Vec<Lane> = (0..).zip(&equation.types).map(lane).collect::<Option<_>>()?;
        let fits =
            equation.terms.iter().filter(|term| !term.constant || term.matched).all(|term| {
                match &term.kind {
                    TermKind::Apply { operator, operands, .. } => {
                        operator.accepts(lanes[equation.terms[operands[0]].ty], lanes[term.ty])
                    }
                    _ => true,
                }
            });
        fits.then_some(lanes)
    }

    fn term(
        &mut self,
        seed: Seed,
        equation: &Equation,
        id: usize,
        types: &[Ty],
        written: &mut [Option<Value>],
    ) -> Option<Value> {
        if written[id].is_some() {
            return written[id];
        }
        let (term, own) = (&equation.terms[id], seed.with(id as u64));
        let ty = types[term.ty];
        let width = ty.lane().width()?;
        let mut bits = |bits| self.constant(&Constant::Bits(bits), ty);
        let value = match &term.kind {
            TermKind::SignedMin => bits(Bits::min_signed(width)),
            TermKind::SignedMax => bits(Bits::max_signed(width)),
            TermKind::Float(number) => {
                bits(scalar::float_from_f64(Format::of_lane(ty.lane())?, *number))
            }
            TermKind::Int(number) => self.int(*number as i64, ty),
            TermKind::Apply { operator, operands, flags } if !term.constant => {
                let operands =
                    operands.iter().map(|&it| self.term(seed, equation, it, types, written));
                let operands: Vec<Value> = operands.collect::<Option<_>>()?;
                // A near miss shows that the rule does test its flags.
                let tested = if self.nearly(own).chance("tested flags", 80) {
                    *flags
                } else {
                    Flags::empty()
                };
                let flags = tested | self.any_flags(own, *operator, ty);
                let value = self.flagged(own, (*operator, flags), &operands, ty)?;
                if own.chance("shared", 25) {
                    self.offer(own, value);
                }
                value
            }
            // Poison is what tells the sides of a one-way rule apart.
            TermKind::Variable if equation.one_way && own.chance("poison", 20) => {
                self.constant(&Constant::Poison, ty)
            }
            TermKind::Variable if own.chance("computed", 40) => {
                let source = self.variable(own, ty);
                let value = self.update(own, source);
                self.offer(own, value);
                value
            }
            TermKind::Variable => self.variable(own, ty),
            _ if own.chance("small", 40) => self.int(own.below(width.min(9) as usize) as i64, ty),
            _ => self.any_constant(own, ty),
        };
        written[id] = Some(value);
        Some(value)
    }
}
