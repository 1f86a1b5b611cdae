"""Times a project of many models in a schema of many profiles. See docs/performance.md."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import models
import onnx

RUNS = 3


def schema(profiles: int) -> str:
    """Families of ten profiles, in each of which one inherits the other."""
    text = "schema doc {\ndocument doc {\nfield price type float { indexing: attribute }\n}\n"
    for i in range(profiles):
        parent, base = (f"p{i - 1}", f"f{i - 1}") if i % 10 else ("default", "attribute(price)")
        text += f"rank-profile p{i} inherits {parent} {{\n"
        text += f"function f{i}() {{ expression: {base} * 2 }}\n"
        text += f"first-phase {{ expression: f{i} }}\n}}\n"
    return text + "}\n"


def project(count: int, profiles: int, into: bool) -> str:
    text = 'package = "app"\nschema = "doc"\nfile = "model.onnx"\nphase = "second"\n'
    for i in range(count):
        own = i * profiles // count
        text += f'[[model]]\nname = "m{i}"\nbind.x = ["f{own}", "attribute(price)"]\n'
        text += f'into = "p{own}"\n' * into
    return text


def seconds(program: Path, folder: Path, count: int, profiles: int, into: bool) -> float:
    shutil.rmtree(folder / "app", ignore_errors=True)
    (folder / "app/schemas").mkdir(parents=True)
    (folder / "app/schemas/doc.sd").write_text(schema(profiles))
    (folder / "onnx2expr.toml").write_text(project(count, profiles, into))
    start = time.perf_counter()
    subprocess.run([program, "build", "--quiet"], cwd=folder, check=True)
    return time.perf_counter() - start


def main(program: Path, folder: Path) -> None:
    onnx.save(models.mlp(2, 16, 1).proto(), folder / "model.onnx")
    print("| Models | Profiles | As profiles of their own, s | With `--into`, s |")
    print("|--:|--:|--:|--:|")
    for count, profiles in [(100, 250), (200, 500), (400, 1000), (800, 2000)]:
        own, into = (
            min(seconds(program, folder, count, profiles, mode) for _ in range(RUNS))
            for mode in (False, True)
        )
        print(f"| {count} | {profiles:,} | {own:.2f} | {into:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
