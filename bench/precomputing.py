"""Times models with stored values, and the feed that stores them. See docs/performance.md."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import Case, generated_cases
from models import FURTHER
from serving import check_results, documents_of, evaluate

FEED_SECONDS = 2
BUDGET = "64MB"


@dataclass
class Result:
    """Times are in microseconds."""

    runtime: float
    whole: float
    stored: float
    unset: float
    size: int = 0
    documents_each_second: float = 0
    has_query: bool = True


def write_project(program: Path, case: Case, features: list[Any], folder: Path) -> None:
    fields = [
        f"field {field_of(each['name'])} type {each['type']} {{ indexing: attribute }}"
        for each in features
        if each["name"].startswith("attribute(")
    ]
    (folder / "app/schemas").mkdir(parents=True)
    schema = "\n".join(["schema doc {", "document doc {", *fields, "}", "}"])
    (folder / "app/schemas/doc.sd").write_text(schema)
    pairs = [option.removeprefix("--bind=").split("=") for option in case.options]
    settings = {"package": "app", "schema": "doc", "file": str(case.file), "constants": "binary"}
    settings |= {"extra-constants": BUDGET} | {f"bind.{name}": source for name, source in pairs}
    lines = [f"{key} = '{value}'" for key, value in settings.items()]
    (folder / "onnx2expr.toml").write_text("\n".join(["[[model]]", "precompute = true", *lines]))
    subprocess.run([program, "build", "--quiet"], cwd=folder, check=True)


def field_of(feature: str) -> str:
    return feature.removeprefix("attribute(").removesuffix(")")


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


def measure(program: Path, evaluator: Path, case: Case, folder: Path) -> Result:
    def convert(*words: str) -> str:
        options = [*case.options, f"--extra-constants={BUDGET}", "--format=json", "--quiet"]
        return subprocess.check_output([program, case.file, *options, *words], text=True)

    texts = [convert(), convert("--precompute")]
    whole, stored = (json.loads(text) for text in texts)
    documents = documents_of(case, whole["inputs"])
    size, rate = 0, 0.0
    if "precomputed" in stored:
        name = stored["precomputed"]["field"]
        write_project(program, case, whole["features"], folder)
        puts = [
            {field_of(key): cells for key, cells in each.items() if key.startswith("attribute(")}
            for each in documents
        ]
        lines = [json.dumps({"put": "id:bench:doc::1", "fields": each}) + "\n" for each in puts]
        fed, rate = feed(program, lines, folder)
        size = 4 * len(fed[0][name])
        for document, fields in zip(documents, fed, strict=True):
            document[f"attribute({name})"] = fields[name]
            document["attribute(unset)"] = [0] * len(fields[name])
        stored["outputs"].append({"name": "used", "function": stored["precomputed"]["function"]})
        texts[1] = json.dumps(stored)
        texts.append(texts[1].replace(f"attribute({name})", "attribute(unset)"))
    files = [folder / f"{i}.json" for i in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    answer = evaluate(evaluator, case, files, documents)
    check_results(answer)
    for conversion, expected in zip(answer["conversions"][1:], [[1], [0]], strict=False):
        if any(outputs.get("used", expected) != expected for outputs in conversion["outputs"]):
            raise SystemExit(f"{case.name}: the guard is not always {expected[0]}")
    times = [each["nanoseconds"] / 1000 for each in answer["conversions"]]
    has_query = any(each["name"].startswith("query(") for each in whole["features"])
    runtime = answer["runtime_nanoseconds"] / 1000
    return Result(runtime, times[0], times[1 if size else 0], times[-1], size, rate, has_query)


def main(program: Path, evaluator: Path, only: str) -> None:
    print(
        "| Model | Whole, µs | Stored | Whole / stored | Unset / whole | Runtime / stored | Bytes "
        f"| Fed each second |\n|---|{'--:|' * 7}"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as models:
        for case in generated_cases(Path(models), only, 64):
            if case.name in FURTHER:
                continue
            with tempfile.TemporaryDirectory() as scratch:
                r = measure(program, evaluator, case, Path(scratch))
            ratios.append(r.runtime / (r.stored if r.has_query else r.whole))
            if r.size:
                print(
                    f"| {case.name} | {r.whole:.3g} | {r.stored:.3g} | {r.whole / r.stored:,.1f} "
                    f"| {r.unset / r.whole:.2f} | {r.runtime / r.stored:,.1f} | {r.size:,} "
                    f"| {r.documents_each_second:,.0f} |",
                    flush=True,
                )
    print(
        f"\nRuntime / ours, with the models that have no query in full: geometric mean "
        f"{statistics.geometric_mean(ratios):.2f}, median {statistics.median(ratios):.2f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), "".join(sys.argv[3:]))
