"""A pyvespa package as the folder that the program reads and checks."""

import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._messages import usage_error

AUTHORSHIP = "# Written by onnx2expr."


@dataclass
class Addition:
    """What one model has put into a profile. The profile keeps this, so that it can be replaced."""

    names: set[str]
    is_whole_profile: bool
    files: list[str]
    entries: dict[str, list[Any]]
    """By the member of the profile that holds them. Constants are listed by their keys."""
    features: set[str]
    phases: "dict[str, TakenPhase]" = field(default_factory=dict)
    """By the member of the profile, such as `second_phase`."""
    relisted: list[str] = field(default_factory=list)
    """The inherited match features that it had to list again."""


@dataclass(frozen=True)
class TakenPhase:
    users_own: Any
    score: str
    ours: Any


def additions_of(profile: Any) -> list[Addition]:
    additions: list[Addition] = getattr(profile, "_onnx2expr", [])
    return additions


def expression_of(phase: Any) -> str | None:
    expression: str | None = getattr(phase, "expression", phase)
    return expression


def take_out(profile: Any, name: str) -> None:
    """Replaces the profile's lists, and so leaves those of its shallow copies alone."""
    ours = [
        each for each in additions_of(profile) if name in each.names and not each.is_whole_profile
    ]
    for addition in ours:
        profile._onnx2expr = [each for each in additions_of(profile) if each is not addition]
        shared = {feature for each in additions_of(profile) for feature in each.features}
        for member, entries in addition.entries.items():
            present = getattr(profile, member) or []
            kept = [
                e for e in present if e not in entries or (member == "inputs" and e[0] in shared)
            ]
            setattr(
                profile,
                member,
                {k: present[k] for k in kept} if isinstance(present, dict) else kept,
            )


def schema_of(package: Any, name: str | None) -> Any:
    schemas = {schema.name: schema for schema in package.schemas}
    if name is None and len(schemas) == 1:
        return package.schemas[0]
    if name not in schemas:
        problem = "name a schema" if name is None else f"there is no schema '{name}'"
        raise usage_error(problem, f"the package has {', '.join(schemas) or 'none'}")
    return schemas[name]


def profile_file(profile: Any) -> str:
    """The text by which the program knows a profile as its own."""
    from vespa.package import Document, Schema

    text: str = Schema("alone", Document(), rank_profiles=[profile]).schema_to_text
    first_line, rest = text[text.index("rank-profile") : text.rindex("}")].split("\n", 1)
    return f"{first_line}\n{AUTHORSHIP}\n{rest}"


def write_folder(package: Any, schema_name: str, model: str, root: Path) -> None:
    """Leaves out what an earlier version of `model` has put into the user's profiles."""
    package.to_files(root)
    for original in package.schemas:
        schema = copy.copy(original)
        schema.rank_profiles = {}
        (root / "schemas" / schema.name).mkdir(exist_ok=True)
        for name, profile in original.rank_profiles.items():
            profile = copy.copy(profile)
            if schema.name == schema_name:
                take_out(profile, model)
            if any(addition.is_whole_profile for addition in additions_of(profile)):
                file = root / "schemas" / schema.name / f"{name}.profile"
                file.write_text(profile_file(profile), encoding="utf-8")
            else:
                schema.rank_profiles[name] = profile
        (root / "schemas" / f"{schema.name}.sd").write_text(schema.schema_to_text, encoding="utf-8")
