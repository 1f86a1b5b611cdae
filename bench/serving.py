"""Times converted models in Vespa's rank framework beside its onnx(). See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from application import Application, Tools, VespaError, argument_parser, check_scores
from cases import Case, corpus_cases, exported_cases, generated_cases, quantized_cases
from models import FURTHER, Array

CLOSE_ESTIMATE = 1.3


@dataclass
class Result:
    """Times are in microseconds."""

    runtime: float
    other: float
    ours: float
    estimate: float
    megabytes: float
    migrates: bool


def subject_of(feature: str) -> str:
    return feature[feature.index("(") + 1 : -1]


def cells(array: Array) -> list[Any]:
    return [x if np.isfinite(x) else str(x) for x in array.astype(float).ravel().tolist()]


class Served:
    """A case in an application, whose profile `runtime` ranks by onnx()."""

    def __init__(self, tools: Tools, case: Case, folder: Path) -> None:
        command = [tools.program, case.file, *case.options, "--format=json", "--quiet"]
        conversion = json.loads(subprocess.check_output(list(map(str, command))))
        inputs, outputs = conversion["inputs"], conversion["outputs"]
        if any(each["dtype"] == "string" for each in inputs + outputs):
            raise VespaError("onnx() takes no text")
        fed = [each for each in inputs if each["source"].startswith("attribute(")]
        sent = [each for each in inputs if each not in fed]
        self.application = Application(
            tools, folder, {subject_of(each["source"]): each["type"] for each in fed}
        )
        self.documents = [
            {subject_of(each["source"]): cells(row[each["name"]]) for each in fed}
            for row in case.rows
        ]
        self.query = {subject_of(e["source"]): cells(case.rows[0][e["name"]]) for e in sent}
        output = outputs[-1]
        is_one_cell = (
            len(outputs) == 1 and "score_function" in conversion and "[2]" not in output["type"]
        )
        self.options = [*case.options, *([] if is_one_cell else [f"--score=sum({output['name']})"])]
        self.application.add_file(case.file, "files")
        self.application.add_profile(
            "runtime",
            "sum(onnx(model).out)",
            *(f"inputs {{ {each['source']} {each['type']} }}" for each in sent),
            f"onnx-model model {{\nfile: files/{case.file.name}",
            *(f'input "{each["name"]}": {each["source"]}' for each in inputs),
            f'output "{output["name"]}": out\n}}',
        )


def measure(tools: Tools, case: Case, arguments: argparse.Namespace, folder: Path) -> Result:
    served = Served(tools, case, folder)
    command = [tools.program, "migrate", served.application.root, "--dry-run", "--json", "--quiet"]
    migration = json.loads(subprocess.check_output(list(map(str, command)), cwd=folder))
    options = served.options
    if arguments.extra_constants:
        options = [*options, f"--extra-constants={arguments.extra_constants}"]
    other = options if arguments.beside else [*options, "--no-optimize"]
    served.application.convert(
        "other", case.file, *other, "--constants=binary", program=arguments.beside
    )
    served.application.convert("ours", case.file, *options)
    timings = served.application.time(["runtime", "other", "ours"], served.documents, served.query)
    if not any(timings[0].scores):
        raise VespaError("onnx() gives 0, as it does when ONNX Runtime fails")
    check_scores(timings, 1e-3)
    command = [tools.program, "inspect", case.file, *options, "--json", "--quiet"]
    inspection = json.loads(subprocess.check_output(list(map(str, command))))
    runtime, beside, ours = (each.microseconds for each in timings)
    megabytes = sum(each["bytes"] for each in inspection["constants"]) / 1e6
    migrates = migration["models"][0]["verdict"] == "migrated"
    estimate = inspection["microseconds_per_document"]
    return Result(runtime, beside, ours, estimate, megabytes, migrates)


def summarize(results: list[Result]) -> None:
    over_runtime = statistics.geometric_mean(each.runtime / each.ours for each in results)
    over_other = statistics.geometric_mean(each.other / each.ours for each in results)
    print(f"\nGeometric means of {len(results)} ratios: {over_runtime:.2f} and {over_other:.2f}")
    ratios = [each.estimate / each.ours for each in results]
    machine = statistics.geometric_mean(ratios)
    close = sum(max(ratio / machine, machine / ratio) <= CLOSE_ESTIMATE for ratio in ratios)
    print(f"Divided by {machine:.2f}, {close} estimates are within {CLOSE_ESTIMATE}x")
    if moved := [each.runtime / each.ours for each in results if each.migrates]:
        print(f"`migrate` moves {len(moved)}, of which the least gains {min(moved):.2f}")


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--corpus", action="store_true", help="time testdata/corpus instead")
    models.add_argument("--quantized", action="store_true", help="time int8 versions instead")
    models.add_argument("--exported", type=Path, help="time what exported.py wrote there instead")
    parser.add_argument("--beside", type=Path, help="another onnx2expr, in place of --no-optimize")
    parser.add_argument("--extra-constants")
    parser.add_argument("--documents", type=int, default=64, help="more push tables out of cache")
    return parser.parse_args()


def cases_for(arguments: argparse.Namespace, folder: Path) -> Iterator[Case]:
    if arguments.corpus:
        return corpus_cases(arguments.only)
    if arguments.quantized:
        return quantized_cases(folder, arguments.only, arguments.documents)
    if arguments.exported:
        return exported_cases(arguments.exported, arguments.only, arguments.documents)
    return generated_cases(folder, arguments.only, arguments.documents)


def main() -> None:
    arguments = parse_arguments()
    tools = Tools(arguments)
    other = "Beside" if arguments.beside else "Plain"
    print(
        f"| Model | `onnx()`, µs | {other} | Ours | Estimate | Constants, MB "
        f"| `onnx()` / ours | {other} / ours | `migrate` |\n|---|{'--:|' * 7}---|"
    )
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases_for(arguments, Path(scratch)):
            try:
                result = measure(tools, case, arguments, Path(scratch))
            except VespaError as error:
                print(f"| {case.name} | not timed: {str(error).splitlines()[-1][:80]} |")
                continue
            if case.name not in FURTHER:
                results.append(result)
            *numbers, migrates = vars(result).values()
            figures = [f"{x:.3g}" if x < 1000 else f"{x:,.0f}" for x in numbers]
            ratios = [f"{time / result.ours:.2f}" for time in (result.runtime, result.other)]
            verdict = "moves" if migrates else "keeps"
            print(f"| {' | '.join([case.name, *figures, *ratios, verdict])} |", flush=True)
    summarize(results)


if __name__ == "__main__":
    main()
