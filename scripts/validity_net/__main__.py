"""Perturbs valid MLIR files, optimizes them, and checks that the output is valid too."""

import argparse
import hashlib
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random

import tools
from builders import Unsuitable
from corpus import Corpus
from judge import Finding, judge
from perturb import perturb
from reduce import reduce

BATCH = 500


@dataclass(frozen=True)
class Case:
    number: int
    origin: str
    text: str


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="validity_net", description=__doc__)
    add = parser.add_argument
    add(
        "folders",
        metavar="FOLDER",
        type=Path,
        nargs="+",
        help="of .mlir and .fir files",
    )
    add("--satura", metavar="BIN", required=True, help="the binary to test")
    add("--count", metavar="N", type=int, default=1000, help="valid cases to test")
    add("--seed", metavar="S", type=int, default=0, help="the same seed, the same cases")
    add("--flags", default="", help="for `satura opt`, as in --flags='--effort fast'")
    add("--keep", metavar="DIR", type=Path, help="write each failing case here")
    add("--reduce", action="store_true", help="shrink the first kept case of each kind")
    options = parser.parse_args()
    for folder in options.folders:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if options.reduce and not options.keep:
        parser.error("--reduce needs --keep")
    return options


def batches(corpus: Corpus, seed: int, wanted: int) -> Iterator[tuple[str, list[Case]]]:
    """Distinct cases that their host tool accepts: `wanted`, unless they run out."""
    seen: set[bytes] = set()
    for start in count(0, BATCH):
        attempts: dict[str, list[Case]] = defaultdict(list)
        for number in range(start, start + BATCH):
            random = Random(f"{seed}/{number}")
            source, focus = corpus.choose(random)
            try:
                module, done = perturb(source, focus, random)
            except Unsuitable:
                continue
            origin = f"{source.path}: {', '.join(done)}"
            attempts[source.host].append(Case(number, origin, str(module)))
        before = len(seen)
        for host, cases in attempts.items():
            command = tools.opt(host, *tools.GENERIC)
            results = tools.run_all(command, [case.text for case in cases])
            accepted = []
            for case, result in zip(cases, results, strict=True):
                if isinstance(result, str) and len(seen) < wanted:
                    text = result.strip() + "\n"
                    digest = hashlib.sha256(text.encode()).digest()
                    if digest not in seen:
                        seen.add(digest)
                        accepted.append(replace(case, text=text))
            yield host, accepted
        if len(seen) in (before, wanted):
            return


def keep(path: Path, text: str, finding: Finding) -> None:
    lines = f"{finding.stage}: {finding.message}".splitlines()[:8]
    path.write_text("".join(f"// {line}\n" for line in lines) + text, "latin-1")
    if finding.output:
        path.with_suffix(".out").write_text(finding.output, "latin-1")


def main() -> int:
    options = arguments()
    satura = [options.satura, "opt", *shlex.split(options.flags)]
    corpus = Corpus(options.folders)
    if not corpus.seeds:
        sys.exit("error: the folders have no valid MLIR")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    passed = 0
    kinds: Counter[str] = Counter()
    for host, cases in batches(corpus, options.seed, options.count):
        findings = judge(satura, host, [case.text for case in cases])
        for case, finding in zip(cases, findings, strict=True):
            if not finding:
                passed += 1
                continue
            kinds[finding.kind] += 1
            print(f"FAIL {case.number}: {finding.kind}\n  {case.origin}", flush=True)
            if options.keep:
                keep(options.keep / f"{case.number}.mlir", case.text, finding)
            if options.reduce and kinds[finding.kind] == 1:
                reduced = reduce(satura, host, case.text, finding)
                keep(options.keep / f"{case.number}.reduced.mlir", *reduced)

    for kind, times in kinds.most_common():
        print(f"{times:6}  {kind}")
    failed = kinds.total()
    if passed + failed < options.count:
        print(f"the folders give fewer than {options.count} distinct cases")
    print(f"{passed} passed, {failed} failed")
    return int(passed < options.count)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"error: {error}")
