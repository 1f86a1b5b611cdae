"""The parts of a converted model. Their members are those of the program's JSON."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ._messages import Diagnostic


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


class ParsedOnUse:
    """A member that may be given as JSON text, which takes far less memory than its list."""

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        if isinstance(vars(instance)["values"], memoryview):
            vars(instance)["values"] = json.loads(bytes(vars(instance)["values"]))
        return vars(instance)["values"]

    def __set__(self, instance: Any, values: Any) -> None:
        vars(instance)["values"] = values


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    values: list[float] = field(repr=False)
    labels: list[str] | None = field(default=None, repr=False)
    file: str | None = None
    """Its path in the package that it was written to. It then has no values here."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"values": self.values}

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


Constant.values = ParsedOnUse()  # type: ignore[assignment]


@dataclass(frozen=True)
class Function:
    name: str
    type: str
    expression: str
    comments: list[str] = field(default_factory=list, compare=False)
    relays: list[dict[str, Any]] = field(default_factory=list)
    """What a profile has in its place, so that a global phase gets it from the backend."""


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str
    function: str
    type: str
    labels: list[int] | list[str] | None = None
    length_function: str | None = None


@dataclass(frozen=True, repr=False)
class Program:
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
    for_global_phase: list[str] = field(default_factory=list)
    """The match features that a profile with the relays does not need."""
    rank_properties: dict[str, str] = field(default_factory=dict)
    into: str | None = None
    precomputed: dict[str, str] | None = None
    header: list[str] = field(default_factory=list, compare=False)
