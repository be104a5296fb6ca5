//! Prints an op by its format, if reading the text would give the same op.

use std::ops::Range;

use smallvec::SmallVec;

use super::attributes::ints_of;
use super::{Element, Inference, SEGMENT_SIZES, Slots, Syntax, derive, is_single};
use crate::ir::facts::{Arity, Group};
use crate::ir::print::{Elided, Named, Printer, Writer};
use crate::ir::read::Types;
use crate::ir::{Attr, AttrKind, Context, Op, OpFacts, RegionId, Text, Traits, Type, Value};

/// An op, taken apart as its facts describe it, and the state of the line that it is printed on.
pub(super) struct View<'v> {
    pub op: &'v Op,
    pub facts: &'v OpFacts,
    pub syntax: &'v Syntax,
    /// The body that the op is in.
    pub named: &'v Named<'v>,
    /// The body that its regions are in.
    pub inner: &'v Named<'v>,
    pub regions: &'v [RegionId],
    /// As the facts list them.
    pub attributes: SmallVec<[Option<Attr>; 6]>,
    /// How many arguments of the first region have been printed ahead of it.
    pub named_arguments: usize,
    /// Where the values of each slot are among the operands or among the results.
    positions: SmallVec<[Range<usize>; 6]>,
    /// The attributes that have no place of their own.
    unplaced: Vec<&'v (Text, Attr)>,
    /// The first bytes of the optional parts that were left out since the last token.
    left_out: SmallVec<[u8; 4]>,
    wants_space: bool,
    after_punctuation: bool,
}

impl<'v> View<'v> {
    /// Sorts out the op's attributes; none if one could not be told from another when read back.
    fn sort_attributes(&mut self, cx: &'v Context) -> Option<()> {
        let (facts, syntax) = (self.facts, self.syntax);
        let AttrKind::Dict(properties) = cx.attr(self.op.properties) else { return None };
        let is_sizes =
            |name: &str| name == SEGMENT_SIZES && facts.traits.contains(Traits::OPERAND_SEGMENTS);
        for entry in properties {
            if is_sizes(&entry.0) {
                ints_of(cx, 32, entry.1)?;
                continue;
            }
            let at = facts.attributes.iter().position(|known| *known.name == *entry.0)?;
            if syntax.defaults[at] != Some(entry.1) {
                self.attributes[at] = Some(entry.1);
                self.unplaced.extend((!syntax.placed[at]).then_some(entry));
            }
        }
        for entry in cx.entries(self.op.attributes) {
            (facts.attribute(&entry.0).is_none() && !is_sizes(&entry.0)).then_some(())?;
            self.unplaced.push(entry);
        }
        self.unplaced.sort_by_key(|entry| &*entry.0);
        (syntax.has_dictionary || self.unplaced.is_empty()).then_some(())
    }

    /// Whether the types that the text leaves out are those that reading it would infer.
    fn types_follow(&self, cx: &Context) -> bool {
        self.syntax.inferences.iter().all(|(slot, inference)| {
            let actual = self.types(*slot);
            match *inference {
                Inference::Fixed(ty) => actual.iter().all(|&it| it == ty),
                Inference::Attribute(at) => {
                    self.attributes[at].and_then(|it| cx.attr(it).ty()).as_slice() == &actual[..]
                }
                Inference::Derived(from, how) => derive(cx, &self.types(from), how) == Some(actual),
            }
        })
    }

    /// The operands of a group.
    pub fn operands(&self, group: usize) -> &'v [Value] {
        &self.op.operands[self.positions[group].clone()]
    }

    /// The types of the values of a slot.
    pub fn types(&self, slot: usize) -> Types {
        let is_operand = slot < self.facts.operands.len();
        let value = |at| if is_operand { self.op.operands[at] } else { self.op.result(at) };
        self.positions[slot].clone().map(|at| self.named.body.type_of(value(at))).collect()
    }

    fn all_types(&self, slots: &Slots) -> Types {
        slots.clone().flat_map(|slot| self.types(slot)).collect()
    }

    /// The regions of a group. Only the last group can have any number.
    pub fn regions_of(&self, group: usize) -> &'v [RegionId] {
        let end = if self.facts.regions[group].arity == Arity::One {
            group + 1
        } else {
            self.regions.len()
        };
        &self.regions[group..end]
    }

    /// The arguments of the first region, if it has a block.
    pub fn entry_arguments(&self) -> Option<&'v [Value]> {
        let body = self.inner.body;
        Some(&body[*body[*self.regions.first()?].blocks.first()?].arguments)
    }

    /// Prints the name of the next argument of the first region, which must be a `ty`.
    pub fn name_argument(&mut self, w: &mut Writer, ty: Type) -> Option<()> {
        let (body, argument) =
            (self.inner.body, *self.entry_arguments()?.get(self.named_arguments)?);
        (body.type_of(argument) == ty && body.location_of(argument).written.is_none())
            .then_some(())?;
        self.inner.value(w, argument);
        self.named_arguments += 1;
        Some(())
    }

    /// Prints values with commas between them.
    pub fn values(&self, w: &mut Writer, values: &[Value]) {
        w.commas(values, |w, &value| self.named.value(w, value));
    }

    /// Prints what MLIR puts before a variable: a space, unless a bracket has just opened.
    pub fn space(&mut self, w: &mut Writer) {
        if self.wants_space || !self.after_punctuation {
            w.out.push(' ');
        }
        (self.wants_space, self.after_punctuation) = (true, false);
        self.left_out.clear();
    }

    /// Notes that a part that starts with `byte` could have stood here.
    pub fn leave_out(&mut self, byte: u8) {
        self.left_out.push(byte);
    }

    fn literal(&mut self, w: &mut Writer, token: &str) {
        let tight = if self.after_punctuation { ">)}]," } else { "<>(){}[]," };
        let among =
            |marks: &str| matches!(token.as_bytes(), [one] if marks.as_bytes().contains(one));
        if self.wants_space && !among(tight) {
            w.out.push(' ');
        }
        w.text(token);
        self.wants_space = !among("<({[");
        self.after_punctuation = !token.starts_with(|first: char| first.is_ascii_alphabetic());
        self.left_out.clear();
    }

    /// Whether `element` has anything of the op's to show.
    fn has_content(&self, element: &Element) -> bool {
        match element {
            Element::Operands(group) => !self.positions[*group].is_empty(),
            Element::Types(slots) => slots.clone().any(|slot| !self.positions[slot].is_empty()),
            Element::Attribute(at) => self.attributes[*at].is_some(),
            Element::Regions(group) => {
                self.regions_of(*group).iter().any(|&it| !self.inner.body[it].blocks.is_empty())
            }
            Element::Optional { elements, .. } => elements.iter().any(|it| self.has_content(it)),
            _ => false,
        }
    }

    /// Whether its regions and successors are as many as its facts say, and fit its format.
    fn has_declared_shape(&self) -> bool {
        let fits = |groups: &[Group], count: usize| {
            let required = groups.iter().filter(|group| group.arity == Arity::One).count();
            count == required || (count > required && required < groups.len())
        };
        let has_blocks = |&region: &RegionId| !self.inner.body[region].blocks.is_empty();
        // Custom syntax gives a block to each region that it spells out.
        let spelled_out = |element: &Element| match element {
            Element::Regions(group) => self.regions_of(*group).iter().all(has_blocks),
            _ => true,
        };
        let mut entries = self.regions.iter().filter_map(|&it| self.inner.body[it].blocks.first());
        !entries.any(|&entry| self.inner.is_successor(entry))
            && fits(&self.facts.successors, self.op.successors.len())
            && fits(&self.facts.regions, self.regions.len())
            && (self.regions.is_empty() || self.syntax.elements.iter().all(spelled_out))
    }
}

impl<'a> Printer<'a> {
    /// Prints `op` from its name on; none if it has to be generic. `next` follows it in its block.
    pub(in crate::ir) fn custom_op(
        &mut self,
        named: &Named,
        op: &Op,
        next: Option<&Op>,
    ) -> Option<()> {
        let cx = self.w.cx;
        let (facts, syntax) = (cx.facts(op.name), cx.syntax(op.name)?);
        let mut positions: SmallVec<_> = facts.operand_segments(cx, op)?.into_iter().collect();
        positions.extend(facts.result_segments(cx, op)?);
        let short = cx
            .name(op.name)
            .split_once('.')
            .filter(|(dialect, rest)| *dialect == self.default_dialect && !rest.contains('.'));
        self.w.text(short.map_or(cx.name(op.name), |parts| parts.1));

        let outer = std::mem::replace(&mut self.default_dialect, syntax.default_dialect);
        let mut result = None;
        self.with_regions(named, op, &mut |this, inner, regions| {
            let mut view = View {
                op,
                facts,
                syntax,
                named,
                inner,
                regions,
                attributes: SmallVec::from_elem(None, facts.attributes.len()),
                named_arguments: 0,
                positions: std::mem::take(&mut positions),
                unplaced: Vec::new(),
                left_out: SmallVec::new(),
                wants_space: true,
                after_punctuation: false,
            };
            result = this.whole_op(cx, &mut view, next);
        });
        self.default_dialect = outer;
        result
    }

    fn whole_op<'v>(
        &mut self,
        cx: &'v Context,
        view: &mut View<'v>,
        next: Option<&Op>,
    ) -> Option<()> {
        view.sort_attributes(cx)?;
        (view.has_declared_shape() && view.types_follow(cx) && self.terminators_fit(view))
            .then_some(())?;
        self.elements(view, &view.syntax.elements)?;
        // The start of the next op must not pass for an optional part of this one.
        let start = next.map(|next| if next.results().len() > 0 { b'%' } else { b'"' });
        let is_closed = view.op.location.written.is_some();
        let generic_next = |next: &Op| cx.syntax(next.name).is_none();
        let clash = start.is_some_and(|start| view.left_out.contains(&start))
            && (start == Some(b'%') || next.is_some_and(generic_next));
        (is_closed || !clash).then_some(())
    }

    /// Whether reading would add no terminator that the regions do not have.
    fn terminators_fit(&self, view: &View) -> bool {
        let body = view.inner.body;
        view.facts.implicit_terminator.is_none()
            || view.regions.iter().filter_map(|&region| body[region].blocks.last()).all(|&block| {
                body[block].ops.last().is_some_and(|&last| self.is_terminator(&body[last]))
            })
    }

    fn is_terminator(&self, op: &Op) -> bool {
        self.w.cx.facts(op.name).traits.contains(Traits::TERMINATOR)
    }

    fn elements(&mut self, view: &mut View, elements: &[Element]) -> Option<()> {
        elements.iter().try_for_each(|element| self.element(view, element))
    }

    fn element(&mut self, view: &mut View, element: &Element) -> Option<()> {
        let w = &mut self.w;
        match element {
            Element::Literal(token) => view.literal(w, token),
            Element::Space(present) => {
                w.text(if *present { " " } else { "" });
                (view.wants_space, view.after_punctuation) = (false, true);
            }
            Element::Newline => {
                w.text("\n");
                self.start_line(0);
            }
            Element::Operands(group) => {
                view.space(w);
                view.values(w, view.operands(*group));
            }
            Element::Attribute(at) => self.placed_attribute(view, *at)?,
            Element::Regions(group) if view.regions_of(*group).is_empty() => view.leave_out(b'{'),
            Element::Regions(group) => {
                for (index, &region) in view.regions_of(*group).iter().enumerate() {
                    self.w.text(if index == 0 { "" } else { "," });
                    view.space(&mut self.w);
                    self.custom_region(view, region, true)?;
                }
            }
            Element::Successor(at) => {
                view.space(w);
                view.named.block(w, view.op.successors[*at]);
            }
            Element::Types(slots) => {
                let types = view.all_types(slots);
                (types.len() == 1 || !(types.is_empty() || is_single(view.facts, slots)))
                    .then_some(())?;
                view.space(w);
                w.commas(types, Writer::ty);
            }
            Element::FunctionType(inputs, results) => {
                view.space(w);
                w.function_type(&view.all_types(inputs), &view.all_types(results));
            }
            Element::Dictionary { .. } if view.unplaced.is_empty() => {}
            Element::Dictionary { keyword } => {
                (*keyword || !view.left_out.contains(&b'{')).then_some(())?;
                w.text(if *keyword { " attributes " } else { " " });
                w.entries(view.unplaced.iter().copied());
                view.left_out.clear();
            }
            Element::Optional { elements, anchor } if view.has_content(&elements[*anchor]) => {
                self.elements(view, elements)?;
            }
            Element::Optional { elements, .. } => {
                (!view.has_content(element)).then_some(())?;
                match elements[0] {
                    Element::Operands(_) => view.leave_out(b'%'),
                    Element::Attribute(_) => view.leave_out(b'"'),
                    _ => {}
                }
            }
            Element::Directive(directive, arguments) => (directive.print)(self, view, arguments)?,
        }
        Some(())
    }

    /// Prints a region without what reading adds: the entry's label and, if `may_elide`, a bare
    /// terminator.
    pub(super) fn custom_region(
        &mut self,
        view: &mut View,
        region: RegionId,
        may_elide: bool,
    ) -> Option<()> {
        let body = view.inner.body;
        let blocks = &body[region].blocks;
        let entry = &body[*blocks.first()?];
        let named = std::mem::take(&mut view.named_arguments);
        // Without its label, an empty entry block cannot be told from the block after it.
        let is_clear = blocks.len() == 1 || !entry.ops.is_empty();
        (named == 0 || (named == entry.arguments.len() && is_clear)).then_some(())?;
        let is_implicit = |op: &Op| {
            view.facts.implicit_terminator.as_deref() == Some(self.w.cx.name(op.name))
                && self.w.cx.facts(op.name).regions.iter().all(|it| it.arity != Arity::One)
                && (op.operands.is_empty() && op.results().len() == 0 && op.successors.is_empty())
                && (op.properties, op.attributes, op.location.written)
                    == (Attr::EMPTY, Attr::EMPTY, None)
                && !op.has_regions()
        };
        let mut last_two = entry.ops.iter().rev().map(|&op| &body[op]);
        let terminator = (may_elide && blocks.len() == 1)
            && last_two.next().is_some_and(is_implicit)
            && !last_two.next().is_some_and(|before| self.is_terminator(before));
        let elided = Elided { entry: named == entry.arguments.len() && is_clear, terminator };
        self.region(view.inner, region, elided);
        Some(())
    }
}
