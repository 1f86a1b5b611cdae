"""Putting a converted model into the objects of a pyvespa package."""

import copy
import functools
import hashlib
import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._messages import usage_error
from ._options import PathLike
from ._pyvespa_folder import Addition, additions_of, schema_of, take_out

if TYPE_CHECKING:
    from ._conversion import Conversion, Function

VESPAS_PROFILES = {"default", "unranked"}
VESPAS_RERANK_COUNT = 100


@functools.cache
def folder_until_exit() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="onnx2expr-")


def names_in(inherits: str | None) -> list[str]:
    return [name.strip() for name in (inherits or "").split(",") if name.strip()]


def schema_lineage(package: Any, schema: Any) -> list[Any]:
    schemas = {each.name: each for each in package.schemas}
    found = [schema]
    while (parent := schemas.pop(found[-1].inherits, None)) is not None:
        found.append(parent)
    return found


def ancestors(package: Any, schema: Any, profile: Any) -> list[Any]:
    """All that a profile inherits, the nearest first."""
    visible = [each.rank_profiles for each in schema_lineage(package, schema)]
    found = [profile]
    for child in found:
        for name in names_in(child.inherits):
            named = (each[name] for each in visible if name in each and each[name] is not child)
            parent = next(named, None)
            if parent is not None and all(parent is not each for each in found):
                found.append(parent)
    return found[1:]


def missing_so_far(
    conversion: "Conversion", stated: set[str], package: Any, schema: Any
) -> list[str]:
    """What the model needs of a schema that is plainly still being put together."""
    schemas = schema_lineage(package, schema)
    fields = {field.name for each in package.schemas for field in each.document.fields}
    fields |= {name for each in schemas for name in each.imported_fields}
    missing = []
    for feature in conversion.features:
        attribute = re.fullmatch(r"attribute\((\w+)\)", feature.name)
        is_vouched_for = attribute and feature.name in stated and attribute[1] not in fields
        if is_vouched_for or not (fields or feature.name.startswith("query(")):
            missing.append(feature.name)
    if not any(each.rank_profiles for each in schemas):
        missing += [name for name in conversion.inherits if name not in VESPAS_PROFILES]
    return missing


def write_constants(
    conversion: "Conversion", written: Path | None, directory: Path
) -> dict[str, str]:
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


def expression_text(function: "Function", header: list[str]) -> str:
    """pyvespa has no place for comments but in an expression, where Vespa counts their braces."""
    comments = [*header, *(f"# {comment}" for comment in function.comments)]
    safe = [re.sub(r"\{\}|([^ -z|~])", lambda m: "?" if m[1] else m[0], line) for line in comments]
    return "\n".join([*safe, function.expression.replace(") + if(", ")\n+ if(")])


def new_entries(
    conversion: "Conversion", constants: dict[str, str], lineage: list[Any]
) -> dict[str, list[Any]]:
    """What the first profile of `lineage` lacks for the model."""
    from vespa.package import Function

    profile = lineage[0]
    declared = {
        name if name.startswith("query(") else f"query({name})"
        for each in lineage
        for name, *_ in each.inputs or []
    }
    is_shared = conversion.into is not None
    inputs = [
        (each.name, each.type, each.default) if each.default else (each.name, each.type)
        for each in conversion.features
        if each.name.startswith("query(")
        and not each.inherited
        and not (is_shared and each.name in declared)
    ]
    # The Python code that adds it is what regenerates it.
    header = [line for line in conversion.header if not line.startswith("# To regenerate")]
    overridden = {function.name for function in profile.functions or []}
    functions = [each for each in conversion.functions if each.name not in overridden]
    own_properties = dict(profile.rank_properties or [])
    # A list hides those of the parents, and pyvespa cannot make it inherit them.
    listed: list[str] = next((each.match_features for each in lineage if each.match_features), [])
    exposed = (
        dict.fromkeys([*listed, *conversion.match_features]) if conversion.match_features else {}
    )
    return {
        "inputs": inputs,
        "constants": list(constants),
        "functions": [
            Function(each.name, expression_text(each, [] if i else header))
            for i, each in enumerate(functions)
        ],
        "rank_properties": [
            p for p in conversion.rank_properties.items() if p[0] not in own_properties
        ],
        "match_features": [name for name in exposed if name not in (profile.match_features or [])],
    }


def set_phase(conversion: "Conversion", lineage: list[Any]) -> None:
    """The phase keeps its other settings."""
    from vespa.package import GlobalPhaseRanking, SecondPhaseRanking

    if conversion.phase == "none":
        return
    member = f"{conversion.phase}_phase"
    phase = copy.copy(getattr(lineage[0], member))
    if conversion.phase == "first" and (phase is None or isinstance(phase, str)):
        lineage[0].first_phase = conversion.score_function
        return
    if phase is None:
        # pyvespa always writes a count, which would hide the inherited one.
        inherited = (getattr(each, member) for each in lineage)
        count = next((each.rerank_count for each in inherited if each), VESPAS_RERANK_COUNT)
        kind = SecondPhaseRanking if conversion.phase == "second" else GlobalPhaseRanking
        phase = kind(conversion.score_function, count)
    phase.expression = conversion.score_function
    if conversion.rerank_count is not None:
        phase.rerank_count = conversion.rerank_count
    setattr(lineage[0], member, phase)


def profile_for(conversion: "Conversion", schema: Any) -> Any:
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
    conversion: "Conversion",
    package: Any,
    schema_name: str | None,
    directory: PathLike | None,
    *,
    label: str,
    written: Path | None = None,
) -> None:
    """`written` is the folder in which the program has added the model, if it has."""
    from vespa.package import Field

    schema = schema_of(package, schema_name)
    profile = profile_for(conversion, schema)
    folder = Path(directory or folder_until_exit().name).absolute()
    constants = write_constants(conversion, written, folder)
    earlier_files = files_of(package)
    for each in schema.rank_profiles.values():
        take_out(each, conversion.name)

    lineage = [profile, *ancestors(package, schema, profile)]
    entries = new_entries(conversion, constants, lineage)
    for member, new in entries.items():
        if member == "constants":
            profile.constants = (profile.constants or {}) | {k: f"file:{constants[k]}" for k in new}
        else:
            setattr(profile, member, [*(getattr(profile, member) or []), *new])
    set_phase(conversion, lineage)
    # The features of the user's that were listed again stay.
    entries["match_features"] = [
        n for n in entries["match_features"] if n in conversion.match_features
    ]
    addition = Addition(
        {label, conversion.name},
        conversion.into is None,
        list(constants.values()),
        entries,
        {each.name for each in conversion.features},
    )
    profile._onnx2expr = [*additions_of(profile), addition]
    schema.add_rank_profile(profile)

    if stored := conversion.precomputed:
        schema.add_fields(Field(stored["field"], stored["type"], indexing=["attribute"]))
    replaced = (earlier_files - files_of(package)) | set(constants.values())
    package.include_files[:] = [each for each in package.include_files if each[1] not in replaced]
    package.include_files += [(folder / Path(path).name, path) for path in constants.values()]
