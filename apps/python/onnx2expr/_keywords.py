"""The options as keywords. This is the output of `onnx2expr python-keywords`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._types import ApplicationPackage, PathLike


class Options(TypedDict, total=False):
    """How to convert a model. Each has the meaning of the command's option of a like name."""

    package: ApplicationPackage | PathLike | None
    schema: str | None
    name: str | None
    dims: Mapping[str, int] | None
    shapes: Mapping[str, Sequence[int]] | None
    constants: Mapping[str, Any] | None
    max_length: int | None
    bind: Mapping[str, str | Sequence[str]] | None
    types: Mapping[str, str] | None
    defaults: Mapping[str, Any] | None
    vocabularies: Mapping[str, PathLike] | None
    unknown: Mapping[str, int] | None
    codes: str | Sequence[str]
    missing: float | str | None
    classes: int | None
    class_labels: str | Sequence[str]
    cut_rows: bool
    outputs: str | Sequence[str]
    expose: str | Sequence[str]
    score: str | None
    inherits: str | Sequence[str]
    into: str | None
    with_children: bool
    phase: Literal["none", "first", "second", "global"] | None
    rerank_count: int | None
    optimize: bool
    extra_constants: int | str | None
    precompute: bool
    max_stored: int | str | None
    limits: Mapping[str, int] | None


class WritingOptions(Options, total=False):
    format: Literal["profile", "json", "model", "expr"] | None
    constant_format: Literal["json", "binary", "auto"] | None
    force: bool
    check: bool
    max_cost: float | None
    max_size: int | str | None


FLAG_DEFAULTS = {
    "cut_rows": False,
    "with_children": False,
    "optimize": True,
    "precompute": False,
    "force": False,
    "check": False,
}
