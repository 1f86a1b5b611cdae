"""The parts of a converted model. Their members are those of the program's JSON."""

import copy
import re
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from . import _pyvespa
from ._messages import Diagnostic, from_json, warn
from ._options import ApplicationPackage, Options, PathLike
from ._program import Outcome
from ._pyvespa_folder import schema_of
from ._reports import File
from ._request import Request


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    source: str
    type: str


@dataclass(frozen=True)
class Feature:
    name: str
    type: str
    default: str | None = None
    inherited: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    values: list[float] = field(repr=False)
    labels: list[str] | None = field(default=None, repr=False)
    file: str | None = None
    """Its path in the package that it was written to. It then has no values here."""

    def nested_values(self) -> list[Any]:
        """The cells as Vespa's files need them. The backend reads a flat list as zeros."""
        rows: list[Any] = self.values
        sizes = re.findall(r"\[(\d+)]", self.type)
        for size in map(int, reversed(sizes[1:] if self.labels is None else sizes)):
            rows = [rows[start : start + size] for start in range(0, len(rows), size)]
        return rows

    def file_content(self) -> dict[str, Any]:
        if self.labels is None:
            return {"type": self.type, "values": self.nested_values()}
        by_label = dict(zip(self.labels, self.nested_values(), strict=True))
        return {"type": self.type, "blocks" if "[" in self.type else "cells": by_label}


@dataclass(frozen=True)
class Function:
    name: str
    type: str
    expression: str
    comments: list[str] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str
    function: str
    type: str
    labels: list[int] | list[str] | None = None
    length_function: str | None = None


@dataclass(frozen=True, repr=False)
class Conversion:
    name: str
    inputs: list[Input]
    features: list[Feature]
    constants: list[Constant]
    functions: list[Function]
    outputs: list[Output]
    remarks: list[Diagnostic]
    score_function: str | None = None
    phase: str = "none"
    rerank_count: int | None = None
    inherits: list[str] = field(default_factory=list)
    match_features: list[str] = field(default_factory=list)
    rank_properties: dict[str, str] = field(default_factory=dict)
    into: str | None = None
    precomputed: dict[str, str] | None = None
    header: list[str] = field(default_factory=list, compare=False)
    files: list[File] = field(default_factory=list, compare=False)
    """Those that were changed in a package's folder."""
    microseconds_per_document: float | None = field(default=None, compare=False)
    microseconds_per_query: float | None = field(default=None, compare=False)
    # Each result of convert() has its own. They are no fields, so replace() and asdict() drop them.
    _request: ClassVar[Request | None] = None
    _as_returned: ClassVar["Conversion | None"] = None

    def __repr__(self) -> str:
        profile = self.into or self.name
        weights = f"{len(self.functions)} functions, {len(self.constants)} constants"
        lines = [f"Conversion '{self.name}': {weights}"]
        lines += [f"  input   {each.name} = {each.source}" for each in self.inputs]
        lines += [f"  output  {each.name} as {each.function}: {each.type}" for each in self.outputs]
        if self.score_function:
            phase = "no phase" if self.phase == "none" else f"the {self.phase} phase"
            lines.append(f"  score   {self.score_function}, in {phase} of '{profile}'")
        if self.microseconds_per_document is not None:
            lines.append(
                f"  cost    {self.microseconds_per_document:.2f} us per document, "
                f"{self.microseconds_per_query:.2f} us per query"
            )
        lines += [f"  changed {each.path}" for each in self.files]
        lines += [f"  {each.severity:<7} {each}" for each in self.remarks]
        return "\n".join(lines)

    def to_text(self, format: Literal["profile", "json", "model", "expr"] = "profile") -> str:
        """What the command prints."""
        return request_of(self).run(f"--format={format}").output.decode()

    def add_to(
        self,
        package: ApplicationPackage,
        schema: str | None = None,
        directory: PathLike | None = None,
    ) -> "Conversion":
        """Adds the model to a pyvespa package, and returns it as it was converted for that.

        The package gives the types, and is checked as a folder is. If that fails, nothing changes.
        The constants wait in `directory`, or else in a temporary one until Python ends.
        """
        if self._request is None or self != self._as_returned:
            message = "this Conversion is not as convert() returned it, so it is added unchecked"
            warn([Diagnostic("warning", message, "give convert() the options instead")])
            _pyvespa.add(self, package, schema, directory, label=self.name)
            return self
        request = self._request.with_options(name=self.name).within(package, schema)
        stated = {name.replace(" ", "") for name in request.options.get("types") or {}}
        missing = _pyvespa.missing_so_far(self, stated, package, schema_of(package, schema))
        if missing and all(constant.file is None for constant in self.constants):
            message = f"the schema has no {', '.join(missing)} yet, so the model is added unchecked"
            warn([Diagnostic("warning", message, "add the fields and profiles first")])
            _pyvespa.add(self, package, schema, directory, label=self._request.label)
            return self
        conversion = add_to_pyvespa(request, directory, self._request.label)
        warn(each for each in conversion.remarks if each not in self.remarks)
        return conversion


def request_of(conversion: Conversion) -> Request:
    """Without the options that only concern writing."""
    request = conversion._request
    if request is None:
        raise ValueError("this needs a Conversion as convert() returned it")
    options = {k: v for k, v in request.options.items() if k in Options.__annotations__}
    return replace(request, options=options | {"name": conversion.name})


def conversion_of(outcome: Outcome, request: Request) -> Conversion:
    report = outcome.json()
    members = report["conversion"]
    for constant in members["constants"]:
        constant.setdefault("values", [])
    kinds: dict[str, type] = {
        "inputs": Input,
        "features": Feature,
        "constants": Constant,
        "functions": Function,
        "outputs": Output,
    }
    parts: dict[str, Any] = {
        key: [from_json(kind, each) for each in members[key]] for key, kind in kinds.items()
    }
    parts["files"] = [] if request.is_for_pyvespa else [from_json(File, f) for f in report["files"]]
    costs = {k: v for k, v in report["models"][0].items() if k.startswith("microseconds")}
    conversion = from_json(Conversion, members | costs | parts | {"remarks": outcome.remarks})
    copies = {name: copy.copy(member) for name, member in vars(conversion).items()}
    object.__setattr__(conversion, "_as_returned", Conversion(**copies))
    object.__setattr__(
        conversion, "_request", replace(request, model=request.model.held(request.folder))
    )
    return conversion


def add_to_pyvespa(request: Request, directory: PathLike | None, label: str) -> Conversion:
    with request.package_folder() as folder:
        conversion = conversion_of(request.run_in(folder, "--json"), request)
        schema = request.options["schema"]
        _pyvespa.add(conversion, request.package, schema, directory, label=label, written=folder)
    return conversion
