"""The command, a project, C++ and Python write the same files for the same request."""

import json
import random
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import onnx2expr
from conftest import BUILD, CORPUS, ROOT, model_text

SHOP = ROOT / "testdata" / "bindings" / "shop"
NUMBERS = ["attribute(price)", "bm25(title)", "query(age)", "quality", "log(1 + attribute(price))"]
# Each file with its inputs and their widths, and an output.
MODELS = {
    "attr.txt": ({"bm25(title)": 0, "price": 0}, "margin"),
    "fn.txt": ({"bm25(title)": 0, "quality": 0}, "prediction"),
    "prefixed.txt": ({"match_quality": 0, "rank_nativeRank": 0}, "margin"),
    "sk.onnx": ({"bm25_title_": 0, "price": 0}, "variable"),
    "open.onnxtxt": ({"x": 3, "color=red": 0}, "y"),
    "mlp.onnx": ({}, None),
}
KEYWORDS = {"default": "defaults", "dim": "dims", "constants": "constant_format"}


def random_request(chance):
    file = chance.choice(sorted(MODELS))
    inputs, output = MODELS[file]
    request = {"file": file, "bind": {}}
    for name, width in inputs.items():
        if chance.random() < (0.8 if width else 0.3):
            cells = chance.choices(NUMBERS, k=width or 1)
            request["bind"][name] = f"[{', '.join(cells)}]" if width else cells[0]
    choices = {
        "name": ["m", "ranker"],
        "schema": ["doc"],
        "default": [{"attribute(price)": "2.5"}],
        "into": ["prod", "base"],
        "inherits": [["base"]],
        "phase": ["none", "first", "second", "global"],
        "rerank-count": [7],
        "constants": ["binary"],
        "no-optimize": [True],
        "cut-rows": [True],
        "max-size": [100, 10**6, 10**7],
        "dim": [{"n": 3}] if file == "open.onnxtxt" else [],
        "score": [output, f"2 * {output} + bm25(title)"] if output else [],
        "expose": [[output]] if output else [],
    }
    for key, values in choices.items():
        if values and chance.random() < (0.1 if key == "rerank-count" else 0.25):
            request[key] = chance.choice(values)
    return request


def by_command(request):
    words = ["onnx2expr", request["file"], "-o", "app"]
    for key, value in list(request.items())[1:]:
        if isinstance(value, dict):
            value = [f"{name}={text}" for name, text in value.items()]
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{key}"] if each is True else [f"--{key}", str(each)]
    return subprocess.run(words, capture_output=True, check=False).returncode


def by_project(request):
    lines = ['package = "app"', "[[model]]"]
    for key, value in request.items():
        if isinstance(value, dict):
            lines += [f"{key}.{json.dumps(name)} = {json.dumps(v)}" for name, v in value.items()]
        else:
            lines.append(f"{key} = {json.dumps(value)}")
    Path("onnx2expr.toml").write_text("\n".join(lines))
    return subprocess.run(["onnx2expr", "build"], capture_output=True, check=False).returncode


def by_cpp(request):
    program = BUILD / "tests" / "request_program"
    return subprocess.run([program], input=json.dumps(request), text=True, check=False).returncode


def by_python(request):
    options = {KEYWORDS.get(key, key.replace("-", "_")): value for key, value in request.items()}
    options["optimize"] = not options.pop("no_optimize", False)
    try:
        with warnings.catch_warnings(action="ignore"):
            onnx2expr.convert(options.pop("file"), package="app", **options)
    except onnx2expr.ConversionError as error:
        return error.status
    return 0


def package_after(interface, request):
    shutil.rmtree("app", ignore_errors=True)
    shutil.copytree(SHOP / "app", "app")
    status = interface(request)
    return status, {path: path.read_bytes() for path in Path("app").rglob("*") if path.is_file()}


def without_its_command(outcome):
    """A project's profile says to build the project, which also has the model's file."""
    lines = rb" *# (To regenerate|From the file): .*\n"
    return outcome[0], {path: re.sub(lines, b"", text) for path, text in outcome[1].items()}


def test_random_requests_give_the_same_files(tmp_path, monkeypatch):
    shutil.copytree(SHOP, tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    shutil.copy(CORPUS / "mlp_relu_ts13" / "model.onnx", "mlp.onnx")
    graph = '(float[1,n] x, float "color=red") => (y) { s = ReduceSum(x) y = Mul(s, "color=red") }'
    Path("open.onnxtxt").write_bytes(model_text(graph))
    chance = random.Random(1)
    statuses = []
    for _ in range(120):
        request = random_request(chance)
        expected = package_after(by_command, request)
        assert package_after(by_cpp, request) == expected, request
        assert package_after(by_python, request) == expected, request
        built = package_after(by_project, request)
        assert without_its_command(built) == without_its_command(expected), request
        statuses.append(expected[0])
    assert statuses.count(0) >= 30
    assert set(statuses) == {0, 2, 4}
