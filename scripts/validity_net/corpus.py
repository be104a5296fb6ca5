"""Cuts a folder of MLIR files into small valid modules, the seeds of the net."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from random import Random

import tools
from builders import element
from ir import Block, Op, parse

MAX_SEED_BYTES = 16_000

_FIR = re.compile(r"\b(?:fir|hlfir|cuf)\.")
_MARKER = re.compile(rf"{tools.MARKER}.*")
_REFERENCE = re.compile(r'@(?:"([^"]*)"|([\w$.]+))')
_HIDDEN = re.compile(r', sym_visibility = "\w+"')


@dataclass(frozen=True)
class Seed:
    path: Path
    host: str
    module: Op


class Corpus:
    def __init__(self, folders: list[Path]) -> None:
        self.seeds = list(_seeds(folders))
        self._by_op: dict[str, list[Seed]] = defaultdict(list)
        hosts = {seed.host for seed in self.seeds}
        dialects = {host: _dialects(host) for host in hosts}
        workable: set[str] = set()
        for seed in self.seeds:
            ops = [op for op in seed.module.walk() if op.dialect in dialects[seed.host]]
            workable.update(op.name for op in ops if _is_workable(op))
            for name in {op.name for op in ops}:
                self._by_op[name].append(seed)
        self._names = sorted(self._by_op)
        self._weights = list(
            accumulate(
                min(len(self._by_op[name]), 16) ** 0.5 * (6 if name in workable else 1)
                for name in self._names
            )
        )

    def choose(self, random: Random) -> tuple[Seed, str | None]:
        """A seed, and mostly the name of an op in it to work on.

        An op that has a verifier is chosen almost as often when it is rare.
        """
        if random.random() < 0.15:
            return random.choice(self.seeds), None
        [name] = random.choices(self._names, cum_weights=self._weights)
        return random.choice(self._by_op[name]), name


def _is_workable(op: Op) -> bool:
    """Whether there may be something to fold in the op's operands or regions."""
    operands = (value for inner in op.walk() for value in inner.operands)
    return not op.symbol and any(element(value.type) for value in operands)


def _dialects(host: str) -> set[str]:
    return set(re.findall(r"\w+", str(tools.run(tools.opt(host, "--show-dialects"), ""))))


def _seeds(folders: list[Path]) -> Iterator[Seed]:
    parts: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    for folder in folders:
        for path in sorted(folder.rglob("*.mlir")) + sorted(folder.rglob("*.fir")):
            text = path.read_text("latin-1")
            host = "fir-opt" if _FIR.search(text) else "mlir-opt"
            parts[host] += [(path, part) for part in _MARKER.split(text)]
    seen: set[str] = set()
    for host, found in parts.items():
        for start in range(0, len(found), 64):
            paths, texts = zip(*found[start : start + 64], strict=True)
            results = tools.run_all(tools.opt(host, *tools.GENERIC), texts)
            for path, result in zip(paths, results, strict=True):
                for module in _slices(result):
                    text = str(module)
                    if len(text) <= MAX_SEED_BYTES and text not in seen:
                        seen.add(text)
                        yield Seed(path, host, module)


def _slices(generic: tools.Result) -> Iterator[Op]:
    """One module for each op with a body, and one for all the ops that have values."""
    if not isinstance(generic, str):
        return
    try:
        module = parse(generic)
    except ValueError:  # An unknown dialect's attribute may span lines.
        return
    ops = [op for block in module.blocks() for op in block.ops]
    symbols = {op.symbol: op for op in ops if op.symbol}
    references = {op: _references(op) for op in ops}
    loose = [op for op in ops if not op.symbol and (op.operands or op.results)]
    bodies = [[op] for op in ops if any(op.blocks()) and op not in loose]
    for roots in filter(None, [loose, *bodies]):
        needed = list(roots)
        for op in needed:
            used = (symbols[name] for name in references[op] if name in symbols)
            needed += [other for other in used if other not in needed]
        kept = [_public(op) if op in roots else op for op in ops if op in needed]
        yield replace(module, regions=[[Block("^bb0", [], kept)]])


def _references(op: Op) -> list[str]:
    return sorted({quoted or bare for quoted, bare in _REFERENCE.findall(str(op))})


def _public(op: Op) -> Op:
    """A private function that nothing calls would just be removed."""
    return replace(op, properties=_HIDDEN.sub("", op.properties))
