"""Values that the optimizer sees through and a verifier does not."""

from collections.abc import Callable

from builders import Builder, element, is_float
from control import Arm, condition, either
from ir import Value

NUMBERS = (0, 0, 0, 1, 1, -1, -1, 2, 3, 7, 64, 1000, 2**31 - 1, -(2**31), 2**63 - 1)


def constant(builder: Builder, type_: str) -> Value:
    return builder.constant(type_, builder.random.choice(NUMBERS))


def hidden_constant(builder: Builder, type_: str) -> Value:
    random = builder.random
    if is_float(type_) or not element(type_) or random.random() < 0.7:
        return disguise(builder, constant(builder, type_))
    unknown = builder.unknown(type_)
    zero = builder.arithmetic("-", unknown, unknown)
    return random.choice([zero, builder.arithmetic("+", zero, constant(builder, type_))])


def disguise(builder: Builder, value: Value) -> Value:
    """An equal value with another definition."""
    ways: list[Callable[[Builder, Value], Value]] = [_selected, _joined, _returned]
    if element(value.type):
        ways += [_neutral, _neutral, _cancelled]
    if element(value.type) or type(builder) is not Builder or "memref" in value.type:
        ways += [_stored]
    return builder.random.choice(ways)(builder, value)


def _neutral(builder: Builder, value: Value) -> Value:
    operator, number = builder.random.choice([("+", 0), ("-", 0), ("*", 1)])
    return builder.arithmetic(operator, value, builder.constant(value.type, number))


def _cancelled(builder: Builder, value: Value) -> Value:
    other = constant(builder, value.type)
    return builder.arithmetic("-", builder.arithmetic("+", value, other), other)


def _selected(builder: Builder, value: Value) -> Value:
    if builder.random.random() < 0.5:
        return builder.select(builder.unknown("i1"), value, value)
    return builder.select(builder.constant("i1", 1), value, builder.unknown(value.type))


def _joined(builder: Builder, value: Value) -> Value:
    return either(builder, condition(builder), Arm([], [value]), Arm([], [value]))[0]


def _stored(builder: Builder, value: Value) -> Value:
    slot = builder.slot(value.type)
    builder.store(value, slot)
    return builder.load(slot, value.type)


def _returned(builder: Builder, value: Value) -> Value:
    parameter = builder.fresh(value.type)
    return builder.call(builder.block([parameter], []), [parameter], [value])[0]
