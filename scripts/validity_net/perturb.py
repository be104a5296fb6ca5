"""Changes a module so that the optimizer has work to do.

A perturbation need not keep the module's meaning, nor even its validity: only what the
host tool accepts is used.
"""

import re
from collections.abc import Callable
from itertools import count
from random import Random

from builders import Builder, LlvmBuilder, Unsuitable, builder_for, element
from control import Arm, branching, condition, either, has_many_blocks, loop, split
from corpus import Seed
from disguises import constant, disguise, hidden_constant
from ir import Op, Value
from sites import sites


def perturb(seed: Seed, focus: str | None, random: Random) -> tuple[Op, list[str]]:
    """A changed copy of a seed, mostly at an op named `focus`, and what was done."""
    module, numbers, done = seed.module.copy(), count(), []
    for _ in range(random.choice([1, 1, 2, 2, 3, 4])):
        candidates = [site for site in sites(module) if not site.op.symbol]
        if random.random() < 0.8:
            focused = [site for site in candidates if focus in (site.op.name, site.parent.name)]
            candidates = focused or candidates
        if not candidates:
            raise Unsuitable
        site = random.choice(candidates)
        builder = builder_for(site, random, numbers, seed.host == "fir-opt")
        if random.random() < 0.8:
            _keep_alive(builder)
        _respell_intrinsic(builder)
        choices = _ON_OPERANDS if site.op.operands else []
        if any(element(value.type) for value in site.op.operands):
            choices = choices + _ON_NUMBERS
        choices = choices + ([twin_tails] if site.is_terminator else _ON_OPS)
        perturbation = random.choice(choices)
        perturbation(builder)
        if builder.ops:
            builder.flush()
        done.append(f"{perturbation.__name__} at {site.op.name}")
    return module, done


def constant_operands(builder: Builder) -> None:
    op = builder.site.op
    for index in _some(builder, _numeric_operands(builder)):
        op.operands[index] = constant(builder, op.operands[index].type)


def hidden_constant_operands(builder: Builder) -> None:
    op = builder.site.op
    for index in _some(builder, _numeric_operands(builder)):
        op.operands[index] = hidden_constant(builder, op.operands[index].type)


def disguised_operands(builder: Builder) -> None:
    op = builder.site.op
    for index in _some(builder, list(range(len(op.operands)))):
        op.operands[index] = disguise(builder, op.operands[index])


def reassigned_operand(builder: Builder) -> None:
    """Loads an operand from a slot that one arm of a condition overwrites."""
    op = builder.site.op
    index = builder.random.randrange(len(op.operands))
    value = op.operands[index]
    slot = builder.slot(value.type)
    builder.store(value, slot)
    test, arm = builder.unknown("i1"), builder.nested()
    arm.store(arm.unknown(value.type), slot)
    _ballast(arm)
    either(builder, test, Arm(arm.ops, []), Arm([], []))
    op.operands[index] = builder.load(slot, value.type)


def equal_operands(builder: Builder) -> None:
    """Makes an operand equal to another one, or to some other value, in disguise."""
    op, random = builder.site.op, builder.random
    index = random.randrange(len(op.operands))
    old = op.operands[index]
    for values in op.operands, builder.site.visible():
        if others := [v for v in values if v.type == old.type and v != old]:
            other = random.choice(others)
            definition = _definition(builder, other)
            if definition and random.random() < 0.5:
                op.operands[index] = _redefine(builder, definition, other)
            else:
                op.operands[index] = disguise(builder, other)
            return
    raise Unsuitable


def redefined_operands(builder: Builder) -> None:
    """Repeats the ops that define the operands, next to their use."""
    op = builder.site.op
    for index, value in enumerate(op.operands):
        if definition := _definition(builder, value):
            op.operands[index] = _redefine(builder, definition, value)


def computed_operand(builder: Builder) -> None:
    """Computes an operand from other values, which may be invariant in a region."""
    op, random = builder.site.op, builder.random
    index = random.choice(_numeric_operands(builder))
    type_ = op.operands[index].type
    values = [value for value in builder.site.visible() if value.type == type_]
    values += [builder.unknown(type_), constant(builder, type_)]
    for _ in range(random.randint(1, 3)):
        left, right = (
            values[-1] if random.random() < 0.5 else values[0],
            random.choice(values),
        )
        values.append(builder.arithmetic(random.choice("+-*"), left, right))
    if random.random() < 0.5:
        builder.keep(values[-1:])
    op.operands[index] = values[-1]


def hoisted_operand(builder: Builder) -> None:
    """Computes an operand at the top of the function, and more cheaply next to its use.

    Only the first is an affine symbol.
    """
    op, random = builder.site.op, builder.random
    index = random.choice(_numeric_operands(builder))
    type_ = op.operands[index].type
    early = builder.nested()
    test, first, second, narrow = map(early.fresh, ["i1", type_, type_, "i32"])
    early.ops.append(Op("net.source", [], [test, first, second, narrow]))
    if type_ == "index" and random.random() < 0.5:
        wide = early.emit("arith.extsi", [narrow], "i64")
        op.operands[index] = early.emit("arith.index_cast", [wide], type_)
        near = builder.emit("arith.index_cast", [narrow], type_)
    else:
        chosen = early.select(test, first, second)
        op.operands[index] = early.arithmetic("-", early.arithmetic("+", chosen, first), first)
        near = builder.select(test, first, second)
    for new in reversed(early.ops):
        builder.at_entry(new)
    builder.keep([near])
    if not builder.site.is_terminator and random.random() < 0.6:
        ops, builder.ops = builder.ops, []
        _move(builder, lambda arm: _guard(builder, Arm(ops + arm.ops, arm.yielded)))


def repeated(builder: Builder) -> None:
    """Runs some ops twice, with the first results used or not."""
    copies = builder.clone(_run(builder))
    builder.ops += copies
    if copies[-1].results and builder.random.random() < 0.8:
        builder.keep(copies[-1].results)


def unused(builder: Builder) -> None:
    """Leaves one result without a use."""
    if not builder.site.op.results:
        raise Unsuitable
    result = builder.random.choice(builder.site.op.results)
    builder.site.parent.replace_uses({result: builder.unknown(result.type)})


def guarded(builder: Builder) -> None:
    """Moves some ops into one arm of a condition."""
    _move(builder, lambda arm: _guard(builder, arm))


def looped(builder: Builder) -> None:
    _move(builder, lambda arm: loop(builder, arm))


def twin_arms(builder: Builder) -> None:
    """Moves some ops into both arms of a condition, with one operand changed."""

    def build(arm: Arm) -> list[Value]:
        after = builder.nested()
        _ballast(after)
        ops = arm.ops + after.ops
        *twin, end = _twin(builder, [*ops, Op("", arm.yielded)], len(arm.ops))
        test = builder.unknown("i1")
        return either(builder, test, Arm(ops, arm.yielded), Arm(twin, end.operands))

    _move(builder, build)


def twin_tails(builder: Builder) -> None:
    """Forks into two copies of the rest of the block, with one operand changed."""
    site = builder.site
    if not has_many_blocks(builder):
        raise Unsuitable
    test, before = builder.unknown("i1"), builder.nested()
    _ballast(before)
    tail = site.block.ops[site.index :]
    twin = builder.block([], builder.clone(before.ops) + _twin(builder, tail, len(tail)))
    original = builder.block([], before.ops)
    builder.ops.append(branching(builder).conditional(test, original, twin))
    split(builder, [twin, original])


def outlined(builder: Builder) -> None:
    """Moves some ops into a private function, called once, perhaps from a region."""
    random = builder.random

    def build(arm: Arm) -> list[Value]:
        captured = _captured(arm.ops)
        parameters = dict(zip(captured, builder.fresh_like(captured), strict=True))
        for op in arm.ops:
            op.replace_uses(parameters)
        caller = builder.nested()
        for index, value in enumerate(captured):
            if element(value.type) and random.random() < 0.3:
                captured[index] = constant(caller, value.type)
            elif random.random() < 0.2:
                captured[index] = caller.unknown(value.type)
            elif random.random() < 0.2:
                captured[index] = next(v for v in captured if v.type == value.type)
        body = builder.block(list(parameters.values()), arm.ops)
        results = caller.call(body, arm.yielded, captured)
        if random.random() < 0.4:
            return loop(builder, Arm(caller.ops, results))
        builder.ops += caller.ops
        return results

    _move(builder, build)


def _keep_alive(builder: Builder) -> None:
    """Test files have many ops only for their syntax, which would just be removed."""
    site = builder.site
    uses = {value for op in site.parent.walk() for value in op.operands}
    if site.op.results and uses.isdisjoint(site.op.results) and not site.is_terminator:
        builder.keep(site.op.results)
        site.block.ops[site.index + 1 : site.index + 1] = builder.ops
        builder.ops = []
    body = next(site.op.blocks(), None)
    if body and len(body.ops) == 1 and builder.random.random() < 0.5:
        builder.keep(body.arguments)
        body.ops[:0] = builder.ops
        builder.ops = []


def _respell_intrinsic(builder: Builder) -> None:
    """An intrinsic can also be called as a function, which test files seldom do."""
    op = builder.site.op
    name = re.search(r'\bintrin = "([\w.]+)"', op.properties)
    if name and isinstance(builder, LlvmBuilder) and builder.random.random() < 0.5:
        builder.call_symbol(name[1], [], op.operands, op.results)
        call = builder.ops.pop()
        op.name, op.properties = call.name, call.properties


def _ballast(builder: Builder) -> None:
    """Ops that make a block worth merging with its twin, and too big to speculate."""
    for _ in range(builder.random.choice([0, 1, 3, 6])):
        builder.keep([builder.constant("i32", 5)])


def _guard(builder: Builder, arm: Arm) -> list[Value]:
    other = builder.nested()
    yielded = [other.unknown(value.type) for value in arm.yielded]
    return either(builder, condition(builder), arm, Arm(other.ops, yielded))


def _some(builder: Builder, indices: list[int]) -> list[int]:
    """At least one of the indices, and at most eight."""
    wanted = builder.random.choice([1, 2, 8])
    return builder.random.sample(indices, min(wanted, len(indices)))


def _numeric_operands(builder: Builder) -> list[int]:
    operands = builder.site.op.operands
    indices = [index for index, value in enumerate(operands) if element(value.type)]
    if not indices:
        raise Unsuitable
    return indices


def _definition(builder: Builder, value: Value) -> Op | None:
    blocks = (block for site in builder.site.scopes() for block in site.region)
    return next((op for b in blocks for op in b.ops if value in op.results), None)


def _redefine(builder: Builder, definition: Op, value: Value) -> Value:
    builder.ops += builder.clone([definition])
    return builder.ops[-1].results[definition.results.index(value)]


def _captured(ops: list[Op]) -> list[Value]:
    defined = {value for op in ops for value in op.definitions()}
    uses = (value for op in ops for inner in op.walk() for value in inner.operands)
    return list(dict.fromkeys(value for value in uses if value not in defined))


def _run(builder: Builder) -> list[Op]:
    """The site's op and some that follow it, short of the terminator."""
    site = builder.site
    following = site.block.ops[site.index + 1 : -1]
    return [site.op, *following[: builder.random.choice([0, 0, 0, 1, 2, 100])]]


def _move(builder: Builder, build: Callable[[Arm], list[Value]]) -> None:
    """Replaces some ops, from the site's on, with what `build` makes of their copies."""
    site, ops = builder.site, _run(builder)
    others = [op for block in site.region for op in block.ops if op not in ops]
    needed = set(_captured(others))
    results = [value for op in ops for value in op.results]
    live = [value for value in results if value in needed] or ops[-1].results
    *copies, end = builder.clone([*ops, Op("", live)])
    new = build(Arm(copies, end.operands))
    if live and not needed.intersection(live):
        builder.keep(new)
    index = builder.site.index
    builder.site.block.ops[index : index + len(ops)] = builder.ops
    builder.ops = []
    site.parent.replace_uses(dict(zip(live, new, strict=True)))


def _twin(builder: Builder, ops: list[Op], within: int) -> list[Op]:
    """A copy of `ops` in which an operand of one of the first `within` may differ."""
    random, copies = builder.random, builder.clone(ops)
    users = [op for op in copies[:within] if op.operands]
    if not users or random.random() < 0.1:
        return copies
    user = users[0] if random.random() < 0.7 else random.choice(users)
    index = random.randrange(len(user.operands))
    old = user.operands[index]
    # The new operand is defined before the fork or in the arm.
    place = builder if random.random() < 0.6 else builder.nested()
    definition = _definition(builder, old)
    if definition and not definition.operands and element(old.type):
        new = place.constant(old.type, random.choice([0, 1, 2, 4]))
    elif definition and random.random() < 0.7:
        inputs = [
            constant(place, value.type) if element(value.type) else value
            for value in definition.operands
        ]
        new = _redefine(place, definition, old)
        place.ops[-1].operands = inputs
    else:
        new = place.unknown(old.type)
    user.operands[index] = new
    return copies if place is builder else place.ops + copies


_ON_NUMBERS: list[Callable[[Builder], None]] = [
    constant_operands,
    *[hidden_constant_operands] * 6,
    computed_operand,
    hoisted_operand,
]
_ON_OPERANDS: list[Callable[[Builder], None]] = [
    *[disguised_operands] * 2,
    reassigned_operand,
    equal_operands,
    redefined_operands,
]
_ON_OPS: list[Callable[[Builder], None]] = [
    repeated,
    unused,
    guarded,
    looped,
    *[twin_arms, twin_tails, outlined] * 2,
]
