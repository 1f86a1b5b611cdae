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
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import xxhash
from models import SERVED, Array
from onnx import numpy_helper

CORPUS = Path(__file__).parent.parent / "testdata" / "corpus"
DOCUMENTS = 64
# Over a few documents, a processor learns which way every split goes.
DOCUMENTS_FOR_TREES = 2048


@dataclass
class Case:
    name: str
    file: Path
    options: list[str]
    rows: list[dict[str, Array]]


def bind(names: list[str]) -> list[str]:
    return [f"--bind={name}=attribute(field{i})" for i, name in enumerate(names)]


def generated_cases(folder: Path, wanted: str) -> Iterator[Case]:
    for name, build in SERVED.items():
        if wanted not in name:
            continue
        model = build()
        onnx.save(model.proto(), folder / "model.onnx")
        query = {each.name: each.draw(model.random) for each in model.inputs if each.is_query}
        varying = [each for each in model.inputs if not each.is_query]
        rows = [
            query | {each.name: each.draw(model.random) for each in varying}
            for _ in range(DOCUMENTS_FOR_TREES if "trees" in name else DOCUMENTS)
        ]
        yield Case(name, folder / "model.onnx", bind([each.name for each in varying]), rows)


def corpus_cases(wanted: str) -> Iterator[Case]:
    for folder in sorted(CORPUS.glob(f"*{wanted}*" if wanted else "*")):
        graph = onnx.load(folder / "model.onnx").graph
        stored = {each.name for each in graph.initializer}
        names = [each.name for each in graph.input if each.name not in stored]
        stacks = [
            numpy_helper.to_array(onnx.load_tensor(folder / "rows" / f"input_{i}.pb"))
            for i in range(len(names))
        ]
        rows = [
            {name: stack[i : i + 1] for name, stack in zip(names, stacks, strict=True)}
            for i in range(len(stacks[0]))
        ]
        dims = json.loads((folder / "meta.json").read_text())["dims"]
        sizes = [f"--dim={symbol}={size}" for symbol, size in dims.items()]
        yield Case(folder.name, folder / "model.onnx", sizes + bind(names), rows)


def cells(array: Array, hashed: bool) -> list[Any]:
    if array.dtype != object:
        return [x if np.isfinite(x) else str(x) for x in array.astype(float).ravel().tolist()]
    texts = array.ravel().tolist()
    if not hashed:
        return list(texts)
    return [struct.unpack(">d", xxhash.xxh3_64_digest(text.encode()))[0] for text in texts]


class EvaluatorError(Exception):
    """The evaluator could not run a model."""


def measure(case: Case, program: Path, evaluator: Path, folder: Path) -> dict[str, float]:
    """Nanoseconds for each document."""

    def run(*arguments: str | Path) -> Any:
        command = [program, *arguments, case.file, *case.options, "--quiet"]
        return json.loads(subprocess.check_output(command))

    conversions = {"plain": run("--format=json", "--no-optimize"), "ours": run("--format=json")}
    for name, conversion in conversions.items():
        (folder / f"{name}.json").write_text(json.dumps(conversion))
    sources = {each["name"]: each["source"] for each in conversions["plain"]["inputs"]}
    job = {
        "model": str(case.file),
        "conversions": [str(folder / f"{name}.json") for name in conversions],
        "documents": [
            {source: cells(row[name], hashed=True) for name, source in sources.items()}
            for row in case.rows
        ],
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
    plain, ours = answer["conversions"]
    # A time means nothing unless the backend's results are right.
    for expected, actual in zip(plain["outputs"], ours["outputs"], strict=True):
        for name in expected:
            np.testing.assert_allclose(
                np.array(actual[name], float), np.array(expected[name], float), 1e-3, 1e-3
            )
    return {
        "runtime": answer["runtime_nanoseconds"],
        "plain": plain["nanoseconds"],
        "ours": ours["nanoseconds"],
        "estimate": run("inspect", "--json")["microseconds_per_document"] * 1000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("evaluator", type=Path, help="a program built on Vespa's eval module")
    parser.add_argument("--corpus", action="store_true", help="time testdata/corpus instead")
    parser.add_argument("--only", default="", help="part of a model's name")
    arguments = parser.parse_args()

    print("| Model | ONNX Runtime, µs | Not optimised | Ours | Estimate | Runtime / ours |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = []
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wanted = arguments.only
        for case in corpus_cases(wanted) if arguments.corpus else generated_cases(folder, wanted):
            try:
                times = measure(case, arguments.program, arguments.evaluator, folder)
            except EvaluatorError as error:
                failures.append(f"{case.name}: {error}")
                continue
            ratios.append(times["runtime"] / times["ours"])
            columns = " | ".join(f"{time / 1000:.3g}" for time in times.values())
            print(f"| {case.name} | {columns} | {ratios[-1]:.2f} |", flush=True)
    if ratios:
        print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")
    if failures:
        raise SystemExit("\n".join(["Not timed:", *failures]))


if __name__ == "__main__":
    main()
