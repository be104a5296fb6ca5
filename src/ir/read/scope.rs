//! Gives the names of values and blocks their meaning.
//!
//! A value may be used before it is defined. Such a use holds a placeholder, which is patched when
//! the body ends. A fault here does not stop the reading, so one run reports many.

use std::collections::hash_map::Entry;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Parsed, Reader, fail};
use crate::ir::{Attr, BlockId, Body, Entity, Location, Op, OpId, Type, Value};

/// An operand as it is written.
#[derive(Clone, Copy)]
pub(in crate::ir) struct Use<'a> {
    pub name: &'a str,
    /// What follows the `#`.
    pub index: u32,
    pub offset: u32,
}

/// A block argument as it is written.
#[derive(Clone, Copy)]
pub(in crate::ir) struct Argument<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub location: Location,
}

impl Argument<'_> {
    /// With the location that was written after it.
    pub fn located(self, written: Option<Attr>) -> Self {
        Self { location: Location { written, ..self.location }, ..self }
    }
}

/// The values that one name stands for.
#[derive(Clone, Copy)]
struct Binding {
    first: Value,
    count: u32,
}

struct Forward<'a> {
    written: Use<'a>,
    ty: Type,
    value: Option<Value>,
}

/// The body that is being read, with the names that are visible in it.
#[derive(Default)]
pub(in crate::ir) struct Scope<'a> {
    pub body: Body,
    values: AHashMap<&'a str, Binding>,
    /// The keys of `values`, oldest first.
    visible: Vec<&'a str>,
    /// The placeholder of each is `u32::MAX` less its position.
    forwards: Vec<Forward<'a>>,
    /// The positions in `forwards` that wait for each name.
    waiting: AHashMap<&'a str, SmallVec<[u32; 2]>>,
    /// The ops that hold placeholders.
    incomplete: Vec<OpId>,
}

struct Label {
    block: BlockId,
    /// Where it was first used, until it is defined.
    undefined_at: Option<u32>,
}

/// The block names of one region.
#[derive(Default)]
pub(super) struct Labels<'a>(AHashMap<&'a str, Label>);

impl Scope<'_> {
    /// A mark to [`Self::forget`] back to.
    pub(super) fn mark(&self) -> usize {
        self.visible.len()
    }

    /// Hides the names that were defined since `mark`.
    pub(super) fn forget(&mut self, mark: usize) {
        if mark == 0 && self.values.capacity() <= 64 * self.visible.len() {
            self.values.clear();
            self.visible.clear();
        }
        for name in self.visible.drain(mark..) {
            self.values.remove(name);
        }
    }

    /// Appends `op` to `block`.
    #[inline]
    pub fn append(&mut self, block: BlockId, op: Op, results: &[Type]) -> OpId {
        let placeholder = |value: &Value| value.index() >= self.body.value_count();
        let incomplete = !self.forwards.is_empty() && op.operands.iter().any(placeholder);
        let id = self.body.add_op(op, results.iter().copied());
        self.body[block].ops.push(id);
        if incomplete {
            self.incomplete.push(id);
        }
        id
    }
}

impl<'a> Reader<'a> {
    /// `%name` or `%name#1`.
    #[inline]
    pub fn operand(&mut self) -> Parsed<Use<'a>> {
        let offset = self.cursor.at as u32;
        let name = self.cursor.name(b'%', "a value, such as '%x'")?;
        let mut index = 0;
        if self.cursor.peek() == b'#' && self.cursor.byte_at(self.cursor.at + 1).is_ascii_digit() {
            self.cursor.eat(b'#');
            index = self.cursor.natural("a result number")?.try_into().unwrap_or(u32::MAX);
        }
        Ok(Use { name, index, offset })
    }

    /// Appends `uses`, which are said to have `types`, to the operands of `op`.
    #[inline]
    pub fn resolve_all(
        &mut self,
        uses: &[Use<'a>],
        types: &[Type],
        offset: usize,
        op: &mut Op,
    ) -> Parsed<()> {
        if uses.len() != types.len() {
            let (operands, types) = (uses.len(), types.len());
            return fail(offset, format_args!("expected {operands} operand types, found {types}"));
        }
        for (&written, &ty) in uses.iter().zip(types) {
            op.operands.push(self.resolve(written, ty));
        }
        Ok(())
    }

    /// The value that `written` names, which is said to be a `ty`.
    #[inline]
    fn resolve(&mut self, written: Use<'a>, ty: Type) -> Value {
        if let Some(&binding) = self.scope.values.get(written.name) {
            return self.select(binding, written, ty);
        }
        let position = self.scope.forwards.len() as u32;
        self.scope.forwards.push(Forward { written, ty, value: None });
        self.scope.waiting.entry(written.name).or_default().push(position);
        Value(u32::MAX - position)
    }

    #[inline]
    fn select(&mut self, binding: Binding, written: Use, ty: Type) -> Value {
        let value = Value(binding.first.0 + written.index.min(binding.count - 1));
        let actual = self.scope.body.type_of(value);
        if written.index >= binding.count || actual != ty {
            self.check_use(binding, written, actual, ty);
        }
        value
    }

    #[cold]
    fn check_use(&mut self, binding: Binding, written: Use, actual: Type, said: Type) {
        let Use { name, index, offset } = written;
        if index >= binding.count {
            let count = binding.count;
            self.faults.push((offset, format!("'{name}' has no result #{index}: it has {count}")));
        } else if !self.cx.may_be_same_type(actual, said) {
            let (actual, said) = (self.show(actual), self.show(said));
            self.faults.push((offset, format!("'{name}' has type '{actual}', not '{said}'")));
        }
    }

    /// Makes `name` stand for `count` values from `first` on.
    #[inline]
    pub(super) fn define(&mut self, name: &'a str, offset: u32, first: Value, count: u32) {
        let binding = Binding { first, count };
        if self.scope.values.insert(name, binding).is_some() {
            self.faults.push((offset, format!("redefinition of value '{name}'")));
            return;
        }
        self.scope.visible.push(name);
        if self.scope.waiting.is_empty() {
            return;
        }
        for position in self.scope.waiting.remove(name).unwrap_or_default() {
            let Forward { written, ty, .. } = self.scope.forwards[position as usize];
            self.scope.forwards[position as usize].value = Some(self.select(binding, written, ty));
        }
    }

    pub(super) fn define_argument(&mut self, block: BlockId, argument: &Argument<'a>) {
        let value = self.scope.body.add_argument(block, argument.ty, argument.location);
        self.define(argument.name, argument.location.offset, value, 1);
    }

    /// Patches the placeholders and takes the body, which leaves the scope ready for another.
    pub(super) fn finish_body(&mut self) -> Body {
        let scope = &mut self.scope;
        for op in scope.incomplete.drain(..) {
            for operand in &mut scope.body[op].operands {
                if let Some(forward) = scope.forwards.get((u32::MAX - operand.0) as usize) {
                    *operand = forward.value.unwrap_or(*operand);
                }
            }
        }
        for (name, uses) in std::mem::take(&mut scope.waiting) {
            let offset = scope.forwards[uses[0] as usize].written.offset;
            self.faults.push((offset, format!("use of undefined value '{name}'")));
        }
        scope.forwards.clear();
        scope.forget(0);
        scope.body.take()
    }

    /// `^name`, as a successor.
    pub fn successor(&mut self) -> Parsed<BlockId> {
        let offset = self.cursor.at as u32;
        let name = self.cursor.name(b'^', "a block, such as '^bb1'")?;
        let new = || Label { block: self.scope.body.add_block(), undefined_at: Some(offset) };
        Ok(self.labels.0.entry(name).or_insert_with(new).block)
    }

    /// `^name`, where it starts a block.
    pub(super) fn label(&mut self) -> Parsed<BlockId> {
        let offset = self.cursor.at;
        let name = self.cursor.name(b'^', "a block name")?;
        match self.labels.0.entry(name) {
            Entry::Vacant(entry) => Ok(entry
                .insert(Label { block: self.scope.body.add_block(), undefined_at: None })
                .block),
            Entry::Occupied(mut entry) => match entry.get_mut().undefined_at.take() {
                Some(_) => Ok(entry.get().block),
                None => fail(offset, format_args!("redefinition of block '{name}'")),
            },
        }
    }

    /// Ends a region's block names, and goes back to those of the region around it.
    pub(super) fn finish_labels(&mut self, outer: Labels<'a>) {
        for (name, label) in std::mem::replace(&mut self.labels, outer).0 {
            let fault = |offset| (offset, format!("reference to undefined block '{name}'"));
            self.faults.extend(label.undefined_at.map(fault));
        }
    }
}
