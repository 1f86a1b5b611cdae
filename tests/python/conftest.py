import os
import re
import sys
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["ONNX2EXPR_BUILD"])
CORPUS = ROOT / "testdata" / "corpus"
MODELS = ROOT / "testdata" / "applications"
sys.path.insert(0, str(ROOT / "apps" / "python"))
os.environ["PATH"] = str(BUILD) + os.pathsep + os.environ["PATH"]


def model_text(graph):
    return f'<ir_version: 8, opset_import: ["": 18]> g {graph}'.encode()


def tensor(name, file):
    return onnx.numpy_helper.to_array(onnx.load_tensor(CORPUS / name / "test_data_set_0" / file))


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def blocks_of(page, language):
    found = blocks((ROOT / page).read_text(), language)
    assert found
    return found


def members(value, path=""):
    """Each member's path, with the type of its value."""
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in members(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {(path, "list")} | {each for item in value for each in members(item, path + "[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}
