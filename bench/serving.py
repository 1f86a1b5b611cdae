"""Times converted models in Vespa's C++ backend beside ONNX Runtime. See docs/performance.md."""

import argparse
import json
import os
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from cases import Case, corpus_cases, exported_cases, generated_cases
from models import FURTHER, Array

CLOSE_ESTIMATE = 1.3


@dataclass
class Result:
    """Times are in microseconds."""

    runtime: float
    other: float
    ours: float
    estimate: float
    query: float
    megabytes: float


class EvaluatorError(Exception):
    """The evaluator could not run a model."""


def cells(array: Array, hashed: bool) -> list[Any]:
    if array.dtype != object:
        return [x if np.isfinite(x) else str(x) for x in array.astype(float).ravel().tolist()]
    texts = array.ravel().tolist()
    if not hashed:
        return list(texts)
    return [struct.unpack(">d", xxhash.xxh3_64_digest(text.encode()))[0] for text in texts]


def documents_of(case: Case, inputs: list[Any]) -> list[dict[str, Any]]:
    return [
        {each["source"]: cells(row[each["name"]], hashed=True) for each in inputs}
        for row in case.rows
    ]


def evaluate(evaluator: Path, case: Case, conversions: list[Path], documents: list[Any]) -> Any:
    job = {
        "model": str(case.file),
        "conversions": [str(file) for file in conversions],
        "documents": documents,
        "inputs": [
            {name: {"shape": x.shape, "cells": cells(x, hashed=False)} for name, x in row.items()}
            for row in case.rows
        ],
    }
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    answer = json.loads(
        subprocess.check_output(evaluator, input=json.dumps(job).encode(), env=one_thread)
    )
    if "error" in answer:
        raise EvaluatorError(answer["error"])
    return answer


def check_results(answer: Any) -> None:
    """ONNX Runtime's outputs count where they are tensors of numbers, and else the other form's."""
    other, *ours = (each["outputs"] for each in answer["conversions"])
    for of_other, of_runtime, *forms in zip(other, answer["runtime_outputs"], *ours, strict=True):
        for (name, expected), actual in product((of_other | of_runtime).items(), forms):
            np.testing.assert_allclose(
                np.array(actual[name], float), np.array(expected, float), 1e-3, 1e-3
            )


def measure(case: Case, arguments: argparse.Namespace, folder: Path) -> Result:
    def run(program: Path, *words: str) -> bytes:
        return subprocess.check_output([program, *words, case.file, *case.options, "--quiet"])

    budget = f"--extra-constants={arguments.extra_constants}"
    files = [folder / "other.json", folder / "ours.json"]
    other = [arguments.beside] if arguments.beside else [arguments.program, "--no-optimize"]
    files[0].write_bytes(run(*other, "--format=json"))
    files[1].write_bytes(run(arguments.program, budget, "--format=json"))
    inspection = json.loads(run(arguments.program, "inspect", budget, "--json"))
    documents = documents_of(case, json.loads(files[0].read_bytes())["inputs"])
    answer = evaluate(arguments.evaluator, case, files, documents)
    check_results(answer)
    beside, ours = answer["conversions"]
    return Result(
        runtime=answer["runtime_nanoseconds"] / 1000,
        other=beside["nanoseconds"] / 1000,
        ours=ours["nanoseconds"] / 1000,
        estimate=inspection["microseconds_per_document"],
        query=ours["query_nanoseconds"] / 1000,
        megabytes=sum(each["bytes"] for each in inspection["constants"]) / 1e6,
    )


def summarize(results: list[Result]) -> None:
    over_runtime = statistics.geometric_mean(each.runtime / each.ours for each in results)
    over_other = statistics.geometric_mean(each.other / each.ours for each in results)
    print(f"\nGeometric means of {len(results)} ratios: {over_runtime:.2f} and {over_other:.2f}")
    ratios = [each.estimate / each.ours for each in results]
    machine = statistics.geometric_mean(ratios)
    close = sum(max(ratio / machine, machine / ratio) <= CLOSE_ESTIMATE for ratio in ratios)
    print(f"Divided by {machine:.2f}, {close} estimates are within {CLOSE_ESTIMATE}x")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("evaluator", type=Path, help="a program built on Vespa's eval module")
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--corpus", action="store_true", help="time testdata/corpus instead")
    models.add_argument("--exported", type=Path, help="time what exported.py wrote there instead")
    parser.add_argument("--only", default="", help="part of a model's name")
    parser.add_argument("--beside", type=Path, help="another onnx2expr, in place of --no-optimize")
    parser.add_argument("--extra-constants", default="64MB")
    parser.add_argument("--documents", type=int, default=64, help="more push tables out of cache")
    return parser.parse_args()


def cases_for(arguments: argparse.Namespace, folder: Path) -> Iterator[Case]:
    if arguments.corpus:
        return corpus_cases(arguments.only)
    if arguments.exported:
        return exported_cases(arguments.exported, arguments.only, arguments.documents)
    return generated_cases(folder, arguments.only, arguments.documents)


def main() -> None:
    arguments = parse_arguments()
    other = "Beside" if arguments.beside else "Plain"
    print(
        f"| Model | ONNX Runtime, µs | {other} | Ours | Estimate | For a query | Constants, MB "
        f"| Runtime / ours | {other} / ours |\n|---|{'--:|' * 8}"
    )
    results = []
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases_for(arguments, Path(scratch)):
            try:
                result = measure(case, arguments, Path(scratch))
            except EvaluatorError as error:
                failures.append(f"{case.name}: {error}")
                continue
            if case.name not in FURTHER:
                results.append(result)
            figures = [f"{x:.3g}" if x < 1000 else f"{x:,.0f}" for x in vars(result).values()]
            ratios = [f"{time / result.ours:.2f}" for time in (result.runtime, result.other)]
            print(f"| {' | '.join([case.name, *figures, *ratios])} |", flush=True)
    if results:
        summarize(results)
    if failures:
        raise SystemExit("\n".join(["Not timed:", *failures]))


if __name__ == "__main__":
    main()
