"""Converts large boosters from their own files, and times them in the backend.

See docs/performance.md. It needs the libraries that `./dev sweep` installs.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import onnxmltools
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

FEATURES = 50
NAMES = [f"attribute(f{i})" for i in range(FEATURES)]
ROW = f"--bind=x=[{','.join(NAMES)}]"


def train(folder: Path, x: Any, y: Any, trees: int, depth: int) -> None:
    """Saves each library's files, and for two of them the export to ONNX."""
    row = [("x", FloatTensorType([1, FEATURES]))]
    settings = {"max_depth": depth, "learning_rate": 0.01}
    data = lightgbm.Dataset(x, y, feature_name=NAMES)
    leaves = {"num_leaves": 2**depth, "min_data_in_leaf": 1, "verbose": -1}
    light = lightgbm.train(settings | leaves, data, trees)
    light.save_model(folder / "lightgbm.txt")
    (folder / "lightgbm.json").write_text(json.dumps(light.dump_model()))
    extreme = xgboost.train(settings, xgboost.DMatrix(x, y), trees)
    if depth < 8:
        exported = onnxmltools.convert_lightgbm(light, initial_types=row)
        (folder / "lightgbm.onnx").write_bytes(exported.SerializeToString())
        exported = onnxmltools.convert_xgboost(extreme, initial_types=row)
        (folder / "xgboost.onnx").write_bytes(exported.SerializeToString())
    extreme.feature_names = NAMES
    extreme.save_model(folder / "xgboost.json")
    extreme.save_model(folder / "xgboost.ubj")
    extreme.dump_model(folder / "xgboost.dump", dump_format="json")
    cat = catboost.CatBoostRegressor(trees, depth=depth, verbose=False, allow_writing_files=False)
    cat.fit(catboost.Pool(x, y, feature_names=NAMES))
    cat.save_model(str(folder / "catboost.json"), format="json")


def time_conversion(program: Path, file: Path) -> None:
    command = ["/usr/bin/time", "-f", "%e %M", str(program), str(file), "--quiet"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, kilobytes = result.stderr.split()
    splits = result.stdout.count("if(")
    size = file.stat().st_size / 1e6
    print(f"| {file.name} | {size:.0f} | {splits:,} | {seconds} | {int(kilobytes) / 1e3:.0f} |")


def as_vespa_imports(node: Any) -> str:
    """A node of LightGBM's or XGBoost's dump, in the form of Vespa's own import."""
    if "leaf" in node or "leaf_value" in node:
        return str(node.get("leaf", node.get("leaf_value")))
    if "split" in node:
        name, limit, sides = node["split"], node["split_condition"], node["children"]
        missing_is_low = node["missing"] == node["yes"]
    else:
        name, limit = NAMES[node["split_feature"]], node["threshold"]
        sides, missing_is_low = [node["left_child"], node["right_child"]], node["default_left"]
    test = f"!({name} >= {limit})" if missing_is_low else f"{name} < {limit}"
    return f"if({test}, {', '.join(map(as_vespa_imports, sides))})"


def time_serving(program: Path, evaluator: Path, own: Path, trees: list[Any], x: Any) -> None:
    def convert(*arguments: str) -> Any:
        command = [str(program), *arguments, "--quiet", "--format=json"]
        return json.loads(subprocess.check_output(command))

    ours = convert(str(own))
    forest = {"name": "trees", "expression": " + ".join(map(as_vespa_imports, trees))}
    imported = ours | {
        "functions": [forest],
        "outputs": [{"name": "score", "function": "trees"}],
        "score_function": "trees",
    }
    from_onnx = convert(str(own.with_suffix(".onnx")), ROW)
    conversions = [ours, from_onnx, imported | {"rank_properties": {}}, imported]
    files = [own.with_name(f"{i}.conversion") for i in range(len(conversions))]
    for file, conversion in zip(files, conversions, strict=True):
        file.write_text(json.dumps(conversion))
    documents = [{n: [v] for n, v in zip(NAMES, row.tolist(), strict=True)} for row in x[:256]]
    job = {"conversions": list(map(str, files)), "documents": documents, "time": True}
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(evaluator, input=json.dumps(job).encode(), env=one_thread)
    ours, *others = (each["nanoseconds"] for each in json.loads(output)["conversions"])
    print(f"| {own.name} | {ours / 1000:.1f} |", *(f"{each / ours:.2f} |" for each in others))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("evaluator", type=Path, help="a program built on Vespa's eval module")
    parser.add_argument("--folder", type=Path, help="where the models are kept between runs")
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    x = random.normal(size=(20_000, FEATURES))
    y = np.sin(x * 2).sum(1) + x[:, 0] * x[:, 1]
    with tempfile.TemporaryDirectory() as scratch:
        large, usual = ((arguments.folder or Path(scratch)) / name for name in ("large", "usual"))
        for folder, trees, depth in ((large, 1000, 8), (usual, 500, 6)):
            if not folder.exists():
                folder.mkdir(parents=True)
                train(folder, x, y, trees, depth)
        print("| File | MB | Splits | Seconds | Memory, MB |\n|---|--:|--:|--:|--:|")
        for file in sorted(large.iterdir()):
            time_conversion(arguments.program, file)
        print("\n| File | Ours, µs | From ONNX / ours | Import / ours | With fast forest / ours |")
        print("|---|--:|--:|--:|--:|")
        light = json.loads((usual / "lightgbm.json").read_text())["tree_info"]
        for name, dump in (
            ("lightgbm.txt", [each["tree_structure"] for each in light]),
            ("xgboost.json", json.loads((usual / "xgboost.dump").read_text())),
        ):
            time_serving(arguments.program, arguments.evaluator, usual / name, dump, x)


if __name__ == "__main__":
    main()
