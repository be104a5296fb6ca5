//! Reads an op by its format.

use smallvec::SmallVec;

use super::{DEFAULT_DIALECTS, Element, Inference, Slots, Syntax, derive};
use crate::ir::facts::Arity;
use crate::ir::read::{Argument, Fault, Parsed, Reader, RegionSyntax, Types, Uses, fail};
use crate::ir::{Attr, AttrKind, Dialects, Location, Op, OpFacts, OpName, RegionId, Regions};
use crate::ir::{Text, Traits, Type};

/// What has been read of an op.
pub(super) struct Draft<'a> {
    pub facts: &'a OpFacts,
    pub syntax: &'a Syntax,
    pub op: Op,
    /// By group.
    pub operands: SmallVec<[Uses<'a>; 3]>,
    /// By slot.
    pub types: SmallVec<[Types; 4]>,
    /// As the facts list them.
    pub attributes: SmallVec<[Option<Attr>; 6]>,
    /// Each with its group.
    pub regions: SmallVec<[(usize, RegionId); 2]>,
    /// Those of the entry block of the next region.
    pub arguments: Vec<Argument<'a>>,
}

impl<'a> Reader<'a> {
    /// An op in custom syntax, from its name on.
    pub(in crate::ir) fn custom_op(
        &mut self,
        location: Location,
        results: &mut Types,
    ) -> Parsed<Op> {
        let (start, word) = (self.cursor.at, self.cursor.word("an op")?);
        let (name, syntax) = match self.caches.syntaxes.get(word) {
            Some(&known) => known,
            None => self.new_custom_name(word, start)?,
        };
        let facts = self.cx.facts(name);
        let mut draft = Draft {
            facts,
            syntax,
            op: Op::new(name, location),
            operands: facts.operands.iter().map(|_| Uses::new()).collect(),
            types: facts.operands.iter().chain(&facts.results).map(|_| Types::new()).collect(),
            attributes: SmallVec::from_elem(None, facts.attributes.len()),
            regions: SmallVec::new(),
            arguments: Vec::new(),
        };
        self.elements(&mut draft, &syntax.elements)?;
        self.infer_types(&mut draft, start)?;
        self.finish_operands(&mut draft, start)?;
        self.finish_properties(&mut draft, start)?;
        self.finish_regions(&mut draft)?;
        results.extend(draft.types[facts.operands.len()..].iter().flatten().copied());
        Ok(draft.op)
    }

    #[cold]
    fn new_custom_name(&mut self, word: &'a str, start: usize) -> Parsed<(OpName, &'a Syntax)> {
        let full = if word.contains('.') {
            word.to_owned()
        } else {
            let exists = |(dialect, name): &(&str, String)| {
                Dialects::builtin_ops(dialect).any(|it| it == name)
            };
            match DEFAULT_DIALECTS.iter().map(|it| (it.1, format!("{}.{word}", it.1))).find(exists)
            {
                Some((_, name)) => name,
                None => return fail(start, format_args!("unknown op '{word}'")),
            }
        };
        let name = self.cx.intern_name(&full);
        let Some(syntax) = self.cx.syntax(name) else {
            let message = match super::is_native(&full) {
                true => format!("unknown op '{full}'"),
                false => format!("the custom syntax of '{full}' needs a host tool"),
            };
            return Err(Box::new(Fault { offset: start, message, foreign_op: Some(full) }));
        };
        self.style.custom = true;
        self.caches.syntaxes.insert(word, (name, syntax));
        Ok((name, syntax))
    }

    fn elements(&mut self, draft: &mut Draft<'a>, elements: &[Element]) -> Parsed<()> {
        elements.iter().try_for_each(|element| self.format_element(draft, element))
    }

    fn format_element(&mut self, draft: &mut Draft<'a>, element: &Element) -> Parsed<()> {
        let facts = draft.facts;
        match element {
            Element::Literal(token) => self.cursor.expect_token(token)?,
            Element::Space(_) | Element::Newline => {}
            Element::Operands(group) => match facts.operands[*group].arity {
                Arity::One | Arity::Optional => draft.operands[*group].push(self.operand()?),
                _ => self.operands(&mut draft.operands[*group])?,
            },
            Element::Attribute(at) => {
                draft.attributes[*at] = Some(self.placed_attribute(draft, *at)?)
            }
            Element::Regions(group) if facts.regions[*group].arity == Arity::One => {
                self.draft_region(draft, *group)?;
            }
            Element::Regions(group) => {
                let mut more = self.cursor.sees_brace();
                while more {
                    self.draft_region(draft, *group)?;
                    more = self.cursor.eat(b',');
                }
            }
            Element::Successor(_) => draft.op.successors.push(self.successor()?),
            Element::Types(slots) => {
                let mut types = Types::new();
                match super::is_single(facts, slots) {
                    true => types.push(self.ty()?),
                    false => self.type_list(&mut types)?,
                }
                draft.assign_types(slots, &types);
            }
            Element::FunctionType(input_slots, result_slots) => {
                let (inputs, results) = self.signature()?;
                draft.assign_types(input_slots, inputs);
                draft.assign_types(result_slots, results);
            }
            Element::Dictionary { keyword: false } => {
                draft.op.attributes = self.optional_dictionary()?
            }
            Element::Dictionary { keyword: true } => {
                if self.cursor.eat_token("attributes") {
                    draft.op.attributes = self.dictionary()?;
                }
            }
            Element::Optional { elements, .. } => {
                let first = elements.iter().find(|it| !matches!(it, Element::Space(_)));
                if first.is_some_and(|first| self.sees_element(facts, first)) {
                    self.elements(draft, elements)?;
                }
            }
            Element::Directive(directive, arguments) => (directive.read)(self, draft, arguments)?,
        }
        Ok(())
    }

    /// Whether `element`, which opens an optional group, comes next.
    fn sees_element(&self, facts: &OpFacts, element: &Element) -> bool {
        match element {
            Element::Literal(token) => self.cursor.sees(token),
            Element::Operands(_) => self.cursor.peek() == b'%',
            Element::Regions(_) => self.cursor.sees_brace(),
            Element::Attribute(at) => self.sees_attribute(&facts.attributes[*at].form),
            _ => false,
        }
    }

    /// One region of `group`, which gets the arguments that were named for it and its terminator.
    pub(super) fn draft_region(&mut self, draft: &mut Draft<'a>, group: usize) -> Parsed<()> {
        let arguments = std::mem::take(&mut draft.arguments);
        if draft.facts.traits.contains(Traits::ISOLATED) {
            draft.op.regions = self.regions(draft.facts, RegionSyntax::One(arguments))?;
            return Ok(());
        }
        let region = self.region_with_block(&arguments)?;
        draft.regions.push((group, region));
        if let Some(name) = &draft.facts.implicit_terminator {
            self.terminate(region, self.cx.intern_name(name), draft.op.location);
        }
        Ok(())
    }

    fn terminate(&mut self, region: RegionId, terminator: OpName, location: Location) {
        let (cx, body) = (self.cx, &mut self.scope.body);
        let Some(&block) = body[region].blocks.last() else { return };
        let last = body[block].ops.last().map(|&op| cx.facts(body[op].name));
        if last.is_some_and(|facts| facts.traits.contains(Traits::TERMINATOR)) {
            return;
        }
        let mut op = Op::new(terminator, location);
        let required = cx.facts(terminator).regions.iter().filter(|it| it.arity == Arity::One);
        let empty_region = |_| {
            let (region, block) = (body.add_region(), body.add_block());
            body[region].blocks.push(block);
            region
        };
        op.regions = Regions::Inline(required.map(empty_region).collect());
        self.scope.append(block, op, &[]);
    }

    fn infer_types(&self, draft: &mut Draft, start: usize) -> Parsed<()> {
        for (slot, inference) in &draft.syntax.inferences {
            let types = match *inference {
                Inference::Fixed(ty) => {
                    Some(Types::from_elem(ty, draft.operands.get(*slot).map_or(1, Uses::len)))
                }
                Inference::Attribute(at) => {
                    let ty = draft.attributes[at].and_then(|attr| self.cx.attr(attr).ty());
                    ty.map(|ty| Types::from_slice(&[ty]))
                }
                Inference::Derived(from, how) => derive(self.cx, &draft.types[from], how),
            };
            let Some(types) = types else {
                let name = self.cx.name(draft.op.name);
                return match *inference {
                    Inference::Derived(from, _) if !draft.types[from].is_empty() => {
                        let ty = self.show(draft.types[from][0]);
                        fail(start, format_args!("'{name}' cannot take the type '{ty}'"))
                    }
                    _ => fail(start, format_args!("'{name}' needs a value that has a type")),
                };
            };
            draft.types[*slot] = types;
        }
        Ok(())
    }

    fn finish_operands(&mut self, draft: &mut Draft<'a>, start: usize) -> Parsed<()> {
        for (uses, types) in draft.operands.iter().zip(&draft.types) {
            self.resolve_all(uses, types, start, &mut draft.op)?;
        }
        Ok(())
    }

    fn finish_properties(&mut self, draft: &mut Draft, start: usize) -> Parsed<()> {
        let (cx, facts) = (self.cx, draft.facts);
        let segmented = facts.traits.contains(Traits::OPERAND_SEGMENTS);
        if segmented || draft.attributes.iter().any(Option::is_some) {
            let sizes = draft.operands.iter().filter(|_| segmented).map(|uses| uses.len() as u32);
            let values = draft.attributes.iter().map(|attr| attr.map_or(u32::MAX, |attr| attr.0));
            let key = (draft.op.name, values.chain(sizes.clone()).collect());
            draft.op.properties = *self.caches.properties.entry(key).or_insert_with(|| {
                let named = facts.attributes.iter().zip(&draft.attributes);
                let mut entries: Vec<(Text, Attr)> = named
                    .filter_map(|(facts, &value)| Some(((*facts.name).into(), value?)))
                    .collect();
                if segmented {
                    let values = sizes.map(i64::from).collect();
                    let sizes = AttrKind::IntArray { element: cx.int_type(32), values };
                    entries.push((super::SEGMENT_SIZES.into(), cx.intern_attr(sizes)));
                }
                cx.dict(entries)
            });
        }
        if draft.op.attributes != Attr::EMPTY {
            self.modernize(&mut draft.op, facts);
            let mut names = cx.entries(draft.op.attributes).iter().map(|entry| &entry.0);
            if let Some(name) = names.find(|it| cx.entry(draft.op.properties, it).is_some()) {
                return fail(start, format_args!("the attribute '{name}' is given twice"));
            }
        }
        Ok(())
    }

    fn finish_regions(&mut self, draft: &mut Draft<'a>) -> Parsed<()> {
        if draft.facts.regions.is_empty() || draft.op.has_regions() {
            return Ok(());
        }
        if draft.facts.traits.contains(Traits::ISOLATED) {
            draft.op.regions = self.regions(draft.facts, RegionSyntax::Absent)?;
            return Ok(());
        }
        for (group, facts) in draft.facts.regions.iter().enumerate() {
            if facts.arity == Arity::One && draft.regions.iter().all(|read| read.0 != group) {
                draft.regions.push((group, self.scope.body.add_region()));
            }
        }
        draft.regions.sort_by_key(|read| read.0);
        draft.op.regions = Regions::Inline(draft.regions.iter().map(|read| read.1).collect());
        Ok(())
    }
}

impl Draft<'_> {
    /// Shares `types` out among `slots`. The last slot takes all that are left.
    fn assign_types(&mut self, slots: &Slots, mut types: &[Type]) {
        for slot in slots.clone() {
            let wanted = self.operands.get(slot).filter(|_| slot + 1 < slots.end).map(Uses::len);
            let own;
            (own, types) = types.split_at(wanted.unwrap_or(usize::MAX).min(types.len()));
            self.types[slot] = Types::from_slice(own);
        }
    }
}
