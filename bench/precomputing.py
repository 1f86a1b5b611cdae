"""Times models with stored values, and the feed that stores them. See docs/performance.md."""

import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from application import Tools, argument_parser, check_scores
from cases import Case, generated_cases
from models import FURTHER
from serving import Served

FEED_SECONDS = 2


@dataclass
class Result:
    """Times are in microseconds. `unset` is the time without the field, over the whole model's."""

    runtime: float
    whole: float
    stored: float
    unset: float
    size: int = 0
    documents_each_second: float = 0
    has_query: bool = True


def build_stored(program: Path, case: Case, folder: Path) -> None:
    pairs = [option.removeprefix("--bind=").split("=") for option in case.options]
    settings = {"package": "app", "schema": "doc", "file": str(case.file), "name": "stored"}
    settings |= {f"bind.{name}": source for name, source in pairs}
    lines = [f"{key} = '{value}'" for key, value in settings.items()]
    (folder / "onnx2expr.toml").write_text("\n".join(["[[model]]", "precompute = true", *lines]))
    subprocess.run([program, "build", "--quiet"], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def feed(program: Path, lines: list[str], folder: Path) -> tuple[list[Any], float]:
    """The documents' fields after the filter, and how many pass it each second on one core."""

    def run(repeats: int, output: Any) -> tuple[bytes, float]:
        (folder / "docs.jsonl").write_text("".join(lines) * repeats)
        start = time.perf_counter()
        with (folder / "docs.jsonl").open() as docs:
            command: list[str | Path] = [program, "feed", "--threads=1"]
            result = subprocess.run(command, cwd=folder, stdin=docs, stdout=output, check=True)
        return result.stdout, time.perf_counter() - start

    start_up = run(0, subprocess.DEVNULL)[1]
    text, seconds = run(1, subprocess.PIPE)
    repeats = max(1, min(500, round(FEED_SECONDS / max(seconds - start_up, 1e-3))))
    rate = repeats * len(lines) / (run(repeats, subprocess.DEVNULL)[1] - start_up)
    return [json.loads(line)["fields"] for line in text.splitlines()], rate


def measure(tools: Tools, case: Case, folder: Path) -> Result:
    served = Served(tools, case, folder)
    application, unset = served.application, served.documents
    application.convert("whole", case.file, *case.options)
    build_stored(tools.program, case, folder)
    fed, size, rate = unset, 0, 0.0
    if "stored_is_precomputed" in (application.root / "schemas/doc/stored.profile").read_text():
        lines = [json.dumps({"put": "id:bench:doc::1", "fields": each}) + "\n" for each in unset]
        fed, rate = feed(tools.program, lines, folder)
        (name,) = fed[0].keys() - unset[0].keys()
        size = 4 * len(fed[0][name])
        application.add_profile("used", "stored_is_precomputed", parent="stored")
        if set(application.time(["used"], fed, served.query)[0].scores) != {1}:
            raise SystemExit(f"{case.name}: a stored field is not used")
    timings = application.time(["runtime", "whole", "stored"], fed, served.query)
    without = application.time(["whole", "stored"], unset, served.query)
    check_scores(timings + without, 1e-3)
    runtime, whole, stored = (each.microseconds for each in timings)
    slowdown = without[1].microseconds / without[0].microseconds
    return Result(runtime, whole, stored, slowdown, size, rate, bool(served.query))


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    tools = Tools(arguments)
    print(
        "| Model | Whole, µs | Stored | Whole / stored | Unset / whole | `onnx()` / stored | Bytes "
        f"| Fed each second |\n|---|{'--:|' * 7}"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as models:
        for case in generated_cases(Path(models), arguments.only, 64):
            if case.name in FURTHER:
                continue
            with tempfile.TemporaryDirectory() as scratch:
                r = measure(tools, case, Path(scratch))
            ratios.append(r.runtime / (r.stored if r.has_query else r.whole))
            if r.size:
                print(
                    f"| {case.name} | {r.whole:.3g} | {r.stored:.3g} | {r.whole / r.stored:,.1f} "
                    f"| {r.unset:.2f} | {r.runtime / r.stored:,.1f} | {r.size:,} "
                    f"| {r.documents_each_second:,.0f} |",
                    flush=True,
                )
    print(
        f"\n`onnx()` / ours, with the models that have no query in full: geometric mean "
        f"{statistics.geometric_mean(ratios):.2f}, median {statistics.median(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
