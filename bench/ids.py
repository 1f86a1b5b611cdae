"""Times the look-up of a text id in Vespa's rank framework. See docs/performance.md."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from application import Application, Tools, argument_parser

WIDTH = 16
DOCUMENTS = 20_000
MODEL = f"""<ir_version: 8, opset_import: ["": 18]>
g (int64[1] item, float[1,{WIDTH}] user) => (float[1,1] y) {{
    row = Gather(table, item)  both = Mul(row, user)  y = ReduceSum(both) }}"""


def measure(tools: Tools, folder: Path, labels: int) -> str:
    random = np.random.default_rng(0)
    table = random.normal(size=(labels, WIDTH)).astype(np.float32)
    model = onnx.parser.parse_model(MODEL)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, file := folder / "model.onnx")
    (vocabulary := folder / "skus.txt").write_text("".join(f"sku{i}\n" for i in range(labels)))
    application = Application(tools, folder, {"sku": "string", "row": "int"})
    application.convert(
        "text",
        file,
        "--bind=item=attribute(sku)",
        f"--vocabulary=item={vocabulary}",
        "--unknown=item=0",
    )
    application.convert("number", file, "--bind=item=attribute(row)")
    rows = random.integers(labels, size=DOCUMENTS).tolist()
    documents = [{"sku": f"sku{row}", "row": row} for row in rows]
    text, number = application.time(["text", "number"], documents, {"user": [1] * WIDTH})
    np.testing.assert_allclose(text.scores, table[rows].sum(axis=1), atol=1e-5)
    return f"| {labels:,} | {text.microseconds:.2f} | {number.microseconds:.2f} |"


def main() -> None:
    tools = Tools(argument_parser(__doc__).parse_args())
    print("| Labels | By text, µs | By row number, µs |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for labels in (1000, 100_000, 1_000_000):
            print(measure(tools, Path(scratch), labels), flush=True)


if __name__ == "__main__":
    main()
