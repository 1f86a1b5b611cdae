"""Times a multi-hot model and MaxSim in Vespa's rank framework. See docs/performance.md."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from application import Application, Timing, Tools, argument_parser, check_scores
from models import Model

DOCUMENTS = 32
ENTRIES = 10
QUERY_TOKENS = 32
WIDTH = 128
PACKED = f"tensor<int8>(dt{{}},x[{WIDTH // 8}])"
MAPPED_QUERY = f"tensor<float>(qt{{}},x[{WIDTH}])"
# The MaxSim of Vespa's documentation.
DOCUMENTED = "sum(reduce(sum(query(qt) * unpack_bits(attribute(d)), x), max, dt), qt)"


class Bench:
    def __init__(self, tools: Tools, folder: Path) -> None:
        self.tools, self.folder = tools, folder
        self.file = folder / "model.onnx"
        self.random = np.random.default_rng(1)

    def multi_hot(self, width: int) -> list[float]:
        m = Model()
        m.mlp(m.document("x", width), width, 32, 1)
        onnx.save(m.proto(), self.file)
        fields = {"tags": "weightedset<int>", "row": f"tensor<float>(x[{width}])"}
        application = Application(self.tools, self.folder, fields)
        for name in fields:
            application.convert(name, self.file, f"--bind=x=attribute({name})")
        documents = []
        for _ in range(DOCUMENTS):
            row = np.zeros(width, int)
            row[self.random.choice(width, ENTRIES, replace=False)] = self.random.integers(
                1, 9, ENTRIES
            )
            entries = {str(i): int(row[i]) for i in np.flatnonzero(row)}
            documents.append({"tags": entries, "row": row.tolist()})
        return microseconds(application.time(list(fields), documents))

    def max_sim(self, rows: int) -> list[float]:
        m = Model()
        tokens = m.op("Transpose", m.document("d", rows, WIDTH), perm=[0, 2, 1])
        products = m.op("MatMul", m.query("q", QUERY_TOKENS, WIDTH), tokens)
        m.op("ReduceSum", m.op("ReduceMax", products, axes=[2], keepdims=0), m.constant([1]))
        proto = m.proto()
        for each in proto.graph.input:
            each.type.tensor_type.shape.dim[1].dim_param = f"{each.name}_tokens"
        onnx.save(proto, self.file)
        application = Application(self.tools, self.folder, {"d": PACKED})
        application.add_profile("documented", DOCUMENTED, f"inputs {{ query(qt) {MAPPED_QUERY} }}")
        packed = "--bind=d=unpack_bits(attribute(d))"
        application.convert("mapped", self.file, packed, "--bind=q=query(qt)")
        application.convert("dense", self.file, packed, f"--dim=q_tokens={QUERY_TOKENS}")
        query = self.random.normal(size=QUERY_TOKENS * WIDTH).tolist()
        documents = [
            {"d": self.random.integers(-128, 128, rows * WIDTH // 8).tolist()}
            for _ in range(DOCUMENTS)
        ]
        profiles = ["documented", "mapped", "dense"]
        return microseconds(application.time(profiles, documents, {"q": query, "qt": query}))


def microseconds(timings: list[Timing]) -> list[float]:
    check_scores(timings, 1e-4)
    return [each.microseconds for each in timings]


def main() -> None:
    tools = Tools(argument_parser(__doc__).parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(tools, Path(scratch))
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
