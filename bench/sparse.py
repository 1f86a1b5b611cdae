"""Times a multi-hot model and MaxSim in Vespa's C++ backend. See docs/performance.md."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from models import Model

DOCUMENTS = 32
ENTRIES = 10
QUERY_TOKENS = 32
WIDTH = 128
PACKED = f"tensor<int8>(dt{{}},x[{WIDTH // 8}])"
MAPPED_QUERY = f"tensor<float>(qt{{}},x[{WIDTH}])"
# The MaxSim of Vespa's documentation, as deployment expands it.
DOCUMENTED = (
    "reduce(reduce(reduce(query(qt) * map_subspaces(attribute(d), f(s)("
    f"tensor<float>(x[{WIDTH}])(bit(s{{x:(x / 8)}}, 7 - (x % 8))))), sum, x), max, dt), sum, qt)"
)


class Bench:
    def __init__(self, program: Path, evaluator: Path, folder: Path) -> None:
        self.program, self.evaluator, self.folder = program, evaluator, folder
        self.random = np.random.default_rng(1)

    def convert(self, model: onnx.ModelProto, *options: str) -> Any:
        command: list[str | Path] = [self.program, "-", "--format=json", "--quiet", *options]
        return json.loads(subprocess.check_output(command, input=model.SerializeToString()))

    def microseconds(self, conversions: list[Any], documents: list[Any]) -> list[float]:
        """The conversions must give the same scores."""
        files = [self.folder / f"{i}.json" for i in range(len(conversions))]
        for file, conversion in zip(files, conversions, strict=True):
            file.write_text(json.dumps(conversion))
        job = {"conversions": list(map(str, files)), "documents": documents, "time": True}
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.check_output(
            self.evaluator, input=json.dumps(job).encode(), env=one_thread
        )
        results = json.loads(output)["conversions"]
        scores = [[next(iter(row.values())) for row in each["outputs"]] for each in results]
        for each in scores[1:]:
            np.testing.assert_allclose(each, scores[0], 1e-4, 1e-4)
        return [each["nanoseconds"] / 1000 for each in results]

    def multi_hot(self, width: int) -> list[float]:
        m = Model()
        m.mlp(m.document("x", width), width, 32, 1)
        sources = {
            "attribute(tags)": "weightedset<int>",
            "attribute(row)": f"tensor<float>(x[{width}])",
        }
        conversions = [
            self.convert(m.proto(), f"--bind=x={name}", f"--type={name}={kind}")
            for name, kind in sources.items()
        ]
        documents = []
        for _ in range(DOCUMENTS):
            row = np.zeros(width)
            row[self.random.choice(width, ENTRIES, replace=False)] = self.random.integers(
                1, 9, ENTRIES
            )
            entries = {str(i): row[i] for i in np.flatnonzero(row)}
            documents.append(
                {conversions[0]["features"][0]["name"]: entries, "attribute(row)": row.tolist()}
            )
        return self.microseconds(conversions, documents)

    def max_sim(self, rows: int) -> list[float]:
        m = Model()
        tokens = m.op("Transpose", m.document("d", rows, WIDTH), perm=[0, 2, 1])
        products = m.op("MatMul", m.query("q", QUERY_TOKENS, WIDTH), tokens)
        m.op("ReduceSum", m.op("ReduceMax", products, axes=[2], keepdims=0), m.constant([1]))
        proto = m.proto()
        for each in proto.graph.input:
            each.type.tensor_type.shape.dim[1].dim_param = f"{each.name}_tokens"
        packed = ["--bind=d=unpack_bits(attribute(d))", f"--type=attribute(d)={PACKED}"]
        mapped = self.convert(
            proto, *packed, "--bind=q=query(qt)", f"--type=query(qt)={MAPPED_QUERY}"
        )
        dense = self.convert(proto, *packed, f"--dim=q_tokens={QUERY_TOKENS}")
        documented = mapped | {
            "functions": [{"name": "max_sim", "expression": DOCUMENTED}],
            "outputs": [{"name": "score", "function": "max_sim"}],
            "score_function": "max_sim",
        }
        query = self.random.normal(size=QUERY_TOKENS * WIDTH).tolist()
        documents = [
            {
                "query(q)": query,
                "query(qt)": query,
                "attribute(d)": self.random.integers(-128, 128, rows * WIDTH // 8).tolist(),
            }
            for _ in range(DOCUMENTS)
        ]
        return self.microseconds([documented, mapped, dense], documents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("evaluator", type=Path, help="a program built on Vespa's eval module")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.program, arguments.evaluator, Path(scratch))
        print("| Width | Weighted set, µs | Dense tensor | Dense / set |\n|--:|--:|--:|--:|")
        for width in (200, 20_000):
            ours, dense = bench.multi_hot(width)
            print(f"| {width:,} | {ours:.2f} | {dense:.2f} | {dense / ours:.1f} |")
        print("\n| Rows | Documented, µs | Documented / mapped query | Documented / dense query |")
        print("|--:|--:|--:|--:|")
        for rows in (8, 32, 128):
            documented, mapped, dense = bench.max_sim(rows)
            ratios = f"{documented / mapped:.2f} | {documented / dense:.2f}"
            print(f"| {rows} | {documented:.1f} | {ratios} |")


if __name__ == "__main__":
    main()
