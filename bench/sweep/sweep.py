"""Converts and verifies what real exporters write. See docs/performance.md."""

import argparse
import importlib
import multiprocessing
import subprocess
import sys
from collections import Counter
from pathlib import Path

FAMILIES = {
    "torch_models": "PyTorch, with both exporters",
    "keras_models": "Keras",
    "sklearn_models": "scikit-learn",
    "boosters": "LightGBM, XGBoost, CatBoost",
    "runtime_tools": "ONNX Runtime's quantisers and optimisers",
}
OUTCOMES = ["agree", "refused with a remedy", "refused without one", "differ"]


def export(family: str, folder: Path) -> None:
    """Writes each model that is not there yet, or why its exporter or ONNX Runtime failed."""
    folder.mkdir(parents=True, exist_ok=True)
    # onnxmltools follows a chain of categories by recursion.
    sys.setrecursionlimit(20_000)
    for name, make in importlib.import_module(family).cases().items():
        stem = folder / name.replace(".", "_")
        if stem.with_suffix(".onnx").exists() or stem.with_suffix(".failed").exists():
            continue
        try:
            make().save(stem)
        except Exception as error:  # Exporters raise errors of every kind.
            stem.with_suffix(".failed").write_text(repr(error))


def outcome(program: Path, model: Path) -> str:
    command: list[str | Path] = [program, "verify", model, "--data", model.with_suffix(".jsonl")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    model.with_suffix(".log").write_text(result.stdout + result.stderr)
    if result.returncode == 0:
        return "agree"
    if result.returncode in (2, 3, 4):
        return "refused with a remedy" if "hint:" in result.stderr else "refused without one"
    return "differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("folder", type=Path, help="where the models are kept between runs")
    parser.add_argument("--family", action="append", choices=FAMILIES)
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    for family in arguments.family or FAMILIES:
        folder = arguments.folder / family
        # TensorFlow and PyTorch do not get along in one process.
        worker = multiprocessing.get_context("spawn").Process(target=export, args=(family, folder))
        worker.start()
        worker.join()
        if worker.exitcode:
            raise SystemExit(f"{family} could not be exported")
        count = counts[FAMILIES[family]] = Counter(unusable=len(list(folder.glob("*.failed"))))
        for model in sorted(folder.glob("*.onnx")):
            result = outcome(arguments.program, model)
            count.update([result, "models"])
            if result != "agree":
                print(f"{result}: {model.with_suffix('.log')}", flush=True)
    counts["All"] = sum(counts.values(), Counter())
    columns = ["models", *OUTCOMES, "unusable"]
    print("\n| Source |", " | ".join(each.capitalize() for each in columns), "|")
    print("|---|" + "--:|" * len(columns))
    for title, count in counts.items():
        print(f"| {title} |", " | ".join(str(count[each]) for each in columns), "|")
    raise SystemExit(counts["All"]["differ"] + counts["All"]["refused without one"] > 0)


if __name__ == "__main__":
    main()
