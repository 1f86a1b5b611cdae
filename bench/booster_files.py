"""Times the conversion of large boosters from their own files. See docs/performance.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import xgboost

FEATURES = 50
NAMES = [f"attribute(f{i})" for i in range(FEATURES)]


def train(folder: Path, trees: int, depth: int) -> None:
    x = np.random.default_rng(0).normal(size=(20_000, FEATURES))
    y = np.sin(x * 2).sum(1) + x[:, 0] * x[:, 1]
    settings = {"max_depth": depth, "learning_rate": 0.01}
    data = lightgbm.Dataset(x, y, feature_name=NAMES)
    leaves = {"num_leaves": 2**depth, "min_data_in_leaf": 1, "verbose": -1}
    light = lightgbm.train(settings | leaves, data, trees)
    light.save_model(folder / "lightgbm.txt")
    (folder / "lightgbm.json").write_text(json.dumps(light.dump_model()))
    extreme = xgboost.train(settings, xgboost.DMatrix(x, y), trees)
    extreme.feature_names = NAMES
    extreme.save_model(folder / "xgboost.json")
    extreme.save_model(folder / "xgboost.ubj")
    extreme.dump_model(folder / "xgboost.dump", dump_format="json")
    cat = catboost.CatBoostRegressor(trees, depth=depth, verbose=False, allow_writing_files=False)
    cat.fit(catboost.Pool(x, y, feature_names=NAMES))
    cat.save_model(str(folder / "catboost.json"), format="json")


def time_conversion(program: Path, file: Path) -> None:
    command = ["/usr/bin/time", "-f", "%e %M", str(program), str(file), "--quiet"]
    command += ["--classes", "1"] * (file.suffix == ".dump")

    result = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, kilobytes = result.stderr.split()
    splits = result.stdout.count("if(")
    size = file.stat().st_size / 1e6
    print(f"| {file.name} | {size:.0f} | {splits:,} | {seconds} | {int(kilobytes) / 1e3:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("--folder", type=Path, help="where the models are kept between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch) / "models"
        if not folder.exists():
            folder.mkdir(parents=True)
            train(folder, trees=1000, depth=8)
        print("| File | MB | Splits | Seconds | Memory, MB |\n|---|--:|--:|--:|--:|")
        for file in sorted(folder.iterdir()):
            time_conversion(arguments.program, file)


if __name__ == "__main__":
    main()
