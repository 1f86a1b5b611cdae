"""The parts of a converted model. Their members are those of the program's JSON."""

import json
import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

Part = TypeVar("Part")


def from_json(kind: type[Part], members: dict[str, Any]) -> Part:
    """Ignores the members that a later version of the program has added."""
    known = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in members.items() if name in known})


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    hint: str = ""
    node: str = ""
    op_type: str = ""
    opset: int = 0

    def __str__(self) -> str:
        node = f"'{self.node}' ({self.op_type}, opset {self.opset}): " if self.op_type else ""
        return node + self.message + (f" (hint: {self.hint})" if self.hint else "")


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


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    values: list[float] = field(repr=False)
    labels: list[str] | None = field(default=None, repr=False)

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


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str
    function: str
    type: str
    labels: list[int] | list[str] | None = None
    length_function: str | None = None


@dataclass(frozen=True)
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

    def add_to(self, package: Any, schema: str, directory: str | os.PathLike[str]) -> None:
        """Adds a rank profile to a schema of a pyvespa ApplicationPackage.

        If it was converted with `into`, that profile gets the functions instead.
        The constants are written to `directory`, which must last until the package is deployed.
        """
        from vespa import package as pyvespa

        profiles = package.get_schema(schema).rank_profiles
        if self.into is not None and self.into not in profiles:
            raise ValueError(f"the schema has no profile '{self.into}', only {sorted(profiles)}")
        if stored := self.precomputed:
            stored_field = pyvespa.Field(stored["field"], stored["type"], indexing=["attribute"])
            package.get_schema(schema).add_fields(stored_field)
        constants = {}
        Path(directory).mkdir(parents=True, exist_ok=True)
        for constant in self.constants:
            file = Path(directory) / f"{constant.name}.json"
            file.write_text(json.dumps(constant.file_content()))
            package.include_files.append((file, f"constants/{file.name}"))
            constants[f"constant({constant.name}) {constant.type}"] = f"file:constants/{file.name}"

        phases: dict[str, Any] = {}
        count = {} if self.rerank_count is None else {"rerank_count": self.rerank_count}
        if self.phase == "first":
            phases["first_phase"] = self.score_function
        elif self.phase == "second":
            phases["second_phase"] = pyvespa.SecondPhaseRanking(self.score_function, **count)
        elif self.phase == "global":
            phases["global_phase"] = pyvespa.GlobalPhaseRanking(self.score_function, **count)
        profile = pyvespa.RankProfile(
            name=self.name,
            inherits=", ".join(self.inherits) or None,
            inputs=[
                (f.name, f.type, f.default) if f.default else (f.name, f.type)
                for f in self.features
                if f.name.startswith("query(")
            ],
            constants=constants,
            functions=[pyvespa.Function(f.name, f.expression) for f in self.functions],
            match_features=self.match_features,
            rank_properties=list(self.rank_properties.items()),
            **phases,
        )
        if self.into is None:
            package.get_schema(schema).add_rank_profile(profile)
            return
        merge(profile, lineage(profiles, self.into))
        for phase, ranking in phases.items():
            setattr(profiles[self.into], phase, ranking)


def lineage(profiles: dict[str, Any], name: str) -> list[Any]:
    """A pyvespa profile, and then all that it inherits."""
    found = [profiles[name]]
    for profile in found:
        parents = [profiles.get(each.strip()) for each in (profile.inherits or "").split(",")]
        found += [each for each in parents if each is not None and each not in found]
    return found


def merge(model: Any, profiles: list[Any]) -> None:
    """Adds a model to the first of `profiles`, which keeps its inputs and its rank properties."""
    target = profiles[0]
    declared = {entry[0]: entry[1] for each in reversed(profiles) for entry in each.inputs or []}
    for name, wanted, *_ in model.inputs:
        if declared.get(name, wanted).replace(" ", "") != wanted:
            raise ValueError(f"{name} is {declared[name]} in '{target.name}'; pass that in `types`")
    ours = {function.name for function in model.functions}
    target.inputs = [*(target.inputs or []), *(i for i in model.inputs if i[0] not in declared)]
    target.constants = (target.constants or {}) | model.constants
    target.functions = [f for f in target.functions or [] if f.name not in ours] + model.functions
    if model.match_features:
        lists = (each.match_features for each in profiles if each.match_features)
        listed: list[str] = next(lists, [])
        target.match_features = list(dict.fromkeys([*listed, *model.match_features]))
