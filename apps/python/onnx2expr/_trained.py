"""Trained objects as files. Libraries are told by name, so that none has to be installed."""

import math
import os
import tempfile
from pathlib import Path
from typing import Any

from ._messages import usage_error
from ._sklearn import exported


def library_of(model: Any) -> str | None:
    modules = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next(
        (each for each in ("lightgbm", "xgboost", "catboost", "sklearn") if each in modules), None
    )


def saved(booster: Any, name: str, **options: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(os.path.join(folder, name), **options)
        return Path(folder, name).read_bytes()


def pool_of(model: Any, sample: Any) -> Any:
    """CatBoost holds only the hashes of its categories, and a pool has their texts."""
    import catboost

    categorical = model.get_cat_feature_indices()
    if not categorical or isinstance(sample, catboost.Pool):
        return sample if categorical else None
    if sample is None or isinstance(sample, str | os.PathLike):
        raise usage_error(
            "a CatBoost model does not hold the texts of its categories",
            "give the frame or the pool that it was trained on as `data`",
        )
    if set(model.feature_names_) <= set(getattr(sample, "columns", [])):
        sample = sample[model.feature_names_]
    return catboost.Pool(sample, cat_features=categorical)


def content_of(model: Any, sample: Any) -> bytes:
    library = library_of(model)
    if library == "lightgbm":
        booster = model.booster_ if hasattr(model, "fit") else model
        return str(booster.model_to_string()).encode()
    if library == "xgboost":
        return saved(model, "model.ubj")
    if library == "catboost":
        return saved(model, "model.json", format="json", pool=pool_of(model, sample))
    if library == "sklearn":
        model = exported(model, sample)
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    raise TypeError(
        f"a {type(model).__name__} is not a path, bytes, a ModelProto, or a model of LightGBM, "
        "XGBoost, CatBoost or scikit-learn; export it to ONNX first"
    )


def options_of(model: Any) -> dict[str, Any]:
    """What an estimator knows, and the file that it saves does not say."""
    library = library_of(model)
    options = {}
    if library == "lightgbm" and hasattr(model, "classes_"):
        options["class_labels"] = model.classes_.tolist()
    missing = getattr(model, "missing", None) if library == "xgboost" else None
    if missing is not None and not math.isnan(missing):
        options["missing"] = float(missing)
    return options
