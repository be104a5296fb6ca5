"""Optimizes valid modules, and checks that whatever took the input takes the output."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tools
from ir import parse
from tools import Refusal, Result

# satura gives up on a whole file at its first error, so large batches are redone often.
_SATURA_BATCH = 50
_OP_DIALECT = re.compile(r'^ *(?:%.* = )?"(\w+)\.[\w.]+"\(', re.MULTILINE)
_TRANSLATED = {"builtin", "llvm", "nvvm", "rocdl", "omp", "arm_sme", "arm_sve", "ptr"}


@dataclass(frozen=True)
class Finding:
    stage: str
    message: str
    output: str = ""

    @property
    def kind(self) -> str:
        """The gist of the message, without what varies between cases of one cause."""
        lines = self.message.splitlines() or [""]
        line = next((line for line in lines if "error: " in line), lines[0])
        line = line.split("error: ", 1)[-1]
        line = re.sub(r",? but (?:got|found|provided).*", "", line)
        return f"{self.stage}: " + re.sub(r"(?<![a-z\d])\d+|(?<=net)\d+", "N", line)[:160]


@dataclass(frozen=True)
class Stage:
    """Something that consumes a module, if `applies` to the dialects of its ops."""

    name: str
    applies: Callable[[set[str]], bool]
    run: Callable[[str, Sequence[str]], list[Result]]


def judge(satura: list[str], host: str, inputs: Sequence[str]) -> list[Finding | None]:
    """What is wrong with the optimized form of each input, all of which must be valid."""
    command = [*satura, "--host-tool", "none", "--threads", "1"]
    findings: list[Finding | None] = [None] * len(inputs)
    outputs: dict[int, str] = {}
    for start in range(0, len(inputs), _SATURA_BATCH):
        results = tools.run_all(command, inputs[start : start + _SATURA_BATCH])
        for index, result in enumerate(results, start):
            if isinstance(result, Refusal):
                findings[index] = Finding("satura", result.message)
            else:
                outputs[index] = result

    dialects = {index: set(_OP_DIALECT.findall(inputs[index])) for index in outputs}
    for stage in _STAGES:
        chosen = [i for i in outputs if not findings[i] and stage.applies(dialects[i])]
        failed = _refused(stage, host, {index: outputs[index] for index in chosen})
        excused = _refused(stage, host, {index: inputs[index] for index in failed})
        for index in failed:
            if index not in excused:
                [alone] = stage.run(host, [outputs[index]])
                message = alone.message if isinstance(alone, Refusal) else "in a batch"
                findings[index] = Finding(stage.name, message, outputs[index])
    return findings


def _refused(stage: Stage, host: str, texts: dict[int, str]) -> list[int]:
    results = zip(texts, stage.run(host, list(texts.values())), strict=True)
    return [index for index, result in results if isinstance(result, Refusal)]


def _verify(host: str, texts: Sequence[str]) -> list[Result]:
    return tools.run_all(tools.opt(host), texts)


def _reparse(host: str, texts: Sequence[str]) -> list[Result]:
    """Custom syntax must say all: that of a named linalg op leaves out the body."""
    generic = tools.opt(host, *tools.GENERIC)
    custom = [str(result) for result in _verify(host, texts)]
    pairs = zip(tools.run_all(generic, texts), tools.run_all(generic, custom), strict=True)
    differs = Refusal("the custom syntax reads back as another module")
    return [
        after if isinstance(after, Refusal) or str(before).split() == after.split() else differs
        for before, after in pairs
    ]


def _translate(*flags: str) -> list[str]:
    return [
        tools.find("mlir-translate"),
        f"--output-split-marker={tools.MARKER}",
        *flags,
    ]


def _to_llvm(_host: str, texts: Sequence[str]) -> list[Result]:
    """The translation ends by running LLVM's verifier."""
    return tools.run_all(_translate("--mlir-to-llvmir"), texts) if texts else []


def _to_spirv(host: str, texts: Sequence[str]) -> list[Result]:
    """Serializes the first `spirv.module`."""
    if not texts:
        return []
    modules = []
    for generic in tools.run_all(tools.opt(host, *tools.GENERIC), texts):
        ops = parse(generic).walk() if isinstance(generic, str) else iter(())
        modules.append(next((str(op) for op in ops if op.name == "spirv.module"), ""))
    command = _translate("--no-implicit-module", "--serialize-spirv")
    return tools.run_all(command, modules)


def _validate_spirv(host: str, texts: Sequence[str]) -> list[Result]:
    return [
        tools.run(["spirv-val", "-"], binary) if isinstance(binary, str) else binary
        for binary in _to_spirv(host, texts)
    ]


def _is_spirv(dialects: set[str]) -> bool:
    return dialects == {"builtin", "spirv"}


def _lower_fir(host: str, texts: Sequence[str]) -> list[Result]:
    passes = ["--lower-hlfir-ordered-assignments", "--lower-hlfir-intrinsics"]
    passes += ["--bufferize-hlfir", "--convert-hlfir-to-fir", "--cg-rewrite"]
    return tools.run_all(tools.opt(host, *passes), texts)


_STAGES = [
    Stage("verifier", lambda _: True, _verify),
    Stage("custom syntax", lambda dialects: "linalg" in dialects, _reparse),
    Stage("LLVM IR", lambda dialects: dialects <= _TRANSLATED, _to_llvm),
    Stage("SPIR-V", _is_spirv, _to_spirv),
    Stage("FIR lowering", lambda dialects: bool(dialects & {"fir", "hlfir"}), _lower_fir),
]
if shutil.which("spirv-val"):
    _STAGES.append(Stage("spirv-val", _is_spirv, _validate_spirv))
