"""The models that serving.py times, with their bindings and rows."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
from models import FURTHER, SERVED, Array, Model
from onnx import numpy_helper

CORPUS = Path(__file__).parent.parent / "testdata" / "corpus"
# Over a few documents, a processor learns which way every split goes.
MIN_DOCUMENTS_FOR_TREES = 2048


@dataclass
class Case:
    name: str
    file: Path
    options: list[str]
    rows: list[dict[str, Array]]


def bind(names: list[str]) -> list[str]:
    return [f"--bind={name}=attribute(field{i})" for i, name in enumerate(names)]


def one_query(name: str, file: Path, model: Model, documents: int) -> Case:
    query = {each.name: each.draw(model.random) for each in model.inputs if each.is_query}
    varying = [each for each in model.inputs if not each.is_query]
    rows = [
        query | {each.name: each.draw(model.random) for each in varying} for _ in range(documents)
    ]
    return Case(name, file, bind([each.name for each in varying]), rows)


def generated_cases(folder: Path, wanted: str, documents: int) -> Iterator[Case]:
    for name, build in (SERVED | FURTHER).items():
        if wanted not in name:
            continue
        model = build()
        onnx.save(model.proto(), folder / "model.onnx")
        count = max(documents, MIN_DOCUMENTS_FOR_TREES) if "trees" in name else documents
        yield one_query(name, folder / "model.onnx", model, count)


def quantized_cases(folder: Path, wanted: str, documents: int) -> Iterator[Case]:
    # Only these need ONNX Runtime for Python.
    from quantized import BASES, KINDS, quantize

    for kind, base in itertools.product(KINDS, BASES):
        if wanted not in (name := f"{base}, {kind}"):
            continue
        model = SERVED[base]()
        onnx.save(model.proto(), folder / "model.onnx")
        quantize(folder / "model.onnx", model, kind)
        yield one_query(name, folder / "model.onnx", model, documents)


def exported_cases(folder: Path, wanted: str, documents: int) -> Iterator[Case]:
    """The files that exported.py has written."""
    for file in sorted(folder.glob("*/*.onnx")):
        name = f"{file.stem}, {file.parent.name}"
        if wanted in name:
            yield one_query(name, file, (SERVED | FURTHER)[file.stem](), documents)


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
