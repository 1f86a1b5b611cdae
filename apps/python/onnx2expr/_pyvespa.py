"""Putting a converted model into the objects of a pyvespa package."""

import copy
import functools
import hashlib
import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._messages import usage_error
from ._parts import Function, Program
from ._pyvespa_folder import Addition, TakenPhase, additions_of, expression_of, schema_of, take_out
from ._types import PathLike

VESPAS_PROFILES = {"default", "unranked"}
VESPAS_RERANK_COUNT = 100


@functools.cache
def folder_until_exit() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="onnx2expr-")


@dataclass(frozen=True)
class Checked:
    """What the program returns when it has added a model to a copy of the package."""

    folder: Path | None
    match_features: list[str]
    """With those that the profile inherits, since pyvespa cannot make a list inherit."""
    rerank_count: int | None
    keeps_phase: bool = False
    """Whether the user's phase already uses the score."""


def missing_so_far(conversion: Program, stated: set[str], package: Any) -> list[str]:
    """What the model needs of a package that is plainly still being put together."""
    fields = {field.name for each in package.schemas for field in each.document.fields}
    fields |= {name for each in package.schemas for name in each.imported_fields}
    vouched_for = {name for name in stated if name.startswith("attribute(")}
    vouched_for -= {f"attribute({name})" for name in fields}
    missing = [
        each.name
        for each in conversion.features
        if each.name in vouched_for or not (fields or each.name.startswith("query("))
    ]
    if not any(each.rank_profiles for each in package.schemas):
        missing += [name for name in conversion.inherits if name not in VESPAS_PROFILES]
    return missing


def write_constants(conversion: Program, written: Path | None, directory: Path) -> dict[str, str]:
    """Returns each constant's path in the package, by its declaration."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = {}
    for constant in conversion.constants:
        if constant.file is not None and written is not None:
            path = constant.file
            shutil.copyfile(written / path, directory / Path(path).name)
        else:
            content = json.dumps(constant.file_content()).encode()
            path = f"constants/{constant.name}-{hashlib.sha256(content).hexdigest()[:16]}.json"
            (directory / Path(path).name).write_bytes(content)
        paths[f"constant({constant.name}) {constant.type}"] = path
    return paths


def expression_text(function: Function, header: list[str]) -> str:
    """pyvespa has no place for comments but in an expression, where Vespa counts their braces."""
    comments = [*header, *(f"# {comment}" for comment in function.comments)]
    safe = [re.sub(r"\{\}|([^ -z|~])", lambda m: "?" if m[1] else m[0], line) for line in comments]
    return "\n".join([*safe, function.expression.replace(") + if(", ")\n+ if(")])


def functions_of(function: Function, header: list[str]) -> list[Any]:
    """A global phase leaves a call with an argument to the content nodes."""
    import vespa.package

    text = expression_text(function, header)
    return [
        vespa.package.Function(each["name"], each.get("expression", text), each.get("parameters"))
        for each in function.relays or [{"name": function.name}]
    ]


def new_entries(
    conversion: Program, constants: dict[str, str], profile: Any, checked: Checked
) -> dict[str, list[Any]]:
    """What the profile lacks for the model."""
    declared = {name for name, *_ in profile.inputs or []}
    inputs = [
        (each.name, each.type, each.default) if each.default else (each.name, each.type)
        for each in conversion.features
        if each.name.startswith("query(") and not each.inherited and each.name not in declared
    ]
    # The Python code that adds it is what regenerates it.
    header = [line for line in conversion.header if not line.startswith("# To regenerate")]
    overridden = {function.name for function in profile.functions or []}
    functions = [each for each in conversion.functions if each.name not in overridden]
    own_properties = dict(profile.rank_properties or [])
    exposed = dict.fromkeys(checked.match_features)
    return {
        "inputs": inputs,
        "constants": list(constants),
        "functions": [
            added
            for i, each in enumerate(functions)
            for added in functions_of(each, [] if i else header)
        ],
        "rank_properties": [
            p for p in conversion.rank_properties.items() if p[0] not in own_properties
        ],
        "match_features": [name for name in exposed if name not in (profile.match_features or [])],
    }


def set_phase(conversion: Program, profile: Any, checked: Checked) -> None:
    """The phase keeps its other settings."""
    from vespa.package import GlobalPhaseRanking, SecondPhaseRanking

    if conversion.phase == "none":
        return
    member = f"{conversion.phase}_phase"
    phase = copy.copy(getattr(profile, member))
    if conversion.phase == "first" and (phase is None or isinstance(phase, str)):
        if not checked.keeps_phase:
            profile.first_phase = conversion.score_function
        return
    if phase is None:
        # pyvespa always writes a count, which would hide the inherited one.
        count = checked.rerank_count or VESPAS_RERANK_COUNT
        kind = SecondPhaseRanking if conversion.phase == "second" else GlobalPhaseRanking
        phase = kind(conversion.score_function, count)
    if not checked.keeps_phase:
        phase.expression = conversion.score_function
    if conversion.rerank_count is not None:
        phase.rerank_count = conversion.rerank_count
    setattr(profile, member, phase)


def take_phase(
    conversion: Program, profile: Any, checked: Checked, earlier: list[Addition]
) -> dict[str, TakenPhase]:
    """Sets the phase. `earlier` is what all models had put into the profile."""
    taken = {
        k: v for each in earlier if conversion.name in each.names for k, v in each.phases.items()
    }
    member = f"{conversion.phase}_phase"
    before = getattr(profile, member, None)
    set_phase(conversion, profile, checked)
    if conversion.phase == "none" or (checked.keeps_phase and member not in taken):
        return taken
    holders = [
        each.phases[member]
        for each in earlier
        if member in each.phases and each.phases[member].score == expression_of(before)
    ]
    if holders or not checked.keeps_phase:
        users_own = holders[-1].users_own if holders else before
        ours = copy.copy(getattr(profile, member))
        taken[member] = TakenPhase(users_own, conversion.score_function or "", ours)
    return taken


def profile_for(conversion: Program, schema: Any) -> Any:
    from vespa.package import RankProfile

    profiles = schema.rank_profiles
    if conversion.into is None:
        return RankProfile(conversion.name, inherits=", ".join(conversion.inherits) or None)
    if conversion.into not in profiles:
        raise usage_error(
            f"the schema has no profile '{conversion.into}'", f"it has {sorted(profiles)}"
        )
    if conversion.name != conversion.into and conversion.name in profiles:
        raise usage_error(
            f"there is already a profile called '{conversion.name}'", "choose another name"
        )
    return profiles[conversion.into]


def files_of(package: Any) -> set[str]:
    profiles = [profile for each in package.schemas for profile in each.rank_profiles.values()]
    return {path for each in profiles for addition in additions_of(each) for path in addition.files}


def add(
    conversion: Program,
    package: Any,
    schema_name: str | None,
    directory: PathLike | None,
    *,
    label: str,
    checked: Checked | None = None,
) -> None:
    """Without `checked`, the model is added as it is."""
    from vespa.package import Field

    exposed = [n for n in conversion.match_features if n not in conversion.for_global_phase]
    checked = checked or Checked(None, exposed, conversion.rerank_count)
    schema = schema_of(package, schema_name)
    profile = profile_for(conversion, schema)
    folder = Path(directory or folder_until_exit().name).absolute()
    constants = write_constants(conversion, checked.folder, folder)
    earlier_files = files_of(package)
    earlier = additions_of(profile)
    for each in schema.rank_profiles.values():
        take_out(each, conversion.name)

    entries = new_entries(conversion, constants, profile, checked)
    for member, new in entries.items():
        if member == "constants":
            profile.constants = (profile.constants or {}) | {k: f"file:{constants[k]}" for k in new}
        else:
            setattr(profile, member, [*(getattr(profile, member) or []), *new])
    phases = take_phase(conversion, profile, checked, earlier)
    # The features of the user's that were listed again stay until the last model goes.
    relisted = [n for n in entries["match_features"] if n not in exposed]
    relisted += [n for each in earlier for n in each.relisted if n not in relisted]
    entries["match_features"] = [n for n in entries["match_features"] if n in exposed]
    addition = Addition(
        {label, conversion.name},
        conversion.into is None,
        list(constants.values()),
        entries,
        {each.name for each in conversion.features},
        phases,
        relisted,
    )
    profile._onnx2expr = [*additions_of(profile), addition]
    schema.add_rank_profile(profile)

    if stored := conversion.precomputed:
        schema.add_fields(Field(stored["field"], stored["type"], indexing=["attribute"]))
    replaced = (earlier_files - files_of(package)) | set(constants.values())
    package.include_files[:] = [each for each in package.include_files if each[1] not in replaced]
    package.include_files += [(folder / Path(path).name, path) for path in constants.values()]
