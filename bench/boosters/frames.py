"""Data frames with seeded random columns, and the fields that would hold them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

TRAINING_ROWS = 500
TEST_ROWS = 60
NUMBERS = ["real", "gaps", "count", "flag", "constant"]
CATEGORIES = ["text", "numerals", "integer", "ordered", "ordered_integer", "rare", "unused"]
WORDS = ["red", "Malmö", "two words", "007", "7", "東京", "x,y", "nan", "L", "M", "S"]


@dataclass
class Column:
    name: str
    kind: str
    field: str
    values: Any
    """For the rows of training and then of the test, with None where one is missing."""
    categories: list[Any] | None
    effect: Any


def number_column(name: str, kind: str, random: Any) -> Column:
    rows = TRAINING_ROWS + TEST_ROWS
    values = {
        "count": random.integers(0, random.integers(2, 7), rows),
        "flag": random.integers(0, 2, rows),
        "constant": np.ones(rows),
    }.get(kind, random.normal(size=rows).round(2))
    effect = np.sin(values * 2.0)
    values = values.astype(object)
    values[random.random(rows) < (0.15 if kind == "gaps" else 0)] = None
    return Column(
        name, kind, "int" if kind in ("count", "flag") else "double", values, None, effect
    )


def labels_of(kind: str, size: int, random: Any) -> list[Any]:
    if kind == "numerals":
        return [str(10001 + 7 * i) for i in range(size - 1)] + ["other"]
    if "integer" in kind or (kind in ("rare", "unused") and random.random() < 0.5):
        step = int(random.choice([1, 3, 10**4, 10**10]))
        return [int(random.integers(0, 2)) * -5 * (i == 0) + i * step + 1 for i in range(size)]
    words = [*random.permutation(WORDS).tolist(), *(f"v{i}" for i in range(size))]
    return words[:size]


def category_column(name: str, kind: str, random: Any) -> Column:
    rows = TRAINING_ROWS + TEST_ROWS
    size = int(random.choice([2, 3, 5, 12, 60]))
    labels = labels_of(kind, size, random)
    codes = (size * random.random(rows) ** 2).astype(int)
    if kind == "rare":
        codes[2:TRAINING_ROWS] = 0
    values = np.array(labels, object)[codes]
    values[random.random(rows) < random.choice([0, 0.1])] = None
    is_text = isinstance(labels[0], str)
    values[TRAINING_ROWS::9] = "unseen" if is_text else 999_999
    effect = random.normal(size=size)[codes] * (kind != "unused") * 1.5
    categories = labels if "ordered" in kind else sorted(labels)
    return Column(name, kind, "string" if is_text else "long", values, categories, effect)


def random_columns(random: Any, kinds: list[str]) -> list[Column]:
    chosen = ["real", *random.choice(kinds, random.integers(1, 6)).tolist()]
    return [
        (number_column if kind in NUMBERS else category_column)(f"{kind}{i}", kind, random)
        for i, kind in enumerate(random.permutation(chosen).tolist())
    ]


def series_of(column: Column, as_text: bool) -> Any:
    if column.categories is None:
        return column.values.astype(float)
    if as_text:
        return ["" if value is None else str(value) for value in column.values]
    known = [value if value in column.categories else None for value in column.values]
    return pd.Categorical(known, column.categories, ordered="ordered" in column.kind)


def frame_of(columns: list[Column], as_text: bool = False) -> Any:
    """With `as_text`, categories are as CatBoost takes them."""
    return pd.DataFrame({column.name: series_of(column, as_text) for column in columns})
