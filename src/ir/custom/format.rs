//! Compiles the declarative format of an op.

use super::{DEFAULT_DIALECTS, Element, Inference, Slots, Syntax, is_native};
use super::{directives, function, loops};
use crate::ir::facts::{AttrFacts, AttrForm, Derivation, Group, Presence};
use crate::ir::read::Cursor;
use crate::ir::{Context, OpFacts, Traits};

/// The formats of the ops that MLIR reads, or infers the types of, in C++.
pub(super) fn written_here(op: &str) -> Option<&'static str> {
    Some(match op {
        "arith.select" => {
            "$condition `,` $true_value `,` $false_value attr-dict `:`
             custom<SelectTypes>(type($condition), type($result))"
        }
        "func.func" => {
            "custom<Signature>($sym_visibility, $sym_name, $function_type, $arg_attrs, $res_attrs)
             attr-dict-with-keyword ($body^)?"
        }
        "memref.alloca_scope" => "custom<Results>(type(results)) $bodyRegion attr-dict",
        "memref.distinct_objects" => {
            "$operands attr-dict `:` type($operands) custom<Same>(type($operands), type($results))"
        }
        "memref.dma_start" => "custom<DmaStart>($operands, type($operands))",
        "memref.generic_atomic_rmw" => {
            "$memref `[` $indices `]` `:` type($memref) $atomic_body attr-dict"
        }
        "memref.prefetch" => {
            "$memref `[` $indices `]` `,` custom<Access>($isWrite) `,`
             `locality` `<` $localityHint `>` `,` custom<Cache>($isDataCache) `:` type($memref)"
        }
        "memref.transpose" => {
            "$in custom<BareAffineMap>($permutation) attr-dict `:` type($in) `to` type(results)"
        }
        "scf.execute_region" => {
            "custom<Results>(type(results)) (`no_inline` $no_inline^)? $region attr-dict"
        }
        "scf.for" => {
            "(`unsigned` $unsignedCmp^)? custom<InductionVariable>(type($lowerBound))
             `=` $lowerBound `to` $upperBound `step` $step
             custom<IterArgs>(type($initArgs), type($results))
             custom<InductionType>(type($lowerBound)) $region attr-dict"
        }
        "scf.forall" => {
            "custom<InductionVariables>($outputs)
             custom<ForallBounds>($dynamicLowerBound, $staticLowerBound,
                 $dynamicUpperBound, $staticUpperBound, $dynamicStep, $staticStep)
             custom<SharedOuts>(type($outputs), type($results)) $region attr-dict"
        }
        "scf.forall.in_parallel" => "$region attr-dict",
        "scf.if" => {
            "$condition custom<Results>(type(results)) $thenRegion (`else` $elseRegion^)? attr-dict"
        }
        "scf.parallel" => {
            "custom<ParallelVariables>() `=` `(` $lowerBound `)` `to` ` ` `(` $upperBound `)`
             `step` ` ` `(` $step `)` (`init` ` ` `(` $initVals^ `)`)?
             custom<Results>(type(results)) custom<Same>(type(results), type($initVals))
             $region attr-dict"
        }
        "scf.while" => {
            "custom<WhileHead>(type($inits), type(results)) $before `do` $after
             attr-dict-with-keyword"
        }
        _ => return None,
    })
}

impl Syntax {
    /// The syntax of the op `name`, if it is read and printed natively.
    pub(in crate::ir) fn compile(cx: &Context, name: &str, facts: &OpFacts) -> Option<Self> {
        is_native(name).then_some(())?;
        let mut compiler = Compiler {
            cursor: Cursor::new(written_here(name).or(facts.format.as_deref())?),
            facts,
            typed: vec![false; facts.operands.len() + facts.results.len()],
            placed: vec![false; facts.attributes.len()],
            has_dictionary: false,
        };
        let mut elements = Vec::new();
        while !compiler.cursor.is_done() {
            elements.push(compiler.element()?);
        }
        let default = |attribute: &AttrFacts| {
            let text = attribute.default.as_ref()?;
            cx.parse_attr(text).ok().filter(|_| attribute.presence == Presence::Defaulted)
        };
        let integer_type = |form: &AttrForm| match form {
            AttrForm::Int(ty) | AttrForm::IntArray(ty) => cx.parse_type(ty).ok(),
            AttrForm::Enum(cases) if !cases.storage.contains('$') => {
                cx.parse_type(&cases.storage).ok()
            }
            _ => None,
        };
        Some(Self {
            elements,
            inferences: compiler.inferences(cx)?,
            placed: compiler.placed,
            defaults: facts.attributes.iter().map(default).collect(),
            integer_types: facts.attributes.iter().map(|it| integer_type(&it.form)).collect(),
            has_dictionary: compiler.has_dictionary,
            default_dialect: DEFAULT_DIALECTS.iter().find(|it| it.0 == name).map_or("", |it| it.1),
        })
    }
}

struct Compiler<'a> {
    cursor: Cursor<'a>,
    facts: &'a OpFacts,
    /// For each slot, whether its types are known.
    typed: Vec<bool>,
    placed: Vec<bool>,
    has_dictionary: bool,
}

impl Compiler<'_> {
    fn element(&mut self) -> Option<Element> {
        let cursor = &mut self.cursor;
        if cursor.peek() == b'`' {
            let length = cursor.text[cursor.at + 1..].find('`')?;
            return Some(match &cursor.take_to(cursor.at + length + 2)[1..=length] {
                "" => Element::Space(false),
                " " => Element::Space(true),
                "\\n" => Element::Newline,
                literal => Element::Literal(literal.into()),
            });
        }
        if cursor.eat(b'(') {
            return self.optional();
        }
        if cursor.eat(b'$') {
            return self.variable();
        }
        if let Some(form) =
            ["attr-dict-with-keyword", "attr-dict"].iter().position(|it| cursor.eat_token(it))
        {
            self.has_dictionary = true;
            return Some(Element::Dictionary { keyword: form == 0 });
        }
        if cursor.eat_token("custom") {
            return self.directive();
        }
        let form =
            ["functional-type", "type", "ref"].into_iter().find(|it| cursor.eat_token(it))?;
        self.take(b'(')?;
        let element = match form {
            "ref" => self.element()?,
            "type" => Element::Types(self.slots()?),
            _ => {
                let inputs = self.slots()?;
                self.take(b',')?;
                Element::FunctionType(inputs, self.slots()?)
            }
        };
        self.take(b')').map(|()| element)
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        self.cursor.eat(byte).then_some(())
    }

    fn optional(&mut self) -> Option<Element> {
        let (mut elements, mut anchor) = (Vec::new(), None);
        while !self.cursor.eat(b')') {
            elements.push(self.element()?);
            if self.cursor.eat(b'^') {
                anchor = Some(elements.len() - 1);
            }
        }
        self.take(b'?')?;
        Some(Element::Optional { elements, anchor: anchor? })
    }

    fn variable(&mut self) -> Option<Element> {
        let (facts, name) = (self.facts, self.cursor.word("").ok()?);
        if let Some(at) = self.attribute(name) {
            self.placed[at] = true;
            return Some(Element::Attribute(at));
        }
        let find = |groups: &[Group]| groups.iter().position(|it| &*it.name == name);
        (find(&facts.operands).map(Element::Operands))
            .or(find(&facts.regions).map(Element::Regions))
            .or(find(&facts.successors).map(Element::Successor))
    }

    fn attribute(&self, name: &str) -> Option<usize> {
        self.facts.attributes.iter().position(|attribute| &*attribute.name == name)
    }

    fn slot(&self, name: &str) -> Option<usize> {
        self.facts.operands.iter().chain(&self.facts.results).position(|it| &*it.name == name)
    }

    /// `$group`, `operands` or `results`, as the argument of a directive that gives types.
    fn slots(&mut self) -> Option<Slots> {
        let operands = self.facts.operands.len();
        let slots = match (self.cursor.eat(b'$'), self.cursor.word("").ok()?) {
            (true, name) => self.slot(name).map(|slot| slot..slot + 1)?,
            (false, "operands") => 0..operands,
            (false, "results") => operands..self.typed.len(),
            _ => return None,
        };
        self.typed[slots.clone()].fill(true);
        Some(slots).filter(|slots| !slots.is_empty())
    }

    fn directive(&mut self) -> Option<Element> {
        self.take(b'<')?;
        let name = self.cursor.word("").ok()?;
        let mut known = directives::ALL.iter().chain(loops::ALL).chain([&function::SIGNATURE]);
        let directive = known.find(|directive| directive.name == name)?;
        self.take(b'>').and_then(|()| self.take(b'('))?;
        let mut arguments = Vec::new();
        while !self.cursor.eat(b')') {
            arguments.push(match self.element()? {
                Element::Operands(at) | Element::Attribute(at) => at,
                Element::Regions(at) | Element::Successor(at) => at,
                Element::Types(slots) => slots.start,
                _ => return None,
            });
            self.cursor.eat(b',');
        }
        // A directive that reads lists of operands also reads their sizes.
        for sizes in
            (0..self.facts.operands.len()).filter_map(|it| super::list_sizes(self.facts, it))
        {
            self.placed[sizes] = true;
        }
        (arguments.len() == directive.arguments).then_some(Element::Directive(directive, arguments))
    }

    /// How to find the types that the format leaves out; none if some cannot be found.
    fn inferences(&mut self, cx: &Context) -> Option<Vec<(usize, Inference)>> {
        let facts = self.facts;
        let mut candidates = Vec::new();
        for (slot, group) in facts.operands.iter().chain(&facts.results).enumerate() {
            let fixed = group.fixed_type.as_ref().and_then(|text| cx.parse_type(text).ok());
            candidates.extend(fixed.map(|ty| (slot, Inference::Fixed(ty))));
        }
        let mut relate = |from, to, derivation| {
            candidates.push((to, Inference::Derived(from, derivation)));
            if derivation == Derivation::Same {
                candidates.push((from, Inference::Derived(to, derivation)));
            }
        };
        let alike = match facts.traits {
            traits if traits.contains(Traits::SAME_TYPES) => self.typed.len(),
            traits if traits.contains(Traits::SAME_OPERAND_TYPES) => facts.operands.len(),
            _ => 0,
        };
        (1..alike).for_each(|slot| relate(0, slot, Derivation::Same));
        let mut from_attributes = Vec::new();
        for relation in &facts.relations {
            match (
                self.slot(&relation.from),
                self.attribute(&relation.from),
                self.slot(&relation.to),
            ) {
                (Some(from), _, Some(to)) => relate(from, to, relation.derivation),
                (_, Some(from), Some(to)) => from_attributes.push((to, Inference::Attribute(from))),
                _ => {}
            }
        }
        candidates.extend(from_attributes);

        let mut inferences = Vec::new();
        while self.typed.contains(&false) {
            let ready = candidates.iter().position(|(slot, inference)| match inference {
                Inference::Derived(from, _) => self.typed[*from] && !self.typed[*slot],
                _ => !self.typed[*slot],
            })?;
            self.typed[candidates[ready].0] = true;
            inferences.push(candidates.remove(ready));
        }
        Some(inferences)
    }
}
