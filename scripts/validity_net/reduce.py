"""Shrinks a failing module while it stays valid and fails in the same way."""

from collections.abc import Iterator

import tools
from ir import Op, parse
from judge import Finding, judge
from sites import sites


def reduce(satura: list[str], host: str, text: str, finding: Finding) -> tuple[str, Finding]:
    while True:
        smaller = [str(module) for module in _smaller(parse(text))]
        results = tools.run_all(tools.opt(host, *tools.GENERIC), smaller)
        valid = {r for r in results if isinstance(r, str) and _size(r) < _size(text)}
        candidates = sorted(valid, key=lambda candidate: (_size(candidate), candidate))
        for candidate, found in _judged(satura, host, candidates):
            if found and found.kind == finding.kind:
                text, finding = candidate, found
                break
        else:
            return text, finding


def _judged(satura: list[str], host: str, texts: list[str]) -> Iterator[tuple[str, Finding | None]]:
    for start in range(0, len(texts), 8):
        batch = texts[start : start + 8]
        yield from zip(batch, judge(satura, host, batch), strict=True)


def _size(text: str) -> tuple[int, int]:
    return text.count("\n"), text.count("%")


def _smaller(module: Op) -> Iterator[Op]:
    """The module without one op, or without all from there to the terminator."""
    for number, original in enumerate(sites(module)):
        if original.is_terminator:
            continue
        for way in "op", "rest", "forward":
            copy = module.copy()
            site = list(sites(copy))[number]
            ops, index, op = site.block.ops, site.index, site.op
            if way == "forward":
                inputs = {value.type: value for value in site.visible() + op.operands}
                if not op.results or any(v.type not in inputs for v in op.results):
                    continue
                copy.replace_uses({value: inputs[value.type] for value in op.results})
            end = max(len(ops) - 1, index + 1) if way == "rest" else index + 1
            defined = [value for gone in ops[index:end] for value in gone.results]
            del ops[index:end]
            uses = {value for user in copy.walk() for value in user.operands}
            if live := [value for value in defined if value in uses]:
                ops.insert(index, Op("net.source", [], live))
            yield copy
