"""Compares random boosters with their libraries, on the values of fields. See docs/testing.md."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import catboost
import numpy as np
import xgboost
from frames import TEST_ROWS, TRAINING_ROWS
from training import LIBRARIES, Trained, train_catboost

SERVICES = Path(__file__).parents[2] / "docs/examples/start/shop/services.xml"
VERDICTS = ["Agree", "After a question", "After retraining", "Refused", "Differ", "Unusable"]


def write_case(trained: Trained, folder: Path) -> None:
    (folder / "app/schemas").mkdir(parents=True, exist_ok=True)
    shutil.copy(SERVICES, folder / "app")
    fields = [f"field {c.name} type {c.field} {{ indexing: attribute }}" for c in trained.columns]
    (folder / "app/schemas/doc.sd").write_text(
        "\n".join(["schema doc { document doc {", *fields, "} }"])
    )
    with (folder / "rows.jsonl").open("w") as rows:
        for i in range(TEST_ROWS):
            row = {column.name: column.values[TRAINING_ROWS + i] for column in trained.columns}
            row |= {name: np.ravel(values[i]) for name, values in trained.expected.items()}
            print(json.dumps(row, default=lambda value: value.tolist()), file=rows)


def answers_to(question: str, trained: Trained, folder: Path) -> list[str]:
    """What a user who knows the training would add."""
    options = [
        each for word, given in trained.answers.items() if word in question for each in given
    ]
    for column in trained.columns:
        if "--vocabulary" in question and column.categories and f"'{column.name}'" in question:
            file = folder / f"{column.name}.txt"
            file.write_text("\n".join(map(str, column.categories)))
            options.append(f"--vocabulary={column.name}={file}")
    if "'category'" in question and not options:
        # The list belongs to a column that no tree uses.
        return answers_to(
            f"--vocabulary {[column.name for column in trained.columns]}", trained, folder
        )
    return options


def judge(program: Path, trained: Trained, folder: Path) -> tuple[str, str]:
    write_case(trained, folder)
    command = [
        program,
        "verify",
        trained.file,
        "-o",
        folder / "app",
        "--data",
        folder / "rows.jsonl",
    ]
    options = trained.given
    while True:
        (folder / "options.json").write_text(json.dumps(options))
        result = subprocess.run(
            [*map(str, command), *options, "-q"], capture_output=True, text=True
        )
        if result.returncode == 0:
            return VERDICTS[options != trained.given], ""
        answers = [
            each for each in answers_to(result.stderr, trained, folder) if each not in options
        ]
        if result.returncode != 2 or not answers:
            return "Differ" if result.returncode == 1 else "Refused", result.stderr
        options = options + answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="onnx2expr")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--models", type=int, default=300)
    parser.add_argument("--folder", type=Path, help="where the cases are kept")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    counts: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(arguments.first, arguments.first + arguments.models):
            library, train = LIBRARIES[seed % len(LIBRARIES)]
            folder = (arguments.folder or Path(scratch)) / str(seed)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                trained = train(np.random.default_rng(seed), folder)
            except (catboost.CatBoostError, xgboost.core.XGBoostError) as error:
                verdict, message = "Unusable", str(error).splitlines()[0][:200]
            else:
                verdict, message = judge(arguments.program, trained, folder)
            if "simple_ctr='Counter'" in message:
                remedy = {"simple_ctr": "Counter", "combinations_ctr": "Counter"}
                trained = train_catboost(np.random.default_rng(seed), folder, **remedy)
                verdict, message = judge(arguments.program, trained, folder)
                verdict = verdict if message else "After retraining"
            name = f"{library.__name__} {library.__version__}"
            counts.setdefault(name, Counter())[verdict] += 1
            if message:
                print(f"seed {seed}, {name}: {verdict}: {message}", file=sys.stderr)
    print(f"| Library | {' | '.join(VERDICTS)} |\n|---|{'--:|' * len(VERDICTS)}")
    for name, count in counts.items():
        print(f"| {name} | {' | '.join(str(count[verdict]) for verdict in VERDICTS)} |")
    sys.exit(any(count["Refused"] or count["Differ"] for count in counts.values()))


if __name__ == "__main__":
    main()
