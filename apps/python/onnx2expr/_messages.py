"""The program's messages, as warnings and exceptions."""

import json
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from types import FrameType
from typing import Any, TypeVar

Part = TypeVar("Part")

WRONG_USAGE = 2


def from_json(kind: type[Part], members: Mapping[str, Any]) -> Part:
    """Ignores the members that a later version of the program has added."""
    known = {each.name for each in fields(kind) if each.init}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in members.items() if name in known})


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    hint: str = ""
    node: str = ""
    op_type: str = ""
    opset: int = 0
    file: str = field(default="", compare=False)

    def __str__(self) -> str:
        node = f"'{self.node}' ({self.op_type}, opset {self.opset}): " if self.op_type else ""
        return node + self.message + (f" (hint: {self.hint})" if self.hint else "")

    def with_file(self) -> str:
        return str(self) if self.file in ("", "-") else f"{self.file}: {self}"


class ConversionError(Exception):
    """`status` is the program's exit status, and `diagnostics` name every node in the way."""

    def __init__(self, status: int, diagnostics: list[Diagnostic]) -> None:
        super().__init__(status, diagnostics)
        self.status = status
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        errors = [each.with_file() for each in self.diagnostics if each.severity == "error"]
        return "\n".join(errors) or f"onnx2expr ended with {self.status}"


class UsageError(ConversionError, ValueError):
    """A request that is ambiguous or misspelt, or that contradicts the application."""


class ConversionWarning(UserWarning):
    """Something that deserves a look, although the request was carried out."""


def usage_error(message: str, hint: str) -> UsageError:
    return UsageError(WRONG_USAGE, [Diagnostic("error", message, hint)])


def error_for(status: int, diagnostics: list[Diagnostic]) -> ConversionError:
    return (UsageError if status == WRONG_USAGE else ConversionError)(status, diagnostics)


def parse_diagnostics(errors: bytes) -> list[Diagnostic]:
    return [
        from_json(Diagnostic, json.loads(line))
        if line.startswith("{")
        else Diagnostic("error", line)
        for line in errors.decode(errors="replace").split("\n")
        if line
    ]


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Warns of all but the notes, at the caller's own line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for diagnostic in diagnostics:
        if diagnostic.severity != "note":
            warnings.warn(diagnostic.with_file(), ConversionWarning, stacklevel=level)
