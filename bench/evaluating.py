"""Times Python's evaluate() beside the models' own libraries. See docs/performance.md."""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxruntime
from models import SERVED

ROWS = 20_000


def fastest(work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(name: str, file: Path, rows: Any, theirs: Callable[[], Any]) -> None:
    import onnx2expr

    their_time, expected = fastest(theirs)
    our_time, evaluation = fastest(lambda: onnx2expr.evaluate(file, rows))
    np.testing.assert_allclose(evaluation.scores, np.ravel(expected), 1e-4, 1e-4)
    print(f"| {name} | {their_time:.3f} | {our_time:.3f} | {our_time / their_time:.1f} |")


def time_forest(folder: Path, random: np.random.Generator) -> None:
    rows = random.normal(size=(ROWS, 50))
    labels = np.sin(rows @ random.normal(size=50) / 4) + rows[:, 0] * rows[:, 1]
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, labels), 300)
    booster.save_model(file := folder / "forest.txt")
    report("LightGBM, 300 trees", file, rows, lambda: booster.predict(rows, num_threads=1))


def time_network(name: str, folder: Path, random: np.random.Generator) -> None:
    proto = SERVED[name]().proto()
    onnx.save(proto, file := folder / "network.onnx")
    shape = proto.graph.input[0].type.tensor_type.shape
    rows = random.normal(size=(ROWS, shape.dim[1].dim_value)).astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    report(
        f"{name}, row by row",
        file,
        rows,
        lambda: [session.run(None, {"x": row[None]})[0] for row in rows],
    )
    shape.dim[0].dim_param = proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "N"
    batched = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    report(f"{name}, as one batch", file, rows, lambda: batched.run(None, {"x": rows})[0])


def main() -> None:
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"
    sys.path.insert(0, str(Path(__file__).parent.parent / "apps/python"))
    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    print("| Model | Its library, s | `evaluate` | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        time_forest(Path(scratch), random)
        for name in ("MLP 64-128-64-1", "MLP 256-512-256-1"):
            time_network(name, Path(scratch), random)


if __name__ == "__main__":
    main()
