"""Runs programs on many modules at once, since starting one costs more than a module."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

MARKER = "// -----"
LLVM_VERSION = 22
GENERIC = ("--mlir-print-op-generic", "--mlir-print-local-scope")

# Some verifiers crash on what they should refuse, and a stack trace takes seconds.
_ENVIRONMENT = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}


@dataclass(frozen=True)
class Refusal:
    """What a program said instead of giving a result."""

    message: str


Result = str | Refusal
"""Text is Latin-1 throughout, so that any bytes pass through unchanged."""


@cache
def find(tool: str) -> str:
    """The path of one of LLVM's tools."""
    path = shutil.which(f"{tool}-{LLVM_VERSION}") or shutil.which(tool)
    if not path:
        raise FileNotFoundError(f"{tool} is not on PATH")
    return path


def opt(host: str, *flags: str) -> list[str]:
    """The command line of mlir-opt or fir-opt."""
    common = ["--allow-unregistered-dialect", "--mlir-disable-threading"]
    return [find(host), *common, "--mlir-print-op-on-diagnostic=false", *flags]


def run(command: Sequence[str], text: str) -> Result:
    status, output, errors = _start(command, [text])
    if status == 0:
        return output
    return Refusal(errors.strip() if status == 1 else f"status {status}: {errors}")


def run_all(command: Sequence[str], texts: Sequence[str]) -> list[Result]:
    """Runs a command on each text. Only `run` is sure to give a refusal's message.

    MLIR's tools leave the output of a refused part empty. A batch that ends with no
    output for some part is halved until that part is alone.
    """
    if len(texts) <= 1:
        return [run(command, text) for text in texts]
    status, output, _ = _start([*command, "--split-input-file"], texts)
    parts = output.split(MARKER + "\n")
    if status in (0, 1) and len(parts) == len(texts):
        return [part if part.strip() else Refusal("") for part in parts]
    half = len(texts) // 2
    return run_all(command, texts[:half]) + run_all(command, texts[half:])


def _start(command: Sequence[str], texts: Sequence[str]) -> tuple[int, str, str]:
    try:
        done = subprocess.run(
            command,
            input=f"\n{MARKER}\n".join(texts).encode("latin-1"),
            capture_output=True,
            env=_ENVIRONMENT,
            timeout=30 + len(texts) / 10,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return 124, "", "timed out"
    return done.returncode, done.stdout.decode("latin-1"), done.stderr.decode("latin-1")
