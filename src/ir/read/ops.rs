//! Reads ops in generic form, and the blocks and regions of all ops.

use smallvec::SmallVec;

use super::scope::{Argument, Use};
use super::{Parsed, Reader, Types, fail};
use crate::ir::lexical::respell;
use crate::ir::limits::{MAX_REGION_DEPTH, descend};
use crate::ir::style::{Dictionaries, Placement};
use crate::ir::{
    Attr, AttrKind, BlockId, Body, Location, Op, OpFacts, OpName, RegionId, Regions, Traits, Type,
};

pub(in crate::ir) type Uses<'a> = SmallVec<[Use<'a>; 4]>;

/// How the regions of an op are written.
pub(in crate::ir) enum RegionSyntax<'a> {
    /// `({...}, {...})`.
    List,
    /// `{...}`, after the arguments of its entry block. It has a block even if nothing is in it.
    One(Vec<Argument<'a>>),
    /// Not at all, for one region without blocks.
    Absent,
}

/// An op name as it is written, with what has been seen of it.
#[derive(Clone, Copy)]
pub(super) struct Spelled<'a> {
    pub name: OpName,
    pub facts: &'a OpFacts,
    placement: Placement,
}

impl<'a> Reader<'a> {
    /// Reads an op with the names of its results, and appends it to `block`.
    pub(super) fn operation(&mut self, block: BlockId) -> Parsed<()> {
        let start = self.cursor.at;
        let mut names = SmallVec::<[(&str, u32, i64); 2]>::new();
        while self.cursor.peek() == b'%' {
            let (offset, name) = (self.cursor.at, self.cursor.name(b'%', "a result name")?);
            let count = if self.cursor.eat(b':') { self.cursor.natural("a count")? } else { 1 };
            if count == 0 {
                return fail(offset, "a name must stand for at least one result");
            }
            names.push((name, offset as u32, count));
            if !self.cursor.eat(b',') {
                self.cursor.expect(b'=')?;
                break;
            } else if self.cursor.peek() != b'%' {
                return self.cursor.expected("a result name");
            }
        }

        let location = Location { written: None, offset: start as u32 };
        let mut results = Types::new();
        let mut op = match self.cursor.peek() {
            b'"' => self.generic_op(location, &mut results)?,
            _ if self.cursor.peek_word().is_empty() => {
                return self.cursor.expected_at(self.cursor.at, "an op");
            }
            _ => self.custom_op(location, &mut results)?,
        };
        op.location.written = self.trailing_location()?;

        let named = names.iter().fold(0i64, |sum, name| sum.saturating_add(name.2));
        if !names.is_empty() && named != results.len() as i64 {
            let count = results.len();
            return fail(start, format_args!("the op has {count} results, but {named} are named"));
        }
        let id = self.scope.append(block, op, &results);
        let mut next = 0;
        for (name, offset, count) in names {
            self.define(name, offset, self.scope.body[id].result(next), count as u32);
            next += count as usize;
        }
        Ok(())
    }

    fn generic_op(&mut self, location: Location, results: &mut Types) -> Parsed<Op> {
        let written = self.cursor.string()?;
        let spelled = match self.caches.names.get(written) {
            Some(&spelled) => spelled,
            None => self.new_op_name(written, location)?,
        };
        let mut op = Op::new(spelled.name, location);
        let mut uses = Uses::new();
        self.cursor.expect(b'(')?;
        self.operands(&mut uses)?;
        self.cursor.expect(b')')?;
        if self.cursor.peek() == b'[' {
            self.list(b'[', b']', &mut |this| this.successor().map(|to| op.successors.push(to)))?;
        }
        if self.cursor.eat(b'<') {
            op.properties = self.properties(spelled.facts)?;
            self.cursor.expect(b'>')?;
        }
        if self.cursor.peek() == b'(' {
            op.regions = self.regions(spelled.facts, RegionSyntax::List)?;
        }
        op.attributes = self.optional_dictionary()?;
        self.note_placement(written, spelled, &mut op);

        self.cursor.expect(b':')?;
        let start = self.cursor.at;
        let (inputs, outputs) = self.signature()?;
        self.resolve_all(&uses, inputs, start, &mut op)?;
        results.extend(outputs.iter().copied());
        Ok(op)
    }

    #[cold]
    fn new_op_name(&mut self, written: &'a str, location: Location) -> Parsed<Spelled<'a>> {
        let Some(name) = respell(written).filter(|name| !name.is_empty()) else {
            return fail(location.offset as usize, "this is not the name of an op");
        };
        let name = self.cx.intern_name(&name);
        let spelled = Spelled { name, facts: self.cx.facts(name), placement: Placement::empty() };
        self.caches.names.insert(written, spelled);
        Ok(spelled)
    }

    /// Any number of operands with commas between them.
    #[inline]
    pub fn operands(&mut self, uses: &mut Uses<'a>) -> Parsed<()> {
        let mut more = self.cursor.peek() == b'%';
        while more {
            uses.push(self.operand()?);
            more = self.cursor.eat(b',');
        }
        Ok(())
    }

    fn properties(&mut self, facts: &OpFacts) -> Parsed<Attr> {
        if self.cursor.peek() != b'{' {
            return self.attribute();
        }
        let dictionary = self.dictionary()?;
        if dictionary == Attr::EMPTY && !facts.traits.contains(Traits::KNOWN) {
            // To MLIR, an op that it does not know with `<{}>` differs from one without.
            return Ok(self.cx.intern_attr(AttrKind::Other { text: "{}".into(), ty: None }));
        }
        Ok(dictionary)
    }

    /// Moves inherent attributes to the properties, and notes where a generic op had them.
    #[inline]
    fn note_placement(&mut self, written: &'a str, spelled: Spelled<'a>, op: &mut Op) {
        let had_properties = op.properties != Attr::EMPTY;
        self.modernize(op, spelled.facts);
        let placement = match had_properties {
            true => Placement::PROPERTIES,
            false if op.properties == Attr::EMPTY => return,
            false => Placement::ATTRIBUTES,
        };
        if !had_properties {
            self.style.old_ops.push(op.location.offset);
        }
        if !spelled.placement.contains(placement) {
            *self.style.placements.entry(op.name).or_default() |= placement;
            let placement = spelled.placement | placement;
            self.caches.names.insert(written, Spelled { placement, ..spelled });
        }
    }

    /// Moves the inherent attributes of `op` to its properties.
    #[inline]
    pub fn modernize(&mut self, op: &mut Op, facts: &OpFacts) {
        let segments = facts.traits.intersects(Traits::OPERAND_SEGMENTS | Traits::RESULT_SEGMENTS);
        if !segments && (op.attributes == Attr::EMPTY || facts.attributes.is_empty()) {
            return;
        }
        let written = Dictionaries { properties: op.properties, attributes: op.attributes };
        let modern = *self.caches.modernized.entry((op.name, written)).or_insert_with(|| {
            let (modern, renamed) = written.modernized(self.cx, facts);
            self.style.old_segment_names |= renamed;
            modern
        });
        (op.properties, op.attributes) = (modern.properties, modern.attributes);
    }

    /// All the regions of an op, in a body of their own if it is isolated.
    pub fn regions(&mut self, facts: &OpFacts, syntax: RegionSyntax<'a>) -> Parsed<Regions> {
        if !facts.traits.contains(Traits::ISOLATED) {
            return self.region_list(&syntax).map(Regions::Inline);
        }
        let id = self.bodies.push(Body::default());
        if let Some(syntax) = self.defer(id, facts, syntax)? {
            self.bodies[id] = self.body(&syntax)?;
        }
        Ok(Regions::Isolated(id))
    }

    pub(super) fn body(&mut self, syntax: &RegionSyntax<'a>) -> Parsed<Body> {
        let outer = std::mem::replace(&mut self.scope, self.spare_scopes.pop().unwrap_or_default());
        self.scope.body.roots = self.region_list(syntax)?;
        let body = self.finish_body();
        self.spare_scopes.push(std::mem::replace(&mut self.scope, outer));
        Ok(body)
    }

    fn region_list(&mut self, syntax: &RegionSyntax<'a>) -> Parsed<SmallVec<[RegionId; 2]>> {
        let mut regions = SmallVec::new();
        match syntax {
            RegionSyntax::List => {
                self.cursor.expect(b'(')?;
                while regions.is_empty() || self.cursor.eat(b',') {
                    regions.push(self.region(&[])?);
                }
                self.cursor.expect(b')')?;
            }
            RegionSyntax::One(arguments) => regions.push(self.region_with_block(arguments)?),
            RegionSyntax::Absent => regions.push(self.scope.body.add_region()),
        }
        Ok(regions)
    }

    /// A region that has a block even if it is written `{}`.
    pub fn region_with_block(&mut self, arguments: &[Argument<'a>]) -> Parsed<RegionId> {
        let region = self.region(arguments)?;
        if self.scope.body[region].blocks.is_empty() {
            let block = self.scope.body.add_block();
            self.scope.body[region].blocks.push(block);
        }
        Ok(region)
    }

    /// `{...}`, whose entry block has `arguments` if there are any.
    pub fn region(&mut self, arguments: &[Argument<'a>]) -> Parsed<RegionId> {
        if self.region_depth == MAX_REGION_DEPTH {
            let message = format_args!("regions nest more than {MAX_REGION_DEPTH} deep");
            return fail(self.cursor.at, message);
        }
        self.region_depth += 1;
        let (mark, outer) = (self.scope.mark(), std::mem::take(&mut self.labels));
        let region = descend(self.region_depth, || self.blocks(arguments))?;
        self.finish_labels(outer);
        self.scope.forget(mark);
        self.region_depth -= 1;
        Ok(region)
    }

    fn blocks(&mut self, arguments: &[Argument<'a>]) -> Parsed<RegionId> {
        let open = self.cursor.at;
        self.cursor.expect(b'{')?;
        let region = self.scope.body.add_region();
        let mut entry = !arguments.is_empty() || !matches!(self.cursor.peek(), b'^' | b'}');
        if entry && self.cursor.peek() == b'^' {
            return fail(
                self.cursor.at,
                "the entry block has no label when its arguments are named",
            );
        }
        while entry || !self.cursor.eat(b'}') {
            let block = if entry { self.scope.body.add_block() } else { self.block_header()? };
            if std::mem::take(&mut entry) {
                arguments.iter().for_each(|argument| self.define_argument(block, argument));
            }
            self.scope.body[region].blocks.push(block);
            while !matches!(self.cursor.peek(), b'^' | b'}') {
                if self.cursor.is_done() {
                    return fail(open, "this '{' is never closed");
                }
                self.operation(block)?;
            }
        }
        Ok(region)
    }

    /// `^name(%a: i32):`.
    fn block_header(&mut self) -> Parsed<BlockId> {
        let block = self.label()?;
        if self.cursor.peek() == b'(' {
            self.list(b'(', b')', &mut |this| {
                let argument = this.typed_argument()?.located(this.trailing_location()?);
                this.define_argument(block, &argument);
                Ok(())
            })?;
        }
        self.cursor.expect(b':')?;
        Ok(block)
    }

    /// `%name`, as an argument of the type `ty`.
    pub fn argument(&mut self, ty: Type) -> Parsed<Argument<'a>> {
        let location = Location { written: None, offset: self.cursor.at as u32 };
        Ok(Argument { name: self.cursor.name(b'%', "an argument, such as '%x'")?, ty, location })
    }

    /// `%name: type`.
    pub fn typed_argument(&mut self) -> Parsed<Argument<'a>> {
        let argument = self.argument(Type::INDEX)?;
        self.cursor.expect(b':')?;
        Ok(Argument { ty: self.ty()?, ..argument })
    }
}
