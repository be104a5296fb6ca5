//! Printing and then reading is the identity: on types, on attributes and on modules.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use satura::ir::facts::{Arity, AttrForm, Group, Presence};
use satura::ir::{Attr, AttrKind, Context, DYNAMIC, Dialects, FloatKind, Module, NATIVE_DIALECTS};
use satura::ir::{Signedness, Text, Traits, Type, TypeKind, escape};

use crate::round_trip::assert_round_trip;

/// Random numbers that a generator spends one by one, and that shrink towards its first choices.
struct Choices(std::vec::IntoIter<u64>);

impl Choices {
    fn bits(&mut self) -> u64 {
        self.0.next().unwrap_or(0)
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn several<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(4)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> Text {
        let bytes = self.several(|this| this.pick(b"a_1$. \"\\\n\xC3/}"));
        escape(&[b"x", &bytes[..]].concat()[self.below(2).min(bytes.len())..]).into()
    }

    fn ty(&mut self, cx: &Context) -> Type {
        let signs = [Signedness::Signless, Signedness::Signed, Signedness::Unsigned];
        let shape = |this: &mut Self| this.several(|this| this.pick(&[0, 1, 7, DYNAMIC])).into();
        let kind = match self.below(12) {
            0 | 1 => {
                TypeKind::Int { width: self.pick(&[1, 0, 8, 64, 65]), sign: self.pick(&signs) }
            }
            2 => TypeKind::Index,
            3 => TypeKind::Float(self.pick(&[FloatKind::F32, FloatKind::Small("f8E5M2")])),
            4 => TypeKind::Dialect(self.pick(&["!a.b", "!a<\">\">", "!a.f<(i1) -> i1>"]).into()),
            5 => TypeKind::Complex(self.ty(cx)),
            6 => TypeKind::Tuple(self.several(|this| this.ty(cx)).into()),
            7 => TypeKind::Function {
                inputs: self.several(|this| this.ty(cx)).into(),
                results: self.several(|this| this.ty(cx)).into(),
            },
            8 => {
                let scalable = self.several(|this| this.below(2) == 1);
                let shape = vec![4; scalable.len()].into();
                TypeKind::Vector { shape, scalable: scalable.into(), element: self.ty(cx) }
            }
            9 => TypeKind::Tensor {
                shape: Some(shape(self)),
                element: self.ty(cx),
                encoding: (self.below(2) == 1).then(|| self.attr(cx)),
            },
            10 => TypeKind::MemRef {
                shape: (self.below(4) > 0).then(|| shape(self)),
                element: self.ty(cx),
                layout: None,
                space: cx.parse_attr(self.pick(&["", "3", "1 : i8", "#a.space"])).ok(),
            },
            _ => TypeKind::None,
        };
        cx.intern_type(kind)
    }

    fn number(&mut self, cx: &Context) -> AttrKind {
        use FloatKind::{BF16, F16, F32, F64, F80, F128};
        let pattern = u128::from(self.bits()) << 64 | u128::from(self.bits());
        if self.below(2) == 0 {
            let width = self.pick(&[2, 32, 64, 100]);
            let value = ((pattern as i128) >> (128 - width)).into();
            return AttrKind::Int { value, ty: cx.int_type(width) };
        }
        let formats = [(F32, 32), (F64, 64), (F16, 16), (BF16, 16), (F80, 80), (F128, 128)];
        let (kind, width) = self.pick(&formats);
        AttrKind::Float {
            bits: pattern >> (128 - width),
            ty: cx.intern_type(TypeKind::Float(kind)),
        }
    }

    fn attr(&mut self, cx: &Context) -> Attr {
        let kind = match self.below(10) {
            0..=2 => self.number(cx),
            3 => AttrKind::String {
                text: self.name(),
                ty: (self.below(2) == 1).then(|| self.ty(cx)),
            },
            4 => AttrKind::Type(self.ty(cx)),
            5 => AttrKind::Array(self.several(|this| this.attr(cx)).into()),
            6 => {
                let entries = self.several(|this| (this.name(), this.attr(cx)));
                return (entries.iter())
                    .fold(Attr::EMPTY, |all, it| cx.with_entry(all, &it.0, Some(it.1)));
            }
            7 => AttrKind::SymbolRef([self.name(), self.name()][..=self.below(2)].into()),
            8 => AttrKind::IntArray {
                element: cx.int_type(64),
                values: self.several(|this| this.bits() as i64).into(),
            },
            _ => {
                let number = self.number(cx);
                let (shape, element) = (Some([2, 3].into()), number.ty().unwrap());
                let ty = cx.intern_type(TypeKind::Tensor { shape, element, encoding: None });
                AttrKind::Splat { element: cx.intern_attr(number), ty }
            }
        };
        cx.intern_attr(kind)
    }

    /// A region of unknown ops, in which a use may come before its definition.
    fn region(&mut self, cx: &Context, out: &mut String, names: &mut usize) {
        let blocks = self.below(3);
        let first = std::mem::replace(names, *names + blocks);
        out.push_str("{\n");
        for block in first..first + blocks {
            _ = writeln!(out, "^b{block}(%a{block}: {}):", cx.show_type(self.ty(cx)));
            let (used, target) = (first + self.below(blocks), first + self.below(blocks));
            _ = write!(out, "%r{block}:2 = \"x.op\"(%r{used}#1)[^b{target}] (");
            self.region(cx, out, names);
            let (value, ty) = (cx.show_attr(self.attr(cx)), cx.show_type(self.ty(cx)));
            let location = self.pick(&["", "loc(unknown)", "loc(\"a\":1:2)"]);
            _ = writeln!(out, ") {{v = {value}}} : (i8) -> ({ty}, i8) {location}");
        }
        out.push('}');
    }

    fn count(&mut self, group: &Group) -> usize {
        match group.arity {
            Arity::One => 1,
            Arity::Optional => self.below(2),
            _ => self.below(3),
        }
    }

    /// An op with the groups that it declares, but with types and attributes that often do not fit.
    fn native_op(&mut self, name: &str) -> String {
        const TYPES: [&str; 7] =
            ["index", "i32", "i1", "f32", "memref<4xi32>", "!pdl.value", "(i32) -> i32"];
        let facts = Dialects::default().facts(name);
        let usual = self.below(TYPES.len());
        let members = |this: &mut Self, group: &Group| {
            let ty = if this.below(6) == 0 { this.below(TYPES.len()) } else { usual };
            vec![group.fixed_type.as_deref().unwrap_or(TYPES[ty]).to_owned(); this.count(group)]
        };
        let operands: Vec<_> = facts.operands.iter().map(|it| members(self, it)).collect();
        let results = facts.results.iter().flat_map(|it| members(self, it)).collect::<Vec<_>>();
        let mut properties = Vec::new();
        for attribute in &facts.attributes {
            if self.below(8) < if attribute.presence == Presence::Required { 7 } else { 3 } {
                properties.push(format!("{} = {}", attribute.name, self.value_of(&attribute.form)));
            }
        }
        if facts.traits.contains(Traits::OPERAND_SEGMENTS) {
            let sizes: Vec<_> = operands.iter().map(|group| group.len().to_string()).collect();
            properties.push(format!("operandSegmentSizes = array<i32: {}>", sizes.join(", ")));
        }
        let mut regions = Vec::new();
        for _ in 0..facts.regions.iter().map(|it| self.count(it)).sum() {
            let entry = self.pick(&["", "^e:", "^e(%i: index):", "^e(%i: i32 loc(\"i\")):"]);
            let ops = ["\"scf.yield\"() : () -> ()", "", "\"x.end\"() : () -> ()"];
            regions.push(format!("{{ {entry} {} {} }}", self.pick(&ops), self.pick(&ops)));
        }
        let successors = vec!["^next"; facts.successors.iter().map(|it| self.count(it)).sum()];

        let types = operands.concat();
        let names: Vec<_> = (0..types.len()).map(|at| format!("%v{at}")).collect();
        let typed: Vec<_> =
            names.iter().zip(&types).map(|it| format!("{}: {}", it.0, it.1)).collect();
        let enclosed = |open: &str, items: String, close: &str| match items.is_empty() {
            true => items,
            false => [open, &items, close].concat(),
        };
        format!(
            "\"x.holder\"() ({{ ^entry({}): \"{name}\"({}){} {} {} {} : ({}) -> ({}) {}\n{} ^next: }}) : () -> ()",
            typed.join(", "),
            names.join(", "),
            enclosed("[", successors.join(", "), "]"),
            enclosed("<{", properties.join(", "), "}>"),
            enclosed("(", regions.join(", "), ")"),
            self.pick(&["", "", "{x.note = 1}"]),
            types.join(", "),
            results.join(", "),
            self.pick(&["", "", "loc(\"op\")"]),
            self.pick(&["", "%n = \"x.next\"() : () -> i1", "\"x.next\"() : () -> ()"]),
        )
    }

    fn value_of(&mut self, form: &AttrForm) -> String {
        let any =
            ["1 : i32", "unit", "[[0]]", "\"private\"", "dense<1> : vector<1xi32>", "{a}", "i32"];
        match form {
            _ if self.below(8) == 0 => self.pick(&any).into(),
            AttrForm::Unit => "unit".into(),
            AttrForm::Bool => self.pick(&["true", "false"]).into(),
            AttrForm::Int(ty) => format!("{} : {ty}", self.below(3)),
            AttrForm::String | AttrForm::SymbolName => {
                self.pick(&["\"private\"", "\"a b\""]).into()
            }
            AttrForm::SymbolRef => "@f".into(),
            AttrForm::Type => self.pick(&["() -> ()", "(index) -> i1", "memref<1xi32>"]).into(),
            AttrForm::Array => self.pick(&["[]", "[{a}]", "[\"a\"]"]).into(),
            AttrForm::IntArray(ty) => {
                format!("array<{ty}{}>", self.pick(&["", ": 0", ": 1", ": 1, 1"]))
            }
            AttrForm::Enum(cases) => match self.pick(&cases.cases) {
                (keyword, _) if cases.storage.contains('$') => cases.storage.replace('$', &keyword),
                (_, value) => format!("{value} : {}", cases.storage),
            },
            AttrForm::Any => self.pick(&any).into(),
        }
    }
}

fn choices() -> impl Strategy<Value = Vec<u64>> {
    prop::collection::vec(any::<u64>(), 0..80)
}

fn native_ops() -> Vec<&'static str> {
    // Each dialect is as likely as another, so the many alike ops of `math` do not crowd out `scf`.
    let of =
        |dialect| Dialects::builtin_ops(dialect).collect::<Vec<_>>().into_iter().cycle().take(60);
    NATIVE_DIALECTS.into_iter().flat_map(of).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn terms_come_back(choices in choices()) {
        let (cx, mut choices) = (Context::new(Dialects::default()), Choices(choices.into_iter()));
        let (attr, ty) = (choices.attr(&cx), choices.ty(&cx));
        prop_assert_eq!(cx.parse_attr(&cx.show_attr(attr)), Ok(attr), "{}", cx.show_attr(attr));
        prop_assert_eq!(cx.parse_type(&cx.show_type(ty)), Ok(ty), "{}", cx.show_type(ty));
    }

    #[test]
    fn regions_of_unknown_ops_come_back(choices in choices()) {
        let mut text = String::from("\"x.top\"() (");
        Choices(choices.into_iter()).region(&Context::new(Dialects::default()), &mut text, &mut 0);
        assert_round_trip(&Module::parse(&(text + ") : () -> ()"))?);
    }

    #[test]
    fn native_ops_come_back_even_if_invalid(name in select(native_ops()), choices in choices()) {
        assert_round_trip(&Module::parse(&Choices(choices.into_iter()).native_op(name))?);
    }

    #[test]
    fn damaged_text_is_refused_or_comes_back(at: Index, length in 0..6usize, patch in "[%^#!@<>(){}:,=\"a1 é-]{0,2}") {
        let sample = include_str!("../tests/text/custom.mlir");
        let start = at.index(sample.len() - length);
        if let Ok(module) = Module::parse(&[&sample[..start], &patch, &sample[start + length..]].concat()) {
            assert_round_trip(&module);
        }
    }
}
