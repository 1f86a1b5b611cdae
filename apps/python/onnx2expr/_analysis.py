"""explain() and compare(), and their results, which show as pages in a notebook."""

from __future__ import annotations

import sys
import tempfile
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._keywords import Options
from ._messages import from_json, usage_error, warn
from ._models import Model, ModelFile
from ._options import flags, keywords_argument, takes
from ._program import path_argument
from ._reports import Report, report_members
from ._request import Request
from ._rows import Rows, write_logged_rows
from ._types import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, repr=False)
class ReportWithPage(Report):
    html: str
    """The page that `report` writes."""

    def _repr_html_(self) -> str:
        return self.html


@dataclass(frozen=True)
class ExplainedHit:
    id: str
    rank: int
    score: float
    is_valid: bool
    causes: list[str]
    """The values that leave it with no valid score."""


@dataclass(frozen=True)
class Contribution:
    feature: str
    contribution: float
    error: float
    value: str
    against_value: str


@dataclass(frozen=True, repr=False)
class Explanation(ReportWithPage):
    query: str
    hit: ExplainedHit
    against: ExplainedHit
    exact: bool
    contributions: list[Contribution]

    def to_frame(self) -> DataFrame:
        """A row for each feature that differs. It needs pandas."""
        return frame_of(Contribution, self.contributions)


@dataclass(frozen=True)
class ComparedModel:
    name: str
    microseconds_per_document: float
    bytes: int
    invalid_scores: int
    ndcg: float | None = None
    mrr: float | None = None


@dataclass(frozen=True)
class FeatureChange:
    feature: str
    change: str
    """One of "reversed", "dropped", "added", "inactive", "weaker", "stronger" and "unchanged"."""
    old_share: float | None
    new_share: float | None
    old_direction: float | None
    new_direction: float | None


@dataclass(frozen=True)
class QueryChange:
    query: str
    overlap: float
    old_ndcg: float | None
    new_ndcg: float | None
    old_hits: list[str] = field(default_factory=list)
    new_hits: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Comparison(ReportWithPage):
    """It is true unless it is past a threshold."""

    passed: bool
    rows: int
    queries: int
    reordered_queries: list[str]
    old: ComparedModel
    new: ComparedModel
    overlap: float
    features: list[FeatureChange]
    changes: list[QueryChange]
    ndcg_change: float | None = None
    ndcg_change_interval: list[float] | None = None
    mrr_change: float | None = None
    mrr_change_interval: list[float] | None = None

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self, table: Literal["features", "queries", "models"] = "features") -> DataFrame:
        """A row for each feature, each reordered query, or each model. It needs pandas."""
        tables: dict[str, tuple[type, list[Any]]] = {
            "features": (FeatureChange, self.features),
            "queries": (QueryChange, self.changes),
            "models": (ComparedModel, [self.old, self.new]),
        }
        if table not in tables:
            raise usage_error(f"there is no table '{table}'", f"choose from {list(tables)}")
        return frame_of(*tables[table])


def frame_of(kind: type, rows: list[Any]) -> DataFrame:
    import pandas

    return pandas.DataFrame(map(asdict, rows), columns=[each.name for each in fields(kind)])


def run_with_page(
    request: Request,
    arguments: list[str],
    data: Rows,
    report: PathLike | None,
    folder: Path,
    **kinds: type,
) -> dict[str, Any]:
    """The members of the result. `kinds` has the class of each of them, or of its items."""
    page = folder / "report.html" if report is None else Path(report)
    files = flags(data=write_logged_rows(data, folder), report=page)
    outcome = request.run(*arguments, "--json", *files, may_differ=True, aliases={f"{folder}/": ""})
    warn(outcome.remarks)
    members = outcome.json()
    lists = {key: kind for key, kind in kinds.items() if isinstance(members[key], list)}
    objects: dict[str, Any] = {
        key: from_json(kind, members[key]) for key, kind in kinds.items() if key not in lists
    }
    html = page.read_text(encoding="utf-8", errors="replace")
    return report_members(members, outcome.remarks, **lists) | objects | {"html": html}


def sample_in(data: Rows, training_data: Any) -> Any:
    """What a trained object needs to be saved. A pipeline knows nothing of the columns of a log."""
    if training_data is not None or not hasattr(data, "drop"):
        return data if training_data is None else training_data
    return data.drop(columns=["query_id", "doc_id", "relevance_label"], errors="ignore")


@takes(Options)
def explain(
    model: Model,
    data: Rows,
    *,
    query: str | int | None = None,
    hit: str | int | None = None,
    against: str | int | None = None,
    report: PathLike | None = None,
    training_data: Any = None,
    **options: Unpack[Options],
) -> Explanation:
    """Why one hit of a logged query scores differently from another."""
    request = Request.of(model, options, sample_in(data, training_data))
    arguments = ["explain", *flags(query=query, hit=hit, against=against)]
    kinds = {"hit": ExplainedHit, "against": ExplainedHit, "contributions": Contribution}
    with tempfile.TemporaryDirectory() as folder:
        members = run_with_page(request, arguments, data, report, Path(folder), **kinds)
    return from_json(Explanation, members)


def on_disk(request: Request, file: Path) -> str:
    if request.model.path is None:
        file.write_bytes(request.model.content or b"")
    return path_argument(request.model.path or file)


@takes(Options)
def compare(
    old: Model,
    new: Model,
    data: Rows,
    *,
    top: int | None = None,
    max_ndcg_drop: float | None = None,
    min_overlap: float | None = None,
    report: PathLike | None = None,
    training_data: Any = None,
    **options: Unpack[Options],
) -> Comparison:
    """How the ranking of logged queries changes from one model to another.

    Past a threshold it gives a warning, and a result that is false.
    """
    before, after = (
        Request.of(each, options, sample_in(data, training_data)) for each in (old, new)
    )
    limits = flags(top=top, max_ndcg_drop=max_ndcg_drop, min_overlap=min_overlap)
    kinds = {
        "old": ComparedModel,
        "new": ComparedModel,
        "features": FeatureChange,
        "changes": QueryChange,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        keywords_argument(after.options, "--new-keywords") as new_keywords,
    ):
        old_file = on_disk(before, Path(folder, "old"))
        # The request's own model comes last among the arguments.
        request = replace(before, model=ModelFile(Path(on_disk(after, Path(folder, "new")))))
        arguments = ["compare", *limits, new_keywords, old_file]
        members = run_with_page(request, arguments, data, report, Path(folder), **kinds)
    return from_json(Comparison, members)
