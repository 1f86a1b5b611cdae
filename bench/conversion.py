"""Times whole conversions beside Vespa's own importer. See docs/performance.md."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import models
import onnx

IMPORTER = Path(__file__).parent / "VespaImporter.java"
RUNS = 3

Command = list[str | Path]


def measure(*commands: Command) -> list[tuple[float, float]]:
    """The best seconds and the peak megabytes of each command. They take turns."""
    best = [(float("inf"), 0.0)] * len(commands)
    for _ in range(RUNS):
        for i, command in enumerate(commands):
            start = time.perf_counter()
            # A child of this process would start with this process's peak.
            timed: Command = ["time", "--format=%M", *command]
            result = subprocess.run(
                timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
            )
            best[i] = min(
                best[i], (time.perf_counter() - start, int(result.stderr.split()[-1]) / 1000)
            )
    return best


def main(program: Path, folder: Path) -> None:
    jars = f"{program.parent}/tests/judge/jars/*"
    subprocess.run(["javac", "-proc:none", "-classpath", jars, "-d", folder, IMPORTER], check=True)
    (folder / "schemas").mkdir()
    (folder / "schemas/doc.sd").write_text("schema doc { document doc {} }")
    file = folder / "model.onnx"
    vespa: Command = ["java", "-classpath", f"{folder}:{jars}", IMPORTER.stem, file]
    ours: Command = [program, "--quiet", file]

    def packaged(constants: str) -> Command:
        fresh = 'rm -rf "$0"/constants "$0"/weights "$0"/schemas/doc; exec "$@"'
        return [
            "sh",
            "-c",
            fresh,
            folder,
            *ours,
            "-o",
            folder,
            "--schema=doc",
            "--constants",
            constants,
        ]

    print("| Model | MB | Written as | Seconds | Peak MB | Vespa's importer: s, MB | Ratio |")
    print("|---|--:|---|--:|--:|--:|--:|")
    binary, text = {"binary files": packaged("binary")}, {"JSON files": packaged("json")}
    for name, model, commands, is_compared in [
        ("MLP 64-128-64-1", models.mlp(64, 128, 64, 1), {"profile": ours}, True),
        ("MLP, 0.5 million weights", models.mlp(500, 500, 500, 1), binary | text, False),
        ("MLP, 5 million weights", models.mlp(1024, 2048, 1440, 1), binary | text, True),
        ("100 trees of depth 8", models.forest(100, 8), {"profile": ours}, False),
        ("1,000 trees of depth 8", models.forest(1000, 8), {"profile": ours}, False),
        ("10,000 nodes, wide", models.wide(10_000), {"profile": ours}, False),
        ("100,000 nodes, wide", models.wide(100_000), {"profile": ours}, False),
    ]:
        onnx.save(model.proto(opset=12), file)
        results = measure(*commands.values(), *[vespa] * is_compared)
        for form, (seconds, memory) in zip(commands, results, strict=False):
            other, other_memory = results[-1]
            beside = (
                f"{other:.2f}, {other_memory:.0f} | {other / seconds:.1f}" if is_compared else "|"
            )
            size = file.stat().st_size / 1e6
            print(f"| {name} | {size:.2f} | {form} | {seconds:.3f} | {memory:.0f} | {beside} |")

    onnx.save(models.mlp(256, 512, 256, 1).proto(), file)
    ((seconds, _),) = measure([program, "verify", file, "--rows=1000"])
    print(f"\nverify on 1,000 rows of MLP 256-512-256-1, ONNX Runtime included: {seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
