"""A function for each command. All raise ConversionError, and warn with ConversionWarning."""

from __future__ import annotations

import functools
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _pyvespa_removal
from ._conversion import Conversion, add_to_pyvespa, conversion_of
from ._keywords import Options, WritingOptions
from ._messages import Diagnostic, from_json, usage_error, warn
from ._models import Model, model_file
from ._options import flags, takes
from ._program import path_argument, run
from ._reports import (
    Build,
    BuiltModel,
    Evaluation,
    File,
    Inspection,
    ListedModel,
    Listing,
    MigratedModel,
    Migration,
    ModelInput,
    Operator,
    PhaseCost,
    Removal,
    Verification,
    report_members,
    verification_of,
)
from ._request import Request
from ._rows import Rows, evaluation_of, write_rows
from ._types import ApplicationPackage, PathLike

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack


@takes(WritingOptions)
def convert(model: Model, data: Any = None, **options: Unpack[WritingOptions]) -> Conversion:
    """Converts a model, and adds it to `package` if there is one: a folder, or pyvespa's.

    `data` is the frame or the pool of a CatBoost model with categories, or some rows of the
    frame of a pipeline.
    """
    request = Request.of(model, options, data)
    if not request.is_for_pyvespa:
        outcome = request.run("--json")
        conversion = conversion_of(outcome.json_with_raw_values(), outcome.remarks, request)
    elif options.get("check") or options.get("format") == "model":
        raise usage_error("`check` and a stateless model need a folder", "write the package first")
    else:
        conversion = add_to_pyvespa(request, None, request.label)
    warn(conversion.remarks)
    return conversion


def inspection_of(request: Request) -> Inspection:
    outcome = request.run("inspect", "--json")
    members = report_members(
        outcome.json(), outcome.remarks, inputs=ModelInput, obstacles=Diagnostic
    )
    return from_json(Inspection, members)


@takes(Options)
def inspect(
    model: Model, data: Any = None, *, init: bool = False, **options: Unpack[Options]
) -> Inspection:
    """Describes a model, even one that cannot be converted. `init` starts an onnx2expr.toml."""
    request = Request.of(model, options, data)
    if init and (request.model.path is None or request.is_for_pyvespa):
        raise usage_error(
            "a project names files", "save the model, and give a folder as the package"
        )
    if init:
        request.run("inspect", "--init")
    return inspection_of(request)


def describer(request: Request) -> Callable[[], Inspection]:
    return functools.cache(lambda: inspection_of(request))


@takes(Options)
def verify(
    model: Model,
    data: Rows | None = None,
    expected: Any = None,
    *,
    training_data: Any = None,
    reference: Model | None = None,
    rows: int | None = None,
    seed: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Compares the emitted text with `expected` or with ONNX Runtime, on `data` or random rows.

    A difference gives a warning, and a result that is false. `training_data` is what convert()
    takes as `data`, if the rows will not do for that.
    """
    request = Request.of(model, options, data if training_data is None else training_data)
    settings: dict[str, Any] = {"rows": rows, "seed": seed, "rtol": rtol, "atol": atol}
    with tempfile.TemporaryDirectory() as folder:
        if data is not None:
            settings["data"] = write_rows(data, expected, describer(request), Path(folder, "data"))
        elif expected is not None:
            raise usage_error("`expected` needs `data`", "give the rows that it is expected for")
        if reference is not None:
            other = model_file(reference)
            settings["reference"] = other.path or Path(folder, "reference")
            if other.content is not None:
                settings["reference"].write_bytes(other.content)
        outcome = request.with_options(**settings).run(
            "verify", "--json", may_differ=True, aliases={folder + "/": ""}
        )
    warn(outcome.remarks)
    return verification_of(outcome.json(), outcome.remarks)


@takes(Options)
def evaluate(
    model: Model, data: Rows, *, training_data: Any = None, **options: Unpack[Options]
) -> Evaluation:
    """What the emitted text gives for each row. It needs numpy."""
    request = Request.of(model, options, data if training_data is None else training_data)
    with tempfile.TemporaryDirectory() as folder:
        file = write_rows(data, None, describer(request), Path(folder, "data"))
        outcome = request.with_options(data=file).run("eval", "--json", aliases={folder + "/": ""})
    warn(outcome.remarks)
    return evaluation_of(outcome.json())


def evaluate_expression(
    expression: str, inputs: Mapping[str, float | str] | None = None
) -> float | str:
    """The value of a ranking expression. Tensors are given and returned as Vespa's literals."""
    values = [f"--input={name}={value}" for name, value in (inputs or {}).items()]
    text = run(["eval", f"({expression})", *values]).output.decode().strip()
    return text if text.startswith("tensor") else float(text)


def build(
    project: PathLike = "onnx2expr.toml",
    *,
    check: bool = False,
    verify: bool = False,
    data: PathLike | None = None,
) -> Build:
    """Converts every model of a project. A stale file or a difference is an error of status 1."""
    options = flags(check=bool(check), verify=bool(verify), data=data)
    outcome = run(["build", path_argument(project), "--json", *options])
    warn(outcome.remarks)
    members = report_members(outcome.json(), outcome.remarks, files=File)
    members["models"] = [
        from_json(
            BuiltModel,
            each | ({"verification": verification_of(each["verification"], [])} if verify else {}),
        )
        for each in members["models"]
    ]
    return from_json(Build, members)


def migrate(
    application: PathLike,
    *,
    dry_run: bool = False,
    all: bool = False,
    models: str | Sequence[str] = (),
    project: PathLike | None = None,
    data: PathLike | None = None,
) -> Migration:
    """Replaces onnx(), lightgbm() and xgboost() in a package's folder by expressions."""
    options = flags(dry_run=bool(dry_run), all=bool(all), project=project, data=data)
    options += [f"--model={name}" for name in ([models] if isinstance(models, str) else models)]
    outcome = run(["migrate", path_argument(application), "--json", *options])
    warn(outcome.remarks)
    return from_json(
        Migration, report_members(outcome.json(), outcome.remarks, models=MigratedModel)
    )


def list_models(application: PathLike) -> Listing:
    """Which models of a package's folder rank where, and what each phase costs."""
    outcome = run(["list", path_argument(application), "--json"])
    members = report_members(outcome.json(), outcome.remarks, models=ListedModel, phases=PhaseCost)
    return from_json(Listing, members)


def remove(
    name: str,
    package: PathLike | ApplicationPackage,
    schema: str | None = None,
    *,
    project: PathLike | None = None,
) -> Removal:
    """Takes a model out of a folder or of pyvespa's package, and puts back what it replaced."""
    if not isinstance(package, str | os.PathLike):
        remarks = _pyvespa_removal.remove(name, package, schema)
        return Removal(f"removed {name}\n", remarks, {}, [], [])
    options = flags(package=package, schema=schema, project=project)
    outcome = run(["remove", name, "--json", *options])
    warn(outcome.remarks)
    return from_json(Removal, report_members(outcome.json(), outcome.remarks))


def operators() -> list[Operator]:
    """Every operator that is converted or refused."""
    return [from_json(Operator, each) for each in run(["ops", "--json"]).json()["operators"]]
