//! Spells a function as numbers, so that two with the same spelling do the same.
//!
//! The spelling ignores names, locations, where the freely moving ops stand, and the order of
//! commuting operands. The numbers are interner handles, so only their equality means anything.

use ahash::RandomState;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::dialect::symbols::{NAMING, ask};
use crate::dialect::{self, Permissions, Target};
use crate::ir::{
    Attr, Body, Context, Definition, Effects, Entity, Op, OpId, RegionId, Traits, Value,
};

const NONE: u32 = u32::MAX;

/// Appends the spelling of `function`, whose body is `body`, to `words`. `callee` gives the words
/// that stand for a reference to a function, where it has some.
pub(super) fn spell(
    (cx, target): (&Context, &Target),
    function: &Op,
    body: &Body,
    callee: &dyn Fn(Attr) -> Option<[u32; 2]>,
    words: &mut Vec<u32>,
) {
    words.push(function.name.0);
    for dict in [function.properties, function.attributes] {
        let kept = cx.entries(dict).iter().filter(|entry| !NAMING.contains(&&*entry.0));
        kept.for_each(|(name, value)| spell_entry(name, &[value.0], words));
        words.push(0);
    }
    let ops: Vec<OpId> = body.walk(&body.roots).collect();
    let mut speculatable = FixedBitSet::with_capacity(body.op_count());
    for &id in &ops {
        let (op, facts) = (&body[id], cx.facts(body[id].name));
        // It does not matter where such an op stands.
        let is_free = facts.traits.contains(Traits::SPECULATABLE)
            && !op.has_regions()
            && ask(cx, target, body, op, dialect::permissions).contains(Permissions::SPECULATE);
        speculatable.set(id.index(), is_free);
        if facts.effects == Effects::ALLOCATE
            && ask(cx, target, body, op, dialect::is_shared_allocation)
        {
            words.push(op.location.offset);
        }
    }
    let mut speller = Speller {
        cx,
        body,
        speculatable: &speculatable,
        callee,
        words,
        numbers: vec![NONE; body.value_count()],
        hashes: vec![0; body.value_count()],
        blocks: vec![NONE; body.block_count()],
        count: 0,
    };
    speller.number_regions(&body.roots);
    ops.iter().for_each(|&op| speller.number_op(op));
    speller.spell_regions(&body.roots);
    ops.iter()
        .filter(|op| !speculatable.contains(op.index()))
        .for_each(|&op| speller.spell_pinned(&body[op]));
}

fn spell_entry(name: &str, value: &[u32], words: &mut Vec<u32>) {
    words.extend([name.len() as u32 + 1, value.len() as u32]);
    let pack = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte));
    words.extend(name.as_bytes().chunks(4).map(pack).chain(value.iter().copied()));
}

struct Speller<'a> {
    cx: &'a Context,
    body: &'a Body,
    speculatable: &'a FixedBitSet,
    callee: &'a dyn Fn(Attr) -> Option<[u32; 2]>,
    words: &'a mut Vec<u32>,
    /// Pinned values are numbered first, and the others when they are first needed.
    numbers: Vec<u32>,
    /// Equal for values that are computed alike; they put commuting operands in order.
    hashes: Vec<u64>,
    blocks: Vec<u32>,
    count: u32,
}

impl Speller<'_> {
    fn next(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn number(&mut self, value: Value) {
        self.numbers[value.index()] = self.next();
        self.hashes[value.index()] = self.count.into();
    }

    fn number_regions(&mut self, regions: &[RegionId]) {
        let body = self.body;
        for &block in regions.iter().flat_map(|&region| &body[region].blocks) {
            self.blocks[block.index()] = self.next();
            body[block].arguments.iter().for_each(|&argument| self.number(argument));
        }
    }

    fn number_op(&mut self, id: OpId) {
        let op = &self.body[id];
        if !self.speculatable.contains(id.index()) {
            op.results().for_each(|result| self.number(result));
            return self.number_regions(op.inline_regions());
        }
        const HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);
        let start = HASHER.hash_one((op.name, op.properties));
        let operands = self.operands(op).into_iter().map(|value| self.hashes[value.index()]);
        let hash = operands.fold(start, |hash, operand| HASHER.hash_one((hash, operand)));
        for (at, result) in op.results().enumerate() {
            self.hashes[result.index()] = HASHER.hash_one((hash, at, self.body.type_of(result)));
        }
    }

    fn operands(&self, op: &Op) -> SmallVec<[Value; 4]> {
        let mut operands = op.operands.clone();
        if operands.len() == 2 && self.cx.facts(op.name).traits.contains(Traits::COMMUTATIVE) {
            operands.sort_by_key(|value| self.hashes[value.index()]);
        }
        operands
    }

    fn spell_regions(&mut self, regions: &[RegionId]) {
        let (speculatable, body) = (self.speculatable, self.body);
        self.words.push(regions.len() as u32);
        for blocks in regions.iter().map(|&region| &body[region].blocks) {
            self.words.push(blocks.len() as u32);
            for block in blocks.iter().map(|&block| &body[block]) {
                let pinned =
                    block.ops.iter().filter(|op| !speculatable.contains(op.index())).count();
                self.words.extend([pinned as u32, block.arguments.len() as u32]);
                self.words.extend(block.arguments.iter().map(|&value| body.type_of(value).0));
            }
        }
    }

    /// Spells the floating ops that `op` is the first to need, and then `op`.
    fn spell_pinned(&mut self, op: &Op) {
        let body = self.body;
        // An op is numbered when it is reached and spelled when it is left, so a cycle ends too.
        let mut pending: Vec<_> = self.operands(op).into_iter().map(|v| (v, false)).collect();
        while let Some((value, is_leaving)) = pending.pop() {
            let Definition::Result(id) = body.definition(value) else { continue };
            if is_leaving {
                self.words.push(self.numbers[body[id].result(0).index()]);
                self.spell_op(&body[id]);
            } else if self.numbers[value.index()] == NONE {
                body[id].results().for_each(|result| self.numbers[result.index()] = self.next());
                pending.push((value, true));
                pending.extend(self.operands(&body[id]).into_iter().map(|v| (v, false)));
            }
        }
        self.words.push(NONE);
        self.spell_op(op);
        self.words.push(op.successors.len() as u32);
        self.words.extend(op.successors.iter().map(|block| self.blocks[block.index()]));
        self.spell_regions(op.inline_regions());
    }

    fn spell_op(&mut self, op: &Op) {
        let cx = self.cx;
        let counts = [op.operands.len() as u32, op.results().len() as u32];
        self.words.extend([op.name.0, op.attributes.0].into_iter().chain(counts));
        let operands = self.operands(op);
        self.words.extend(operands.iter().map(|value| self.numbers[value.index()]));
        self.words.extend(op.results().map(|value| self.body.type_of(value).0));
        if !cx.facts(op.name).traits.contains(Traits::CALL) {
            return self.words.push(op.properties.0);
        }
        for (name, value) in cx.entries(op.properties) {
            match (self.callee)(*value) {
                Some(callee) => spell_entry(name, &callee, self.words),
                None => spell_entry(name, &[value.0], self.words),
            }
        }
        self.words.push(0);
    }
}
