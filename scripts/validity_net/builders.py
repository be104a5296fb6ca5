"""Builds new ops in the dialects that fit a site, so that its next stage takes them."""

import re
from collections.abc import Iterator
from random import Random

from ir import Block, Op, Value, types
from sites import Site

_NUMERIC = re.compile(r"(?:(?:vector|tensor)<(?:\d+x|\[\d+\]x)*)?(index|[su]?i\d+|b?f16|f32|f64)>?")
_LLVM_TYPE = re.compile(r"!llvm\..*|(?:vector<\[?\d+\]?x)?(?:i\d+|b?f\d+)>?")
_LLVM_PARENTS = {"llvm.func", "llvm.mlir.global"}


class Unsuitable(Exception):
    """The perturbation cannot be made at this site."""


def element(type_: str) -> str | None:
    """The scalar type of a number, or of a statically shaped container of numbers."""
    found = _NUMERIC.fullmatch(type_)
    return found[1] if found else None


def is_float(type_: str) -> bool:
    return "f" in (element(type_) or "")


def literal(type_: str, number: int) -> str:
    """An attribute for `number`, wrapped to the type's width and splat to its shape."""
    scalar = element(type_)
    if not scalar:
        raise Unsuitable
    if is_float(scalar):
        text = f"{max(min(number, 60000), -60000)}.0"
    elif scalar == "i1":
        text = "true" if number & 1 else "false"
        if scalar == type_:
            return text
    else:
        size = 1 << (64 if scalar == "index" else int(scalar.lstrip("sui")))
        lowest = 0 if scalar.startswith("u") else -(size // 2)
        text = str((number - lowest) % size + lowest)
    return f"{text} : {type_}" if scalar == type_ else f"dense<{text}> : {type_}"


class Builder:
    """Collects ops of `arith`, `cf`, `func` and `memref`, to be put before a site."""

    CONSTANT = "arith.constant"
    SELECT = "arith.select"
    BRANCH = "cf.br"
    CONDITIONAL = "cf.cond_br"
    INTEGER = ("arith.addi", "arith.subi", "arith.muli")
    FLOAT = ("arith.addf", "arith.subf", "arith.mulf")
    LOAD = "memref.load"
    STORE = "memref.store"
    IF: tuple[str, str] | None = ("scf.if", "scf.yield")

    def __init__(self, site: Site, random: Random, numbers: Iterator[int]) -> None:
        self.site = site
        self.random = random
        self.ops: list[Op] = []
        self._numbers = numbers

    def fresh(self, type_: str) -> Value:
        return Value(f"%n{next(self._numbers)}", type_)

    def fresh_like(self, values: list[Value]) -> list[Value]:
        return [self.fresh(value.type) for value in values]

    def symbol(self) -> str:
        return f"net{next(self._numbers)}"

    def block(self, arguments: list[Value], ops: list[Op]) -> Block:
        return Block(f"^n{next(self._numbers)}", arguments, ops)

    def nested(self) -> "Builder":
        """A builder of the same dialects, for another block."""
        return type(self)(self.site, self.random, self._numbers)

    def clone(self, ops: list[Op]) -> list[Op]:
        names = {v: self.fresh(v.type) for op in ops for v in op.definitions()}
        return [op.copy(lambda value: names.get(value, value)) for op in ops]

    def emit(self, name: str, operands: list[Value], type_: str, text: str = "") -> Value:
        result = self.fresh(type_)
        self.ops.append(Op(name, operands, [result], text and f" <{{{text}}}>"))
        return result

    def flush(self) -> None:
        """Puts the collected ops before the site's op."""
        index = self.site.index
        self.site.block.ops[index:index] = self.ops
        self.ops = []

    def at_entry(self, op: Op) -> None:
        """Puts an op at the start of the outermost region whose values reach here."""
        *_, outermost = self.site.scopes()
        outermost.region[0].ops.insert(0, op)

    def declare(self, op: Op) -> None:
        top = self.site.top_level()
        top.block.ops.insert(top.index, op)

    def constant(self, type_: str, number: int) -> Value:
        return self.emit(self.CONSTANT, [], type_, f"value = {literal(type_, number)}")

    def arithmetic(self, operator: str, left: Value, right: Value) -> Value:
        names = self.FLOAT if is_float(left.type) else self.INTEGER
        return self.emit(names["+-*".index(operator)], [left, right], left.type)

    def select(self, condition: Value, first: Value, second: Value) -> Value:
        return self.emit(self.SELECT, [condition, first, second], first.type)

    def unknown(self, type_: str) -> Value:
        """A value of which the optimizer can know nothing."""
        result = self.fresh(type_)
        put = self.at_entry if self.random.random() < 0.7 else self.ops.append
        put(Op("net.source", [], [result]))
        return result

    def keep(self, values: list[Value]) -> None:
        """Keeps values alive."""
        self.ops.append(Op("net.sink", list(values)))

    def slot(self, type_: str) -> Value:
        sizes = "operandSegmentSizes = array<i32: 0, 0>"
        return self.emit("memref.alloca", [], f"memref<{type_}>", sizes)

    def store(self, value: Value, slot: Value) -> None:
        self.ops.append(Op(self.STORE, [value, slot]))

    def load(self, slot: Value, type_: str) -> Value:
        return self.emit(self.LOAD, [slot], type_)

    def branch(self, target: Block, values: list[Value]) -> Op:
        return Op(self.BRANCH, list(values), successors=[target.label])

    def conditional(self, condition: Value, first: Block, second: Block) -> Op:
        sizes = " <{operandSegmentSizes = array<i32: 1, 0, 0>}>"
        labels = [first.label, second.label]
        return Op(self.CONDITIONAL, [condition], [], sizes, successors=labels)

    def call(self, body: Block, returned: list[Value], operands: list[Value]) -> list[Value]:
        """Makes `body` a private function, and calls it."""
        name, results = self.symbol(), self.fresh_like(returned)
        signature = f"({types(operands)}) -> ({types(returned)})"
        text = f'function_type = {signature}, sym_name = "{name}"'
        body.ops.append(Op("func.return", list(returned)))
        self.declare(
            Op(
                "func.func",
                [],
                [],
                f' <{{{text}, sym_visibility = "private"}}>',
                [[body]],
            )
        )
        self.ops.append(Op("func.call", list(operands), results, f" <{{callee = @{name}}}>"))
        return results


class FirBuilder(Builder):
    LOAD = "fir.load"
    STORE = "fir.store"
    IF = ("fir.if", "fir.result")

    def slot(self, type_: str) -> Value:
        text = f"in_type = {type_}, operandSegmentSizes = array<i32: 0, 0>"
        return self.emit("fir.alloca", [], f"!fir.ref<{type_}>", text)

    def call(self, body: Block, returned: list[Value], operands: list[Value]) -> list[Value]:
        results = super().call(body, returned, operands)
        self.ops[-1].name = "fir.call"
        return results


class LlvmBuilder(Builder):
    CONSTANT = "llvm.mlir.constant"
    SELECT = "llvm.select"
    BRANCH = "llvm.br"
    CONDITIONAL = "llvm.cond_br"
    INTEGER = ("llvm.add", "llvm.sub", "llvm.mul")
    FLOAT = ("llvm.fadd", "llvm.fsub", "llvm.fmul")
    LOAD = "llvm.load"
    STORE = "llvm.store"
    IF = None

    def unknown(self, type_: str) -> Value:
        result = self.fresh(type_)
        self._call([], [], [result])
        return result

    def keep(self, values: list[Value]) -> None:
        self._call([], values, [])

    def slot(self, type_: str) -> Value:
        one = self.constant("i32", 1)
        slot = self.emit("llvm.alloca", [one], "!llvm.ptr", f"elem_type = {type_}")
        if self.random.random() < 0.7:
            self.at_entry(self.ops.pop())
            self.at_entry(self.ops.pop())
        return slot

    def call(self, body: Block, returned: list[Value], operands: list[Value]) -> list[Value]:
        results = self.fresh_like(returned)
        body.ops.append(Op("llvm.return", list(returned)))
        self._call([body], operands, results)
        return results

    def _call(self, body: list[Block], operands: list[Value], results: list[Value]) -> None:
        self.call_symbol(self.symbol(), body, operands, results)

    def call_symbol(
        self, name: str, body: list[Block], operands: list[Value], results: list[Value]
    ) -> None:
        """Declares a function, or defines it if it has a body, and calls it."""
        if results[1:]:
            raise Unsuitable
        signature = f"!llvm.func<{types(results) or 'void'} ({types(operands)})>"
        linkage = f"#llvm.linkage<{'internal' if body else 'external'}>"
        text = f'function_type = {signature}, linkage = {linkage}, sym_name = "{name}"'
        self.declare(Op("llvm.func", [], [], f" <{{{text}}}>", [body]))
        text = f"callee = @{name}, op_bundle_sizes = array<i32>"
        text += f", operandSegmentSizes = array<i32: {len(operands)}, 0>"
        self.ops.append(Op("llvm.call", list(operands), results, f" <{{{text}}}>"))


class SpirvBuilder(Builder):
    CONSTANT = "spirv.Constant"
    SELECT = "spirv.Select"
    BRANCH = "spirv.Branch"
    CONDITIONAL = "spirv.BranchConditional"
    INTEGER = ("spirv.IAdd", "spirv.ISub", "spirv.IMul")
    FLOAT = ("spirv.FAdd", "spirv.FSub", "spirv.FMul")
    LOAD = "spirv.Load"
    STORE = "spirv.Store"
    IF = None

    def unknown(self, type_: str) -> Value:
        return self.load(self._global(type_), type_)

    def keep(self, values: list[Value]) -> None:
        for value in values:
            self.store(value, self._global(value.type))

    def slot(self, type_: str) -> Value:
        text = "storage_class = #spirv.storage_class<Function>"
        slot = self.emit("spirv.Variable", [], f"!spirv.ptr<{type_}, Function>", text)
        self.at_entry(self.ops.pop())
        return slot

    def store(self, value: Value, slot: Value) -> None:
        self.ops.append(Op(self.STORE, [slot, value]))

    def call(self, body: Block, returned: list[Value], operands: list[Value]) -> list[Value]:
        if returned[1:]:
            raise Unsuitable
        name, results = self.symbol(), self.fresh_like(returned)
        text = "function_control = #spirv.function_control<None>"
        text += f", function_type = ({types(operands)}) -> ({types(returned)})"
        body.ops.append(Op("spirv.ReturnValue" if returned else "spirv.Return", returned))
        self.declare(Op("spirv.func", [], [], f' <{{{text}, sym_name = "{name}"}}>', [[body]]))
        callee = f" <{{callee = @{name}}}>"
        self.ops.append(Op("spirv.FunctionCall", list(operands), results, callee))
        return results

    def _global(self, type_: str) -> Value:
        name, pointer = self.symbol(), f"!spirv.ptr<{type_}, Private>"
        text = f' <{{sym_name = "{name}", type = {pointer}}}>'
        self.site.top_level().block.ops.insert(0, Op("spirv.GlobalVariable", [], [], text))
        return self.emit("spirv.mlir.addressof", [], pointer, f"variable = @{name}")


def builder_for(site: Site, random: Random, numbers: Iterator[int], fir: bool) -> Builder:
    """Mostly the dialects around the site; at times others, since modules mix them."""
    parents = {ancestor.parent.name for ancestor in site.ancestors()}
    values = site.op.operands + site.op.results
    kind = Builder
    if "spirv.func" in parents:
        kind = SpirvBuilder
    elif parents & _LLVM_PARENTS:
        kind = LlvmBuilder if random.random() < 0.85 else Builder
    elif fir:
        kind = FirBuilder if random.random() < 0.8 else Builder
    elif all(_LLVM_TYPE.fullmatch(value.type) for value in values):
        chance = 0.5 if site.op.dialect in ("llvm", "omp") else 0.05
        kind = LlvmBuilder if random.random() < chance else Builder
    return kind(site, random, numbers)
