//! Gives each chain of `linalg.matmul`s on tensors the order with the fewest multiplications.
//!
//! Products of wrapping integers associate exactly. Float ones need consent: `reassoc` on the ops of
//! the product's region, or in a `fastmath` attribute of the product. An inner product must start
//! from zeros, have no other use, and stand in the block of the outermost, whose accumulator stays.

#[cfg(test)]
mod tests;

use ahash::AHashMap;
use smallvec::smallvec;

use super::scalar::{self, Constant, Flags, Lane, Operator};
use crate::ir::{
    Attr, AttrKind, BlockId, Body, Context, Definition, Entity, Op, OpId, OpName, Regions, Type,
    TypeKind, Value,
};

const MATMUL: &str = "linalg.matmul";

/// The search is cubic, so a longer chain is ordered in parts of this many matrices.
const MOST_MATRICES: usize = 200;

const PLAIN_MAPS: [&str; 3] = ["(d0, d2)", "(d2, d1)", "(d0, d1)"];

/// How many multiplications an op does, if it is a product of matrices of known sizes.
pub fn multiplications(cx: &Context, name: OpName, operands: &[Type]) -> Option<u64> {
    let &[a, b, _] = operands.first_chunk().filter(|_| cx.name(name) == MATMUL)?;
    let (([rows, inner], _), ([_, columns], _)) = (matrix(cx, a)?, matrix(cx, b)?);
    Some(rows.saturating_mul(inner).saturating_mul(columns))
}

/// The sizes, none of them zero, and the element type of a plain tensor of rank 2.
fn matrix(cx: &Context, ty: Type) -> Option<([u64; 2], Type)> {
    match cx.ty(ty) {
        TypeKind::Tensor { shape: Some(shape), element, encoding: None } => match shape[..] {
            [rows, columns] if rows > 0 && columns > 0 => {
                Some(([rows as u64, columns as u64], *element))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The body with its chains in their best order; `None` if they all have it.
pub fn associate_products(cx: &Context, body: &Body) -> Option<Body> {
    let is_named = |&op: &OpId| body[op].has_regions() && cx.name(body[op].name) == MATMUL;
    body.walk(&body.roots).filter(is_named).nth(1)?;

    let mut uses = vec![0u32; body.value_count()];
    let mut regions = body.roots.to_vec();
    for op in body.walk(&body.roots) {
        body[op].operands.iter().for_each(|value| uses[value.index()] += 1);
        regions.extend(body[op].inline_regions());
    }
    let blocks: Vec<BlockId> = regions.iter().flat_map(|&id| body[id].blocks.clone()).collect();
    let mut editor = Editor { cx, body: body.clone(), uses, removed: vec![false; body.op_count()] };
    blocks.iter().for_each(|&block| editor.order_chains(block));

    let Editor { mut body, removed, .. } = editor;
    for block in blocks {
        body[block].ops.retain(|op| removed.get(op.index()) != Some(&true));
    }
    removed.contains(&true).then_some(body)
}

/// A product of matrices, as it is written.
struct Chain {
    matrices: Vec<Value>,
    /// The products below the outermost.
    inner: Vec<OpId>,
}

struct Editor<'a> {
    cx: &'a Context,
    body: Body,
    /// Of the values of the input.
    uses: Vec<u32>,
    removed: Vec<bool>,
}

impl Editor<'_> {
    fn order_chains(&mut self, block: BlockId) {
        let ops = std::mem::take(&mut self.body[block].ops);
        let products = ops.iter().copied().filter(|&op| self.is_product(op));
        let mut free: AHashMap<Value, OpId> =
            products.map(|op| (self.body[op].result(0), op)).collect();
        let mut reversed = Vec::with_capacity(ops.len());
        for &op in ops.iter().rev() {
            reversed.push(op);
            if self.body[op].results().next().is_some_and(|result| free.remove(&result).is_some()) {
                let chain = self.chain(op, &mut free);
                reversed.extend(self.reorder(op, &chain).into_iter().rev());
            }
        }
        self.body[block].ops = reversed.into_iter().rev().collect();
    }

    /// Whether an op is `c + a b` on matrices of one element type, and may be regrouped.
    fn is_product(&self, op: OpId) -> bool {
        let (cx, body, op) = (self.cx, &self.body, &self.body[op]);
        if cx.name(op.name) != MATMUL || op.operands.len() != 3 || op.results().len() != 1 {
            return false;
        }
        let element = |&value: &Value| matrix(cx, body.type_of(value)).map(|matrix| matrix.1);
        let Some(first) = element(&op.operands[0]) else { return false };
        let is_plain = |(&map, plain): (&Attr, &str)| {
            cx.show_attr(map) == format!("affine_map<(d0, d1, d2) -> {plain}>")
        };
        let has_plain_maps = op.attr(cx, "indexing_maps").is_none_or(|maps| {
            matches!(cx.attr(maps), AttrKind::Array(maps) if maps.iter().zip(PLAIN_MAPS).all(is_plain))
        });
        let consents =
            op.attr(cx, "fastmath").map(|flags| cx.show_attr(flags)).is_some_and(|text| {
                text.split(['<', ',', ' ', '>']).any(|flag| flag == "reassoc" || flag == "fast")
            });
        let regroups = |flags: Flags| match Lane::of(cx, first) {
            Lane::Float(_) => consents || flags.contains(Flags::REASSOC),
            _ => flags.is_empty(),
        };
        has_plain_maps
            && op.operands.iter().all(|value| element(value) == Some(first))
            && self.multiply_add_flags(op).is_some_and(|flags| flags.into_iter().all(regroups))
    }

    /// The flags of the two ops of a region that multiplies two arguments and adds the third.
    fn multiply_add_flags(&self, op: &Op) -> Option<[Flags; 2]> {
        let body = &self.body;
        let block = &body[*body[*op.inline_regions().first()?].blocks.first()?];
        let (&[a, b, c], &[product, sum, end]) = (&block.arguments[..], &block.ops[..]) else {
            return None;
        };
        let flags = |op: OpId, operators: [Operator; 2], x, y| {
            let scalar = scalar::decode(self.cx, body, &body[op])?;
            let has_operands = body[op].operands[..] == [x, y] || body[op].operands[..] == [y, x];
            (has_operands && operators.contains(&scalar.operator)).then_some(scalar.flags)
        };
        let first = flags(product, [Operator::Mul, Operator::FMul], a, b)?;
        let second = flags(sum, [Operator::Add, Operator::FAdd], c, body[product].result(0))?;
        (body[end].operands[..] == [body[sum].result(0)]).then_some([first, second])
    }

    /// The `linalg.fill` or the constant that makes `value` all zeros.
    fn zeros(&self, value: Value) -> Option<&Op> {
        let op = self.body.defining_op(value)?;
        let is_fill = self.cx.name(op.name) == "linalg.fill" && op.operands.len() == 2;
        let constant = if is_fill { self.body.defining_op(op.operands[0])? } else { op };
        match scalar::decode_constant(self.cx, &self.body, constant)?.0 {
            Constant::Bits(bits) if bits.is_zero() => Some(op),
            _ => None,
        }
    }

    /// Takes the products that belong to the chain of `root` out of `free`.
    fn chain(&self, root: OpId, free: &mut AHashMap<Value, OpId>) -> Chain {
        let mut chain = Chain { matrices: Vec::new(), inner: Vec::new() };
        let mut open = vec![self.body[root].operands[1], self.body[root].operands[0]];
        while let Some(value) = open.pop() {
            let is_inner = |&op: &OpId| {
                self.uses[value.index()] == 1
                    && self.zeros(self.body[op].operands[2]).is_some()
                    && chain.inner.len() + 2 < MOST_MATRICES
            };
            match free.get(&value).copied().filter(is_inner) {
                Some(op) => {
                    free.remove(&value);
                    chain.inner.push(op);
                    open.extend([self.body[op].operands[1], self.body[op].operands[0]]);
                }
                None => chain.matrices.push(value),
            }
        }
        chain
    }

    fn sizes(&self, value: Value) -> [u64; 2] {
        matrix(self.cx, self.body.type_of(value)).map_or([1, 1], |matrix| matrix.0)
    }

    /// Makes `root` the last product of the best order. Returns the ops that must precede it.
    fn reorder(&mut self, root: OpId, chain: &Chain) -> Vec<OpId> {
        let count = chain.matrices.len();
        let mut sizes: Vec<u64> = chain.matrices.iter().map(|&m| self.sizes(m)[0]).collect();
        sizes.push(self.sizes(chain.matrices[count - 1])[1]);
        let order = Order::best(&sizes);
        let cost = |&op: &OpId| {
            let [a, b] = [0, 1].map(|at| self.sizes(self.body[op].operands[at]));
            work(a[0], a[1], b[1])
        };
        let written = chain.inner.iter().chain([&root]).map(cost).fold(0, u128::saturating_add);
        let mut added = Vec::new();
        if order.get(0, count).0 >= written {
            return added;
        }
        // Each span is visited twice: to split it, and to multiply its halves.
        let (mut open, mut values) = (vec![(0, count, false)], Vec::new());
        while let Some((start, end, is_split)) = open.pop() {
            let middle = order.get(start, end).1;
            if end - start == 1 {
                values.push(chain.matrices[start]);
            } else if !is_split {
                open.extend([(start, end, true), (middle, end, false), (start, middle, false)]);
            } else if end - start < count {
                let factors = values.split_off(values.len() - 2);
                values.push(self.add_product(chain.inner[0], &factors, &mut added));
            }
        }
        self.body[root].operands[..2].copy_from_slice(&values);
        chain.inner.iter().for_each(|&op| self.remove(op));
        added
    }

    /// Adds the product of two matrices, spelled like the inner product `model`.
    fn add_product(&mut self, model: OpId, factors: &[Value], added: &mut Vec<OpId>) -> Value {
        let (cx, model) = (self.cx, self.body[model].clone());
        let shape = [self.sizes(factors[0])[0], self.sizes(factors[1])[1]].map(|size| size as i64);
        let element = matrix(cx, self.body.type_of(factors[0])).map_or(Type::I1, |matrix| matrix.1);
        let ty =
            cx.intern_type(TypeKind::Tensor { shape: Some(shape.into()), element, encoding: None });
        let mut zeros = self.zeros(model.operands[2]).unwrap_or(&model).clone();
        let mut add = |body: &mut Body, op: Op| {
            let op = copy(body, op, &[ty]);
            added.push(op);
            body[op].result(0)
        };
        if let Some(destination) = zeros.operands.get_mut(1) {
            *destination =
                add(&mut self.body, Op::new(cx.intern_name("tensor.empty"), model.location));
        } else {
            let zero = scalar::Bits::zero(Lane::of(cx, ty).width().unwrap_or(1));
            let value = scalar::constant_attr(cx, &zero, ty);
            zeros.properties = cx.with_entry(zeros.properties, "value", value);
        }
        let mut product = model;
        product.operands = smallvec![factors[0], factors[1], add(&mut self.body, zeros)];
        add(&mut self.body, product)
    }

    /// Removes an inner product, and the zeros that only it started from.
    fn remove(&mut self, mut op: OpId) {
        loop {
            self.removed[op.index()] = true;
            let Some(&start) = self.body[op].operands.last() else { return };
            self.uses[start.index()] -= 1;
            let Definition::Result(below) = self.body.definition(start) else { return };
            let is_scratch = self.zeros(start).is_some()
                || self.cx.name(self.body[below].name) == "tensor.empty";
            if self.uses[start.index()] > 0 || !is_scratch {
                return;
            }
            op = below;
        }
    }
}

/// Adds a copy of `op` with results of the types `results`. Its region has one block, and no others.
fn copy(body: &mut Body, mut op: Op, results: &[Type]) -> OpId {
    if let Some(&old) = op.inline_regions().first().and_then(|&region| body[region].blocks.first())
    {
        let (region, block, old) = (body.add_region(), body.add_block(), body[old].clone());
        let mut renamed = AHashMap::<Value, Value>::default();
        for argument in old.arguments {
            let (ty, location) = (body.type_of(argument), body.location_of(argument));
            renamed.insert(argument, body.add_argument(block, ty, location));
        }
        for inner in old.ops {
            let mut twin = body[inner].clone();
            twin.operands
                .iter_mut()
                .for_each(|value| *value = *renamed.get(value).unwrap_or(value));
            let types: Vec<Type> = twin.results().map(|result| body.type_of(result)).collect();
            let twin = body.add_op(twin, types);
            renamed.extend(body[inner].results().zip(body[twin].results()));
            body[block].ops.push(twin);
        }
        body[region].blocks.push(block);
        op.regions = Regions::Inline(smallvec![region]);
    }
    body.add_op(op, results.iter().copied())
}

fn work(rows: u64, inner: u64, columns: u64) -> u128 {
    (u128::from(rows) * u128::from(inner)).saturating_mul(columns.into())
}

/// For each span of a chain, the least multiplications, and where its last product splits it.
struct Order {
    spans: Vec<(u128, usize)>,
    stride: usize,
}

impl Order {
    /// Matrix `i` has `sizes[i]` rows and `sizes[i + 1]` columns.
    fn best(sizes: &[u64]) -> Self {
        let stride = sizes.len();
        let mut order = Self { spans: vec![(0, 0); stride * stride], stride };
        for length in 2..stride {
            for (start, end) in (0..).zip(length..stride) {
                let split = |middle: usize| {
                    let halves =
                        order.get(start, middle).0.saturating_add(order.get(middle, end).0);
                    (halves.saturating_add(work(sizes[start], sizes[middle], sizes[end])), middle)
                };
                order.spans[start * stride + end] =
                    (start + 1..end).map(split).min().unwrap_or_default();
            }
        }
        order
    }

    fn get(&self, start: usize, end: usize) -> (u128, usize) {
        self.spans[start * self.stride + end]
    }
}
