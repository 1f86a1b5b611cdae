"""Exporting an estimator or a pipeline of scikit-learn, so that it keeps its columns' names."""

import json
import os
from typing import Any

from ._messages import usage_error


def steps_of(model: Any) -> list[Any]:
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return [model]
    return [step for _, part in model.steps for step in steps_of(part)]


def encoded_columns(selector: Any) -> set[str]:
    """Those that a ColumnTransformer gives to an encoder of categories."""
    return {
        str(name)
        for _, part, _ in selector.transformers_
        if any(hasattr(step, "categories_") for step in steps_of(part))
        for name in getattr(steps_of(part)[0], "feature_names_in_", [])
    }


def type_of(column: Any, is_encoded: bool) -> Any:
    """skl2onnx takes only numbers of one type together, and only integers for categories."""
    from skl2onnx.common import data_types

    kind = getattr(column.dtype, "categories", column).dtype.kind
    if kind not in "iufb":
        return data_types.StringTensorType([None, 1])
    return (data_types.Int64TensorType if is_encoded else data_types.FloatTensorType)([None, 1])


def exported(model: Any, sample: Any) -> Any:
    try:
        import skl2onnx
        from skl2onnx.common.data_types import FloatTensorType
    except ImportError:
        raise usage_error(
            "a model of scikit-learn is converted through skl2onnx", "pip install skl2onnx"
        ) from None
    if not hasattr(model, "n_features_in_"):
        raise usage_error("the model has not been fitted", "call its fit first")
    names = [str(name) for name in getattr(model, "feature_names_in_", [])]
    is_frame = hasattr(sample, "columns") and not isinstance(sample, str | os.PathLike)
    if is_frame and names and not set(names) <= set(sample.columns):
        lacking = ", ".join(name for name in names if name not in sample.columns)
        raise usage_error(
            f"the frame has no column {lacking}", "give all that the model was fitted on"
        )
    # A model that starts by selecting columns takes an input for each, and any other takes a row.
    first = steps_of(model)[0]
    has_columns = bool(names) and hasattr(first, "transformers_")
    if has_columns and not is_frame:
        raise usage_error(
            "the model does not hold the types of its columns",
            "give some rows of its frame as `data`",
        )
    if is_frame and not names and len(sample.columns) == model.n_features_in_:
        names = [name for name in sample.columns if isinstance(name, str)]
    inputs = [("X", FloatTensorType([None, model.n_features_in_]))]
    if has_columns:
        encoded = encoded_columns(first)
        inputs = [(name, type_of(sample[name], name in encoded)) for name in names]
    try:
        proto = skl2onnx.convert_sklearn(model, initial_types=inputs)
    except (RuntimeError, NotImplementedError, ValueError) as error:
        raise usage_error(
            f"skl2onnx cannot export the model: {str(error).splitlines()[0]}",
            "replace that step, or register a converter for it with skl2onnx",
        ) from error
    if has_columns:
        restore_names(proto.graph, names)
    elif names:
        proto.metadata_props.add(key="feature_names", value=json.dumps(names))
    return proto


def restore_names(graph: Any, names: list[str]) -> None:
    """skl2onnx puts underscores in the place of all punctuation."""
    taken = {name for node in graph.node for name in node.output}
    pairs = zip(graph.input, names, strict=True)
    renamed = {value.name: name for value, name in pairs if name not in taken}
    for value in graph.input:
        value.name = renamed.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
