"""The places in a module where a perturbation can go."""

from collections.abc import Iterator
from dataclasses import dataclass

from ir import Block, Op, Value

_SYMBOL_TABLES = {"builtin.module", "gpu.module", "spirv.module"}
_ISOLATED = _SYMBOL_TABLES | {"omp.target", "gpu.all_reduce"}
_TERMINATORS = ("yield", "return", "terminator", "result", "condition", "merge")


@dataclass(frozen=True)
class Site:
    """An op and where it is. Changing the module makes other sites stale."""

    op: Op
    block: Block
    region: list[Block]
    parent: Op
    outer: "Site | None"

    @property
    def index(self) -> int:
        return self.block.ops.index(self.op)

    @property
    def is_terminator(self) -> bool:
        """A guess, which the verifier corrects."""
        op = self.op
        if op is not self.block.ops[-1] or self.parent.name in _SYMBOL_TABLES:
            return False
        return bool(op.successors) or not op.results or op.name.endswith(_TERMINATORS)

    def ancestors(self) -> Iterator["Site"]:
        """This site, then that of its parent, and so on."""
        site: Site | None = self
        while site:
            yield site
            site = site.outer

    def scopes(self) -> Iterator["Site"]:
        """The ancestors whose values can be used here."""
        for site in self.ancestors():
            yield site
            if site.parent.symbol or site.parent.name in _ISOLATED:
                return

    def visible(self) -> list[Value]:
        """Values that surely dominate the op."""
        values: list[Value] = []
        for site in self.scopes():
            entry = site.region[0]
            if site.block is not entry:
                values += entry.arguments
                values += (value for op in entry.ops[:-1] for value in op.results)
            values += site.block.arguments
            for op in site.block.ops[: site.index]:
                values += op.results
        return values

    def top_level(self) -> "Site":
        """The ancestor that is directly in the nearest symbol table."""
        return next(s for s in self.ancestors() if s.parent.name in _SYMBOL_TABLES)


def sites(parent: Op, outer: Site | None = None) -> Iterator[Site]:
    for region in parent.regions:
        for block in region:
            for op in block.ops:
                site = Site(op, block, region, parent, outer)
                yield site
                yield from sites(op, site)
