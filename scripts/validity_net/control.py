"""Puts ops under control flow: arms, loops and blocks of their own."""

from dataclasses import replace
from typing import NamedTuple

from builders import Builder, FirBuilder, LlvmBuilder, SpirvBuilder, Unsuitable
from ir import Block, Op, Value

_MANY_BLOCKS = (
    "func.func",
    "llvm.func",
    "gpu.func",
    "gpu.launch",
    "scf.execute_region",
)


class Arm(NamedTuple):
    ops: list[Op]
    yielded: list[Value]


def condition(builder: Builder) -> Value:
    if builder.random.random() < 0.3:
        return builder.constant("i1", builder.random.randrange(2))
    return builder.unknown("i1")


def has_many_blocks(builder: Builder) -> bool:
    """Whether the region of the builder's site may have more than one block."""
    site = builder.site
    if site.parent.dialect == "spirv":
        return site.parent.name == "spirv.func"
    in_openmp = site.parent.dialect == "omp" and "atomic" not in site.parent.name
    return in_openmp or site.parent.name in _MANY_BLOCKS or len(site.region) > 1


def branching(builder: Builder) -> Builder:
    """What to build branches with: one dialect's ops may be under another's branches."""
    if type(builder) is Builder and builder.random.random() < 0.25:
        kind = builder.random.choice([LlvmBuilder, LlvmBuilder, SpirvBuilder])
        return kind(builder.site, builder.random, iter(()))
    return builder


def either(builder: Builder, test: Value, first: Arm, second: Arm) -> list[Value]:
    """Runs one of two arms before the site, and returns what it yields."""
    results = builder.fresh_like(first.yielded)
    if builder.IF and builder.random.random() < 0.5:
        name, end = builder.IF
        regions = [
            [builder.block([], [*ops, Op(end, list(yielded))])] for ops, yielded in (first, second)
        ]
        builder.ops.append(Op(name, [test], results, regions=regions))
        return results

    join = builder.block(builder.fresh_like(results), [])
    branches = branching(builder)
    arms = [
        builder.block([], [*ops, branches.branch(join, yielded)])
        for ops, yielded in (first, second)
    ]
    fork = branches.conditional(test, *arms)
    if isinstance(builder, SpirvBuilder):
        name, end = "spirv.mlir.selection", "spirv.mlir.merge"
        text = " <{selection_control = #spirv.selection_control<None>}>"
    elif has_many_blocks(builder):
        builder.ops.append(fork)
        split(builder, [*arms, join])
        return join.arguments
    else:
        name, end, text = "scf.execute_region", "scf.yield", ""
    join.ops.append(Op(end, list(join.arguments)))
    region = [builder.block([], [fork]), *arms, join]
    builder.ops.append(Op(name, [], results, text, [region]))
    return results


def split(builder: Builder, blocks: list[Block]) -> None:
    """Ends the site's block with the collected ops, and goes on in the last block."""
    site = builder.site
    index = site.index
    blocks[-1].ops += site.block.ops[index:]
    site.block.ops[index:] = builder.ops
    builder.ops = []
    after = site.region.index(site.block) + 1
    site.region[after:after] = blocks
    builder.site = replace(site, block=blocks[-1])


def loop(builder: Builder, body: Arm) -> list[Value]:
    """Runs an arm in a loop before the site, and returns what it last yields."""
    random = builder.random
    results = builder.fresh_like(body.yielded)
    if isinstance(builder, SpirvBuilder):
        return _spirv_loop(builder, body)
    if has_many_blocks(builder) and (not builder.IF or random.random() < 0.2):
        inner = builder.nested()
        test = inner.unknown("i1")
        again, done = builder.block([], body.ops + inner.ops), builder.block([], [])
        again.ops.append(builder.conditional(test, again, done))
        builder.ops.append(builder.branch(again, []))
        split(builder, [again, done])
        return body.yielded
    if not builder.IF:
        raise Unsuitable

    trips = random.choice([0, 1, 1, 2, 4, None, None, None])
    initial = [builder.unknown(value.type) for value in results]
    carried = [builder.fresh("index"), *builder.fresh_like(results)]
    name, end, text = "scf.for", "scf.yield", ""
    if trips is not None and random.random() < 0.3:
        name, end, bounds = "affine.for", "affine.yield", []
        text = "lowerBoundMap = affine_map<() -> (0)>, step = 1 : index"
        text += f", upperBoundMap = affine_map<() -> ({trips})>"
        text += f", operandSegmentSizes = array<i32: 0, 0, {len(initial)}>"
    else:
        upper = builder.unknown("index") if trips is None else builder.constant("index", trips)
        bounds = [builder.constant("index", 0), upper, builder.constant("index", 1)]
        if isinstance(builder, FirBuilder):
            name, end = "fir.do_loop", "fir.result"
            text = f"operandSegmentSizes = array<i32: 1, 1, 1, 0, {len(initial)}>"
    block = builder.block(carried, [*body.ops, Op(end, list(body.yielded))])
    builder.ops.append(Op(name, bounds + initial, results, text and f" <{{{text}}}>", [[block]]))
    return results


def _spirv_loop(builder: Builder, body: Arm) -> list[Value]:
    inner = builder.nested()
    test = inner.unknown("i1")
    header, latch = builder.block([], []), builder.block([], body.ops + inner.ops)
    merge = builder.block([], [Op("spirv.mlir.merge", list(body.yielded))])
    header.ops.append(builder.branch(latch, []))
    latch.ops.append(builder.conditional(test, header, merge))
    region = [builder.block([], [builder.branch(header, [])]), header, latch, merge]
    results = builder.fresh_like(body.yielded)
    text = " <{loop_control = #spirv.loop_control<None>}>"
    builder.ops.append(Op("spirv.mlir.loop", [], results, text, [region]))
    return results
