"""Checks a real pretrained model against ONNX Runtime: pretrained.py PROGRAM.

It needs `pip install onnxruntime huggingface_hub`, and downloads 110 MB.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENS = 32
TEXT = (
    "[CLS] the engine ranks every document that it finds , so the cost is paid many times . [SEP]"
)


def check(program: str, file: Path, inputs: dict[str, list[list[int]]]) -> tuple[float, float]:
    """The largest error, and the lowest cosine of a token's vector."""
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.add_session_config_entry("session.x64quantprecision", "1")
    expected = onnxruntime.InferenceSession(file, settings).run(None, inputs)[0][0]

    size = f"--dim=sequence_length={TOKENS}"
    report = json.loads(subprocess.check_output([program, "inspect", "--json", file, size]))
    values = [f"--input={name}={value}" for name, value in inputs.items()]
    printed = subprocess.check_output([program, "eval", file, size, *values], text=True)
    actual = np.array(json.loads(printed.partition(":")[2]))[0]

    error = np.abs(actual - expected).max()
    norms = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
    cosine = ((actual * expected).sum(axis=1) / norms).min()
    depth = f"{report['chained_functions']} | {report['nested_operations']}"
    print(f"| {file.name} | {depth} | {error:.2g} | {cosine:.5f} |")
    return error, cosine


def main(program: str, folder: Path) -> bool:
    words = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_text())["model"][
        "vocab"
    ]
    ids = [words[word] for word in TEXT.split()]
    padding = [0] * (TOKENS - len(ids))
    inputs = {
        "input_ids": [ids + padding],
        "attention_mask": [[1] * len(ids) + padding],
        "token_type_ids": [[0] * TOKENS],
    }
    full, quantized = (
        shutil.copy(hf_hub_download(REPOSITORY, f"onnx/{name}"), folder / name)
        for name in ("model.onnx", "model_quantized.onnx")
    )
    print("| File | Chained functions | Nested operations | Largest error | Lowest cosine |")
    print("|---|--:|--:|--:|--:|")
    error, _ = check(program, Path(full), inputs)
    _, cosine = check(program, Path(quantized), inputs)
    return error <= 1e-3 and cosine >= 0.99


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(sys.argv[1], Path(scratch)) else 1)
