"""Between arrays or data frames and the rows that the program reads and writes."""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ._messages import usage_error
from ._options import plain
from ._reports import Evaluation, Inspection
from ._types import PathLike

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Array(Protocol):
    """An array of numpy's, a data frame, a tensor, or the like."""

    def __array__(self) -> Any: ...


Rows: TypeAlias = PathLike | Array | Mapping[str, Any] | Sequence[Any]
Columns: TypeAlias = dict[str, list[Any]]


def listed(values: Any) -> list[Any]:
    if hasattr(values, "isna") and not hasattr(values, "columns"):
        return [None if gap else cell for cell, gap in zip(values, values.isna(), strict=True)]
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise usage_error(
            f"{values!r} is not a column", "give a value for each row, or a list of rows"
        )
    return list(values.tolist() if hasattr(values, "tolist") else values)


def by_position(table: list[Any], model: Inspection) -> Columns:
    names = [each.name for each in model.inputs]
    if len(names) == 1:
        return {names[0]: table}
    if not all(isinstance(row, Sequence) and len(row) == len(names) for row in table):
        raise usage_error(
            f"the model has {len(names)} inputs, and the rows have another number of columns",
            f"give a dict or a data frame with the names {', '.join(names)}",
        )
    return {name: [row[i] for row in table] for i, name in enumerate(names)}


def essence(name: str) -> str:
    """A feature's name without what training tools add to it and make of it."""
    bare = re.sub(r"^(match|summary|rank)_", "", name.lower())
    return re.sub(r"^(attribute|query|rankingexpression)[(_]|[\W_]", "", bare)


def renamed_to_features(columns: Columns, features: list[str]) -> Columns | None:
    """None if no name resembles a feature."""
    by_essence: dict[str, list[str]] = {}
    for name in columns:
        by_essence.setdefault(essence(name), []).append(name)
    matches = {feature: by_essence.get(essence(feature), []) for feature in features}
    if not any(matches.values()):
        return None
    taken = {names[0] for names in matches.values() if len(names) == 1}
    if len(taken) < len(features):
        raise usage_error(
            "some of the frame's names resemble the model's features, but not one for each",
            f"name the columns {', '.join(features)}, or give an array in the model's order",
        )
    others = {name: column for name, column in columns.items() if name not in taken}
    return others | {feature: columns[names[0]] for feature, names in matches.items()}


def in_order_of_numbers(columns: Columns) -> list[list[Any]]:
    """Names such as f1 and f0, or 1 and 0, say where their columns belong."""
    parts = [re.fullmatch(r"(\D*)(\d+)(\D*)", name) for name in columns]
    numbers = [int(each[2]) for each in parts if each]
    are_alike = len({(each[1], each[3]) for each in parts if each}) == 1
    first = min(numbers, default=0)
    if not are_alike or sorted(numbers) != list(range(first, first + len(columns))):
        return list(columns.values())
    return [columns[name] for _, name in sorted(zip(numbers, columns, strict=True))]


def frame_columns(frame: Any, model: Inspection) -> Columns:
    """By their names, or in their order if no name means anything to the model."""
    inputs = {each.name for each in model.inputs}
    columns = {}
    for label in frame.columns:
        # LightGBM saves the spaces in a name as underscores.
        underscored = str(label).replace(" ", "_")
        is_renamed = underscored in inputs and str(label) not in inputs
        columns[underscored if is_renamed else str(label)] = listed(frame[label])
    known = inputs | set(model.features)
    has_names = any({n, f"attribute({n})", f"query({n})"} & known for n in columns)
    is_numbered = all(isinstance(label, int) for label in frame.columns)
    if has_names or not (is_numbered or len(inputs) == 1):
        return columns
    if not is_numbered and (renamed := renamed_to_features(columns, model.features)):
        return renamed
    others = {name: columns.pop(name) for name in [*model.outputs, "query_id"] if name in columns}
    rows = zip(*in_order_of_numbers(columns), strict=True)
    return by_position([list(row) for row in rows], model) | others


def rows_of(columns: Columns) -> Iterator[dict[str, Any]]:
    counts = {name: len(column) for name, column in columns.items()}
    if len(set(counts.values())) > 1:
        raise usage_error(f"the numbers of rows differ: {counts}", "rows go along the first axis")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def input_rows(data: Any, describe: Callable[[], Inspection]) -> list[dict[str, Any]]:
    if isinstance(data, Mapping):
        return list(rows_of({str(name): listed(column) for name, column in data.items()}))
    if hasattr(data, "columns"):
        return list(rows_of(frame_columns(data, describe())))
    table = listed(data)
    if all(isinstance(row, Mapping) for row in table):
        return [dict(row) for row in table]
    table = [row.tolist() if hasattr(row, "tolist") else row for row in table]
    return list(rows_of(by_position(table, describe())))


def expected_rows(expected: Any, describe: Callable[[], Inspection]) -> list[dict[str, Any]]:
    if not isinstance(expected, Mapping):
        outputs = [name for name in describe().outputs if name != "margin"]
        if len(outputs) != 1:
            raise usage_error("say which output is expected", f"give a dict with any of {outputs}")
        expected = {outputs[0]: expected}
    for name in expected.keys() - describe().outputs:
        raise usage_error(f"the model has no output '{name}'", f"it has {describe().outputs}")
    return input_rows(expected, describe)


def float_matrix(data: Any, describe: Callable[[], Inspection]) -> "NDArray[Any] | None":
    """The rows by the order of the model's inputs, if they are all floats and have no ids."""
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        names = [each.name for each in describe().inputs]
        if len(names) < 2 or sorted(names) != sorted(map(str, data.columns)):
            return None
        data = data[names].to_numpy() if set(names) <= set(data.columns) else None
    is_matrix = type(data).__name__ == "ndarray" and data.ndim == 2 and data.size > 0
    return data.copy("C") if is_matrix and data.dtype.str in ("<f4", "<f8") else None


def write_rows(
    data: Rows, expected: Any, describe: Callable[[], Inspection], file: Path
) -> PathLike:
    """Returns the path to read them from. Line N of `file` is row N, counted from 1."""
    if isinstance(data, str | os.PathLike):
        if expected is not None:
            raise usage_error("`expected` goes with arrays", "a file holds its own outputs")
        return data
    if expected is None and (matrix := float_matrix(data, describe)) is not None:
        import numpy

        numpy.save(file.with_suffix(".npy"), matrix)
        return file.with_suffix(".npy")
    rows = input_rows(data, describe)
    if expected is not None:
        outputs = expected_rows(expected, describe)
        if len(outputs) != len(rows):
            raise usage_error(
                f"{len(rows)} rows have {len(outputs)} expected values", "give one for each"
            )
        rows = [row | output for row, output in zip(rows, outputs, strict=True)]
    return write_lines(rows, file)


def write_lines(rows: Iterable[Mapping[str, Any]], file: Path) -> Path:
    with file.open("w", encoding="utf-8") as lines:
        for row in rows:
            # A gap in a column of texts is a NaN too.
            row = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}
            print(json.dumps(row, default=column_value), file=lines)
    return file


def write_logged_rows(data: Rows, folder: Path) -> PathLike:
    """The columns keep their names, by which each model finds its own."""
    if isinstance(data, str | os.PathLike):
        return data
    if hasattr(data, "hits") or (isinstance(data, Mapping) and "root" in data):
        data = [data]
    if hasattr(data, "columns"):
        frame: Any = data
        data = {label: frame[label] for label in frame.columns}
    if isinstance(data, Mapping):
        data = list(rows_of({str(name): listed(column) for name, column in data.items()}))
    # pyvespa's responses keep their JSON in a member.
    rows = [getattr(row, "json", row) for row in listed(data)]
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise usage_error(
            "the rows do not say which query each hit is for",
            "give a data frame with a query_id and a doc_id, or Vespa's responses",
        )
    if any(isinstance(cell, Sized) and not isinstance(cell, str) for cell in rows[0].values()):
        return write_lines(rows, folder / "data")
    # In CSV, the columns may also have the names that pyvespa's collector gives them.
    with (folder / "data").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        # numpy's narrow floats would print as other doubles than they are.
        writer.writerows(
            {name: cell.item() if hasattr(cell, "item") else cell for name, cell in row.items()}
            for row in rows
        )
    return folder / "data"


def column_value(value: Any) -> Any:
    """A frame may have columns that the model does not read, such as dates."""
    return plain(value) if hasattr(value, "tolist") else str(value)


def output_array(output: Mapping[str, Any]) -> "NDArray[Any]":
    import numpy

    rows = output["rows"]
    if any(row["shape"] != rows[0]["shape"] for row in rows):
        ragged = numpy.empty(len(rows), object)
        for i, row in enumerate(rows):
            ragged[i] = numpy.array(row["cells"], float).reshape(row["shape"])
        return ragged
    array = numpy.array([row["cells"] for row in rows], float)
    array = array.reshape(len(rows), *rows[0]["shape"])
    # A batch of 1 becomes a batch of all the rows.
    array = array[:, 0] if array.shape[1:2] == (1,) else array
    if not numpy.isfinite(array).all():
        return array
    if output["dtype"] == "string":
        return numpy.take(output["labels"], array.astype(int))
    if output["dtype"] == "bool":
        return array.astype(bool)
    return array.astype(numpy.int64) if "int" in output["dtype"] else array


def evaluation_of(members: Mapping[str, Any]) -> Evaluation:
    import numpy

    outputs = {name: output_array(output) for name, output in members["outputs"].items()}
    scores = numpy.array(members["scores"], float) if members["scores"] else None
    rows = members["rows"]
    return Evaluation(outputs, scores, [row["place"] for row in rows], [row["id"] for row in rows])
