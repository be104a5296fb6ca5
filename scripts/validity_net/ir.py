"""MLIR's generic form as data, read line by line as mlir-opt prints it.

Types and attributes stay text. A value is its name, which generic form makes unique in
a module.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf"{_STRING}|->|>=|[][(){{}}<>]|, | : ")
_OP = re.compile(rf"(?:(%\w+)(?::\d+)? = )?({_STRING})\((.*?)\)(?:\[(.*?)\])?(.*)")
_LABEL = re.compile(r"(\^\w+)(?:\((.*)\))?:(?: +//.*)?")
_SYMBOL = re.compile(r'\bsym_name = "([^"]*)"')


class Value(NamedTuple):
    name: str
    type: str


@dataclass(eq=False)
class Block:
    label: str
    arguments: list[Value] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    properties: str = ""
    """The text before the regions. Without regions, it includes the attributes."""
    regions: list[list[Block]] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)
    attributes: str = ""

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def symbol(self) -> str | None:
        found = _SYMBOL.search(self.properties + self.attributes)
        return found[1] if found else None

    def blocks(self) -> Iterator[Block]:
        return (block for region in self.regions for block in region)

    def walk(self) -> Iterator["Op"]:
        """This op and all that it contains, outer ones first."""
        yield self
        for block in self.blocks():
            for op in block.ops:
                yield from op.walk()

    def definitions(self) -> Iterator[Value]:
        for op in self.walk():
            yield from op.results
            for block in op.blocks():
                yield from block.arguments

    def copy(self, rename: Callable[[Value], Value] = lambda value: value) -> "Op":
        def block(old: Block) -> Block:
            arguments = [rename(value) for value in old.arguments]
            return Block(old.label, arguments, [op.copy(rename) for op in old.ops])

        return replace(
            self,
            operands=[rename(value) for value in self.operands],
            results=[rename(value) for value in self.results],
            regions=[[block(old) for old in region] for region in self.regions],
            successors=list(self.successors),
        )

    def replace_uses(self, values: dict[Value, Value]) -> None:
        for op in self.walk():
            op.operands = [values.get(value, value) for value in op.operands]

    def __str__(self) -> str:
        return "\n".join(_lines(self, "")) + "\n"


def types(values: list[Value]) -> str:
    return ", ".join(value.type for value in values)


def parse(text: str) -> Op:
    """Reads one op. Raises ValueError for text that is not laid out as expected."""
    lines = (line.strip() for line in text.strip().split("\n"))
    return _parse_op(next(lines), lines)


def _parse_op(line: str, lines: Iterator[str]) -> Op:
    found = _OP.fullmatch(line)
    if not found:
        raise ValueError(f"not an op: {line}")
    result, name, operands, successors, rest = found.groups("")
    op = Op(name[1:-1], successors=_split(successors, ", "))
    if rest.endswith(" ({"):
        op.properties = rest.removesuffix(" ({")
        op.attributes, signature = _split(_parse_regions(op, lines), " : ")
    else:
        op.properties, signature = _split(rest, " : ")
    inputs, outputs = (side.strip() for side in _split(signature, "->"))
    names = _split(operands.replace("#", "_"), ", ")
    op.operands = list(map(Value, names, _split(inputs[1:-1], ", ")))
    results = _split(outputs[1:-1], ", ") if outputs.startswith("(") else [outputs]
    for index, type_ in enumerate(results):
        op.results.append(Value(f"{result}_{index}" if results[1:] else result, type_))
    # A name that starts with a digit may have nothing but digits.
    op.operands = [_lettered(value) for value in op.operands]
    op.results = [_lettered(value) for value in op.results]
    return op


def _parse_regions(op: Op, lines: Iterator[str]) -> str:
    """Reads the regions of `op`, and returns the rest of their last line."""
    op.regions.append([])
    for line in lines:
        region = op.regions[-1]
        if line.startswith("})"):
            return line[2:]
        if line == "}, {":
            op.regions.append([])
        elif label := _LABEL.fullmatch(line):
            pairs = (text.split(": ", 1) for text in _split(label[2] or "", ", "))
            region.append(Block(label[1], [_lettered(Value(*pair)) for pair in pairs]))
        else:
            if not region:
                region.append(Block("^bb0"))
            region[-1].ops.append(_parse_op(line, lines))
    raise ValueError(f"a region of {op.name} does not end")


def _lettered(value: Value) -> Value:
    return Value("%v" + value.name[1:], value.type)


def _split(text: str, separator: str) -> list[str]:
    """Splits at each separator that is outside all brackets and strings."""
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[", "{", "<")) - (token[0] in (")", "]", "}", ">"))
        if depth == 0 and token[0] == separator:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:]] if text else []


def _lines(op: Op, indent: str) -> Iterator[str]:
    results = ", ".join(value.name for value in op.results)
    operands = ", ".join(value.name for value in op.operands)
    successors = f"[{', '.join(op.successors)}]" if op.successors else ""
    head = f'{indent}{results}{" = " if results else ""}"{op.name}"({operands})'
    head += successors + op.properties
    tail = f"{op.attributes} : ({types(op.operands)}) -> ({types(op.results)})"
    if not op.regions:
        yield head + tail
        return
    for index, region in enumerate(op.regions):
        yield indent + "}, {" if index else head + " ({"
        for block in region:
            arguments = ", ".join(f"{name}: {type_}" for name, type_ in block.arguments)
            yield indent + block.label + (f"({arguments}):" if arguments else ":")
            for inner in block.ops:
                yield from _lines(inner, indent + "  ")
    yield indent + "})" + tail
