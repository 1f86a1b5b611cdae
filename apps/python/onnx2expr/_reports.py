"""What the commands other than convert return. Each prints as the command does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._messages import Diagnostic, from_json

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, repr=False)
class Report:
    text: str
    remarks: list[Diagnostic]
    json: dict[str, Any]
    """All that the command prints with --json."""

    def __repr__(self) -> str:
        return self.text + "\n".join(f"{each.severity}: {each}" for each in self.remarks)


@dataclass(frozen=True)
class ModelInput:
    name: str
    dtype: str
    shape: str
    open_sizes: list[str]
    source: str = ""


@dataclass(frozen=True, repr=False)
class Inspection(Report):
    convertible: bool
    inputs: list[ModelInput]
    outputs: list[str]
    operators: dict[str, int]
    obstacles: list[Diagnostic]
    caveats: list[str]
    advice: list[str]
    features: list[str] = field(default_factory=list)
    microseconds_per_document: float | None = None
    microseconds_per_query: float | None = None
    microseconds_in_runtime: float | None = None
    dot: str | None = None
    """The functions, for Graphviz."""


@dataclass(frozen=True)
class Agreement:
    name: str
    rows: int
    wrong_rows: int
    worst_error: float


@dataclass(frozen=True, repr=False)
class Verification(Report):
    """It is true if it has passed. Otherwise `remarks` say why not."""

    passed: bool
    outputs: list[Agreement]
    functions: list[Agreement]
    served: list[Agreement]
    stored: list[Agreement]
    stale: list[Agreement]
    queries: int
    reordered_queries: list[str]

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class File:
    path: str
    state: str
    """Before the change: "is missing", "differs" or "is left over"."""


@dataclass(frozen=True)
class BuiltModel:
    name: str
    file: str
    profile: str
    phase: str
    score_function: str
    microseconds_per_document: float
    microseconds_per_query: float
    verification: Verification | None = None
    inputs: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Build(Report):
    models: list[BuiltModel]
    files: list[File]


@dataclass(frozen=True)
class MigratedModel:
    name: str
    place: str
    verdict: str
    reason: str
    onnx_microseconds: float | None
    expression_microseconds: float | None


@dataclass(frozen=True, repr=False)
class Migration(Report):
    models: list[MigratedModel]
    files: list[str]
    diff: str


@dataclass(frozen=True)
class ListedModel:
    name: str
    kind: str
    """One of "onnx2expr", "onnx", "lightgbm" and "xgboost"."""
    schema: str
    file: str
    uses: list[dict[str, str]]
    """Each has a "profile" and a "phase"."""


@dataclass(frozen=True)
class PhaseCost:
    schema: str
    profile: str
    phase: str
    microseconds_per_document: float
    microseconds_per_query: float
    models: list[str]
    unestimated: list[str]


@dataclass(frozen=True, repr=False)
class Listing(Report):
    models: list[ListedModel]
    phases: list[PhaseCost]


@dataclass(frozen=True, repr=False)
class Removal(Report):
    edited: list[str]
    deleted: list[str]


@dataclass(frozen=True)
class Operator:
    name: str
    versions: list[int]
    refusal: str


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Mapping[str, "NDArray[Any]"]):
    """Each output by its name, with the rows along its first axis."""

    outputs: "dict[str, NDArray[Any]]"
    scores: "NDArray[Any] | None"
    """What Vespa would rank each row by."""
    rows: list[str] = field(default_factory=list)
    """Where each row stands in its file, such as "line 7"."""
    ids: list[str] = field(default_factory=list)
    """Each row's `doc_id` or `id`, or an empty text."""

    def __getitem__(self, name: str) -> "NDArray[Any]":
        return self.outputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)

    def __repr__(self) -> str:
        import numpy

        shown = self.outputs | ({} if self.scores is None else {"scores": self.scores})
        with numpy.printoptions(threshold=12):
            return "\n".join(
                f"{name} {list(array.shape)}:\n{array}" for name, array in shown.items()
            )


def report_members(
    members: dict[str, Any], remarks: list[Diagnostic], **kinds: type
) -> dict[str, Any]:
    """`kinds` has the class of the items of each list."""
    lists: dict[str, Any] = {
        key: [from_json(kind, each) for each in members[key]] for key, kind in kinds.items()
    }
    return members | lists | {"remarks": remarks, "json": members}


def verification_of(members: dict[str, Any], remarks: list[Diagnostic]) -> Verification:
    lists = {
        key: [
            from_json(Agreement, each | {"worst_error": float(each["worst_error"])})
            for each in members[key]
        ]
        for key in ("outputs", "functions", "served", "stored", "stale")
    }
    return from_json(Verification, report_members(members, remarks) | lists)
