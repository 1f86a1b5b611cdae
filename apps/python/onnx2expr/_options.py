"""Handing keywords to the program, which alone knows what they mean."""

import functools
import inspect
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, ParamSpec, TypeVar

from ._keywords import FLAG_DEFAULTS

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def plain(value: Any) -> Any:
    """For the JSON encoder: paths, other containers, and numpy's arrays and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"a {type(value).__name__} is not a number, a text or a list of those")


@contextmanager
def keywords_argument(options: Mapping[str, Any], flag: str = "--keywords") -> Iterator[str]:
    """The one argument that carries all the options of a request."""
    given = {keyword: value for keyword, value in options.items() if value is not None}
    if isinstance(given.get("inherits"), str):
        # pyvespa lists parents in one text.
        given["inherits"] = [name.strip() for name in given["inherits"].split(",")]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(given, file, default=plain)
        file.flush()
        yield f"{flag}={file.name}"


def flags(**options: Any) -> list[str]:
    """The arguments for a command's own options, such as `--dry-run`."""
    return [
        "--" + keyword.replace("_", "-") + ("" if value is True else f"={value}")
        for keyword, value in options.items()
        if value is not None and value is not False
    ]


def takes(
    kind: type,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Spells out `**options` as the keys of `kind`, for completion, and allows no other."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        for keyword, annotation in kind.__annotations__.items():
            default = FLAG_DEFAULTS.get(keyword)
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
