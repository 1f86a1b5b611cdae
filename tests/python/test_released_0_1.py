"""What release 0.1.0 offered and stored keeps working. Add to these tests; never change them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import onnx.reference
import onnx2expr
import pytest
from conftest import BUILD, ROOT, members
from judge import ask_vespa
from vespa.package import ApplicationPackage


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata" / "released" / "0.1.0", tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")


def test_the_cpp_program_builds_against_the_installed_library(tmp_path):
    search = f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{sys.base_prefix}"
    for command in (
        ["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"],
        ["cmake", "-S", ROOT / "tests" / "released", "-B", tmp_path, "-GNinja", search],
        ["cmake", "--build", tmp_path],
        [tmp_path / "program", Path.cwd()],
    ):
        subprocess.run(command, check=True)
    headers = list((tmp_path / "prefix" / "include").rglob("*.h"))
    assert len(headers) < 25
    assert not [header for header in headers if header.parent.name in ("ir", "optimize", "onnx")]


def test_the_python_names_and_keywords():
    conversion = onnx2expr.convert(
        "net.onnxtxt",
        name="own",
        dims={"n": 12},
        shapes={"x": [1, 12]},
        constants={},
        max_length=4,
        bind={"x": "query(q)"},
        types={"query(q)": "tensor<float>(x[12])"},
        cut_rows=True,
        outputs=["y"],
        expose=["r"],
        score="y[0]",
        phase="second",
        rerank_count=10,
        inherits=["default"],
        optimize=False,
        limits={"nodes": 1000},
    )
    natural = "tensor<float>(d0[1],d1[12])"
    assert conversion.inputs == [onnx2expr.Input("x", "float", "query(q)", natural)]
    assert conversion.features == [onnx2expr.Feature("query(q)", "tensor<float>(x[12])")]
    assert onnx2expr.Function("own_x", "tensor<float>(x[12])", "query(q)") in conversion.functions
    output = onnx2expr.Output("y", "float", "own_y", "tensor<float>(d0[1],d1[1])", None, None)
    assert conversion.outputs == [output]
    assert onnx2expr.Constant("c", "tensor(a[2],b[1])", [1, 2]).nested_values() == [[1], [2]]
    assert conversion == onnx2expr.Conversion(
        name="own",
        inputs=conversion.inputs,
        features=conversion.features,
        constants=conversion.constants,
        functions=conversion.functions,
        outputs=conversion.outputs,
        remarks=conversion.remarks,
        score_function="own_rank_score",
        phase="second",
        rerank_count=10,
        inherits=["default"],
        match_features=["own_r"],
        rank_properties={},
    )
    package = ApplicationPackage(name="doc")
    conversion.add_to(package=package, schema="doc", directory="weights")
    assert package.get_schema("doc").rank_profiles["own"].second_phase.rerank_count == 10

    with pytest.raises(onnx2expr.ConversionError) as caught:
        onnx2expr.convert(Path("net.onnxtxt").read_bytes())
    (found,) = caught.value.diagnostics
    assert caught.value.status == 2
    assert found == onnx2expr.Diagnostic("error", found.message, found.hint, "", "", 0)
    assert "--dim n=N" in str(caught.value)


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        (
            "conversion.json",
            "net.onnxtxt --dim n=12 --bind x=attribute(embedding) --expose r --phase second "
            "--rerank-count 50 --inherits base --format json",
        ),
        ("inspection.json", "inspect net.onnxtxt --dim n=12 --json"),
        ("diagnostic.json", "net.onnxtxt --diagnostics json"),
    ],
)
def test_json_keeps_its_members(file, arguments):
    result = subprocess.run(["onnx2expr", *arguments.split()], capture_output=True, check=False)
    now = json.loads(result.stdout or result.stderr)
    assert members(json.loads(Path(file).read_text())) <= members(now)


def test_the_project_is_built_again_in_its_package():
    def files():
        return sorted(path.parent for path in Path("app").rglob("*") if path.is_file())

    before, schema = files(), Path("app/schemas/doc.sd").read_bytes()
    subprocess.run(["onnx2expr", "build", "--verify"], check=True)
    subprocess.run(["onnx2expr", "build", "--check"], check=True)
    assert files() == before
    assert Path("app/schemas/doc.sd").read_bytes() == schema

    x = np.arange(12, dtype=np.float32).reshape(1, 12) / 4
    net = onnx.parser.parse_model(Path("net.onnxtxt").read_text())
    (expected,) = onnx.reference.ReferenceEvaluator(net).run(None, {"x": x})
    vector = {"type": "tensor<float>(x[12])", "cells": x.ravel().tolist()}
    row = {
        "attribute(embedding)": vector,
        "query(q)": vector,
        "attribute(price)": {"type": "double", "cells": [1]},
        "query(age)": {"type": "double", "cells": [3]},
    }
    scores = {"blend": "net_rank_score", "packed": "packed_y", "pair": "pair_rank_score"}
    answers = ask_vespa(
        *(
            {"root": Path("app").resolve(), "profile": name, "functions": [score], "rows": [row]}
            for name, score in scores.items()
        )
    )
    served = [next(iter(answer["rows"][0].values()))["cells"][0] for answer in answers]
    assert served == pytest.approx([expected.item(), expected.item(), 32])
