"""The command line's options as keywords."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, ParamSpec, Protocol, TypeAlias, TypedDict, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
PathLike: TypeAlias = str | os.PathLike[str]


class ApplicationPackage(Protocol):
    """pyvespa's."""

    def to_files(self, root: Any) -> None: ...


class Options(TypedDict, total=False):
    """How to convert a model. Each has the meaning of the command's option of a like name."""

    package: PathLike | ApplicationPackage | None
    schema: str | None
    name: str | None
    inherits: str | Sequence[str]
    into: str | None
    bind: Mapping[str, str | Sequence[str]] | None
    defaults: Mapping[str, Any] | None
    vocabularies: Mapping[str, PathLike] | None
    types: Mapping[str, str] | None
    cut_rows: bool
    dims: Mapping[str, int] | None
    shapes: Mapping[str, Sequence[int]] | None
    constants: Mapping[str, Any] | None
    max_length: int | None
    limits: Mapping[str, int] | None
    outputs: str | Sequence[str]
    expose: str | Sequence[str]
    score: str | None
    phase: Literal["first", "second", "global", "none"] | None
    rerank_count: int | None
    optimize: bool
    extra_constants: int | str | None
    precompute: bool
    max_stored: int | str | None


class WritingOptions(Options, total=False):
    format: Literal["profile", "model"] | None
    constant_format: Literal["json", "binary"] | None
    force: bool
    check: bool
    max_cost: float | None
    max_size: int | None


def plain(value: Any) -> Any:
    """For the JSON encoder: numpy's arrays and numbers."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not a number, a text or a list of those")
    return value.tolist()


def literal(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else json.dumps(value, default=plain)


FLAGS = {
    "constant_format": "constants",
    "constants": "const",
    "defaults": "default",
    "dims": "dim",
    "limits": "limit",
    "models": "model",
    "outputs": "output",
    "shapes": "shape",
    "types": "type",
    "vocabularies": "vocabulary",
}
LISTS = {"expose", "inherits", "models", "outputs"}
ENTRIES: dict[str, Callable[[Any], str]] = {
    "bind": lambda source: source if isinstance(source, str) else f"[{', '.join(source)}]",
    "constants": literal,
    "defaults": lambda value: value if isinstance(value, str) else literal(value),
    "shapes": lambda sizes: "x".join(map(str, sizes)),
    "vocabularies": os.fspath,
}
SWITCHES = {
    "all",
    "check",
    "cut_rows",
    "dry_run",
    "force",
    "hex",
    "precompute",
    "updates",
    "verify",
}


def values_of(keyword: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={ENTRIES.get(keyword, str)(entry)}" for key, entry in value.items()]
    if keyword not in LISTS:
        return [os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    if not isinstance(value, str):
        return list(value)
    # pyvespa lists parents in one text.
    return [name.strip() for name in value.split(",")] if keyword == "inherits" else [value]


def arguments_for(options: Mapping[str, Any]) -> list[str]:
    arguments: list[str] = []
    for keyword, value in options.items():
        flag = "--" + FLAGS.get(keyword, keyword.replace("_", "-"))
        if keyword == "optimize":
            arguments += [] if value else ["--no-optimize"]
        elif keyword in SWITCHES:
            arguments += [flag] if value else []
        elif value is not None:
            arguments += [f"{flag}={each}" for each in values_of(keyword, value) if each]
    return arguments


def takes(
    kind: type,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Spells out `**options` as the keys of `kind`, for completion, and allows no other."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        for keyword, annotation in kind.__annotations__.items():
            default = True if keyword == "optimize" else False if keyword in SWITCHES else None
            place = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(keyword, place, default=default, annotation=annotation)
            )
        known = [parameter.name for parameter in parameters]

        @functools.wraps(function)
        def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
            for keyword in options.keys() - known:
                hint = "".join(
                    f"; did you mean '{n}'?" for n in get_close_matches(keyword, known, 1)
                )
                raise TypeError(f"{function.__name__}() has no option '{keyword}'{hint}")
            return function(*arguments, **options)

        checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return checked

    return decorate
