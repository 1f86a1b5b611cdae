"""Writes the inputs that each fuzzer starts from: seeds.py FOLDER."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import helper, numpy_helper, printer

ROOT = Path(__file__).parents[2]
CONFORMANCE = Path(onnx.__file__).parent / "backend/test/data"
MAX_BYTES = 16_384

SCHEMA = """schema doc inherits base { document doc {
  field a type tensor<int8>(dt{}, x[1]) { indexing: attribute | summary }
  field n type long { indexing: attribute } # "comment"
  field w type string { indexing: attribute } }
rank-profile p { inputs { query(q) tensor<bfloat16>(x[2]) query(z): 0.5 }
  function inline f() { expression: 1 } } }"""

BINDINGS = [
    ["", "", "", "", "", "[1, 2]"],
    [
        "attribute(a)",
        "[bm25(title), fieldMatch(t).x]",
        "query(w)",
        "tensor(a[2],b[8])",
        "y[1]",
        "1",
    ],
    ["attribute(a)", "present(attribute(a))", "", "tensor<float>(k{},x[8])", "y[0,0,1]", '"NaN"'],
    ["unpack_bits(attribute(a))", "[attribute(n), f]", "attribute(w)", "", "same", "[3]", SCHEMA],
    ["f", "query(q)", "", "", "y[index=0]", "[null, true]", SCHEMA],
]

FEEDS = [
    '{"put": "id:a:doc::1", "fields": {"v": [1, 2], "rows": {"0": [1, 2]}, "n": 3, "word": "a",'
    ' "list": [1.5, "2"], "tags": {"a": 2}}}\r\n{"remove": "id:a:doc::2"}\n',
    '[{"id": "id:a:doc::1",\n"fields": {"n": "7", "v": {"values": "3F804000"}, "rows": {"blocks":'
    ' [{"address": {"r": "1"}, "values": [1, 2]}]}, "model_precomputed_15": [0]}},\n{"put": "id',
    '{"update": "id:a:doc::1", "fields": {"v": {"assign": {"cells": [{"address": {"x": "0"},'
    ' "value": 1}]}}, "rows": {"assign": null}, "n": {"assign": 1}, "list": {"assign": []},'
    ' "tags": {"assign": {}}, "word": {"assign": "\\u00e9"}}}',
]

ROWS = [
    'x[0],x[1],id,word,y,half\n1.5,-2e3,7,"a, ""b""\nc",NaN,+0.1\n,na,0,d,inf,1\n',
    "Title\r\nbm25(title);query(age);id;word;byte[0];byte[1];flag\r\n1,5;2;3;a;0;255;TRUE\r\n",
    '{"x": [[1.5, null]], "id": 9007199254740993, "word": ["a"], "y": "-Infinity"}\n',
    '{"x": [1, 2], "id": -1, "word": "\\u00e9", "byte": [1, 2], "flag": true, "half": 7e4}\n',
    "query_id,relevance_score,match_bm25(title),match_query(age),match_m_y\nq,1,2,,3\n",
    '{"root": {"children": [{"relevance": 1, "fields": {"matchfeatures": {"bm25(title)": NaN,\n'
    '"query(age)": 2, "onnx(m).y": {"type": "tensor<float>(d0[1])", "values": "3F800000"}}}}]}}',
    '{"relevance": 1, "fields": {"summaryfeatures": {"attribute(rows)": {"0": [1, 2]},'
    '"query(q)": {"cells": [{"address": {"x": "1"}, "value": 3}]}, "m_y": [1]}}}',
]


def with_stored_inputs(model: onnx.ModelProto, data: Path, floats: bool) -> onnx.ModelProto:
    """Most operators take their shapes and axes only as constants."""
    stored = onnx.ModelProto()
    stored.CopyFrom(model)
    for i, value in enumerate(model.graph.input):
        file, kind = data / f"input_{i}.pb", value.type.tensor_type.elem_type
        if file.exists() and (kind == onnx.TensorProto.INT64 or (floats and kind != 0)):
            tensor = onnx.load_tensor(file)
            if kind == onnx.TensorProto.INT64:  # Its numbers are then fields that can be changed.
                tensor = helper.make_tensor("", kind, tensor.dims, numpy_helper.to_array(tensor))
            tensor.name = value.name
            stored.graph.initializer.append(tensor)
    return stored


def models() -> Iterator[bytes]:
    for file in sorted(ROOT.glob("testdata/boosters/*")):
        if file.suffix in (".json", ".txt", ".ubj") and file.stat().st_size < MAX_BYTES:
            yield file.read_bytes()
    files = [*CONFORMANCE.glob("*/*/model.onnx"), *ROOT.glob("testdata/corpus/*/model.onnx")]
    for i, file in enumerate(sorted(f for f in files if f.stat().st_size < MAX_BYTES)):
        if "_expanded" in file.parent.name:
            continue
        model = onnx.load(file)
        # Changes to what is never read would be wasted.
        for field in ("producer_name", "producer_version", "doc_string"):
            model.ClearField(field)
        model.graph.ClearField("value_info")
        for output in model.graph.output:
            output.ClearField("type")
        for floats in (False, True):
            yield with_stored_inputs(
                model, file.parent / "test_data_set_0", floats
            ).SerializeToString()
        if i % 20 == 0:
            yield printer.to_text(model).encode()


def expressions() -> Iterator[str]:
    for line in (ROOT / "testdata/vectors.jsonl").read_text().splitlines():
        case = json.loads(line)
        yield case["expression"]
        yield from map(str, case["inputs"].values())
    yield "reduce(map_subspaces(m, f(a)(a * 2)){k:(s)} * query(q), sum, d0) + reduce(none, max)"


def schemas() -> Iterator[bytes]:
    """The fuzzer chooses its request by an input's length."""
    for file in sorted([*ROOT.glob("testdata/**/*.sd"), *ROOT.glob("testdata/**/*.profile")]):
        yield from (file.read_bytes() + b" " * spaces for spaces in range(6))


def main(folder: Path) -> None:
    for name, inputs in {
        "model": models(),
        "expression": map(str.encode, expressions()),
        "binding": ("\n".join(lines).encode() for lines in BINDINGS),
        "schema": schemas(),
        "feed": map(str.encode, FEEDS),
        "rows": map(str.encode, ROWS),
    }.items():
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(parents=True)
        for i, content in enumerate(dict.fromkeys(inputs)):
            if len(content) <= MAX_BYTES:
                (folder / name / str(i)).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
