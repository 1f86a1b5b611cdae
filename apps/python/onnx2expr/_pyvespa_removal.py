"""Taking a model out of the objects of a pyvespa package."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from ._messages import Diagnostic, usage_error
from ._pyvespa import files_of
from ._pyvespa_folder import (
    Addition,
    additions_of,
    expression_of,
    profile_file,
    schema_of,
    take_out,
)


def without(profile: Any, name: str, addition: Addition) -> Any:
    """A copy of a profile of the user's. A phase that the user has changed stays."""
    profile = copy.copy(profile)
    take_out(profile, name)
    others = additions_of(profile)
    for member, taken in addition.phases.items():
        if expression_of(getattr(profile, member)) != taken.score:
            continue
        previous = [each.phases[member] for each in others if member in each.phases]
        previous = [each for each in previous if each.users_own is taken.users_own]
        setattr(profile, member, copy.copy(previous[-1].ours) if previous else taken.users_own)
    if not any(each.entries["match_features"] for each in others):
        profile.match_features = [n for n in profile.match_features if n not in addition.relisted]
    return profile


def callers(profiles: list[Any], name: str, addition: Addition) -> Iterator[str]:
    names = {function.name for function in addition.entries["functions"]}
    names |= {key[len("constant(") : key.index(")")] for key in addition.entries["constants"]}
    for profile in profiles:
        if addition.is_whole_profile and name in re.split(r"[,\s]+", profile.inherits or ""):
            yield f"the profile '{profile.name}' inherits it"
        text = re.sub(r"#.*|\b(attribute|query)\(\w+", "", profile_file(profile))
        own = {function.name for function in profile.functions or []}
        for called in sorted(names & set(re.findall(r"\w+", text)) - own):
            yield f"the profile '{profile.name}' calls {called}"


def remove(name: str, package: Any, schema_name: str | None) -> list[Diagnostic]:
    """Changes nothing if it fails."""
    holders = [
        (schema, profile, addition)
        for schema in package.schemas
        for profile in schema.rank_profiles.values()
        for addition in additions_of(profile)
        if name in addition.names and schema_name in (None, schema.name)
    ]
    if len(holders) != 1:
        schema = schema_of(package, schema_name)
        raise usage_error(
            f"the schema '{schema.name}' has no model '{name}'",
            "give the name that convert() returned for this package",
        )
    ((schema, holder, addition),) = holders
    after = None if addition.is_whole_profile else without(holder, name, addition)
    heirs = [each for each in package.schemas if each is schema or each.inherits]
    others = [p for each in heirs for p in each.rank_profiles.values() if p is not holder]
    if calls := list(callers(others + [after] * (after is not None), holder.name, addition)):
        raise usage_error(
            f"the model '{name}' is still in use: {'; '.join(calls)}", "take it out of those first"
        )
    earlier_files = files_of(package)
    if after is None:
        del schema.rank_profiles[holder.name]
    else:
        vars(holder).update(vars(after))
    gone = earlier_files - files_of(package)
    package.include_files[:] = [each for each in package.include_files if each[1] not in gone]
    stored = [f.name for f in schema.document.fields if f.name.startswith(f"{name}_precomputed_")]
    hint = "delete it once this is deployed and no feed writes it"
    return [
        Diagnostic("note", f"nothing reads the field '{each}' any more", hint) for each in stored
    ]
