"""LightGBM and XGBoost through onnxmltools, and CatBoost through its own export."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import xgboost
from case import Cases, Exported, rows_of, table
from onnxmltools.convert.common.data_types import FloatTensorType

INPUT = [("x", FloatTensorType([None, 6]))]
# Each objective, with the number of its classes.
LIGHTGBM = {"regression": 0, "binary": 2, "multiclass": 3, "lambdarank": 4, "poisson": 4}
XGBOOST = {"reg:squarederror": 0, "binary:logistic": 2, "multi:softprob": 3, "count:poisson": 4}
CATBOOST = {"RMSE": 0, "MAE": 0, "Logloss": 2, "MultiClass": 3}


def data(classes: int, categories: int, missing: bool) -> tuple[Any, Any]:
    """With categories, the target depends mostly on them. They are in the first column."""
    x, y = table(max(400, 20 * categories), classes)
    if categories:
        random = np.random.default_rng(1)
        order = np.argsort(np.argsort(y + random.normal(size=len(y)) / 3))
        x[:, 0] = random.permutation(categories)[order * categories // len(y)]
    if missing:
        x[::3, 0] = x[1::5, 3] = np.nan
    return x, y


def of_lightgbm(objective: str, categories: int, missing: bool, **settings: Any) -> Exported:
    x, y = data(LIGHTGBM[objective], categories, missing)
    settings |= {"objective": objective, "verbose": -1, "min_data_per_group": 2}
    if objective == "multiclass":
        settings["num_class"] = 3
    group = [20] * (len(y) // 20) if objective == "lambdarank" else None
    rows = lightgbm.Dataset(x, y, group=group, categorical_feature=[0] if categories else [])
    model = onnxmltools.convert_lightgbm(lightgbm.train(settings, rows, 10), initial_types=INPUT)
    return Exported(model, rows_of({"x": x}))


def of_xgboost(objective: str, categories: int, missing: bool, **settings: Any) -> Exported:
    x, y = data(XGBOOST[objective], categories, missing)
    kind = xgboost.XGBClassifier if XGBOOST[objective] in (2, 3) else xgboost.XGBRegressor
    if categories:
        settings |= {"enable_categorical": True, "feature_types": list("cqqqqq")}
        settings |= {"max_cat_threshold": categories, "max_depth": 3}
    booster = kind(n_estimators=2 if categories > 100 else 10, objective=objective, **settings).fit(
        x, y
    )
    return Exported(onnxmltools.convert_xgboost(booster, initial_types=INPUT), rows_of({"x": x}))


def of_catboost(loss: str, missing: bool, **settings: Any) -> Exported:
    x, y = data(CATBOOST[loss], 0, missing)
    kind = catboost.CatBoostClassifier if CATBOOST[loss] else catboost.CatBoostRegressor
    booster = kind(10, loss_function=loss, verbose=False, allow_writing_files=False, **settings)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.onnx"
        booster.fit(x, y).save_model(str(file), format="onnx")
        return Exported(onnx.load(file), rows_of({"features": x}))


def cases() -> Cases:
    found: Cases = {}
    for missing in (False, True):
        end = "_missing" if missing else ""
        for name, make, objectives in (
            ("lightgbm", of_lightgbm, LIGHTGBM),
            ("xgboost", of_xgboost, XGBOOST),
        ):
            for objective in objectives:
                # onnxmltools takes minutes for XGBoost's large sets.
                is_slow = name == "xgboost" and objective != "reg:squarederror"
                for count in (0, 30, 100 if is_slow else 1000):
                    title = f"{name}_{objective.replace(':', '_')}_{count}{end}"
                    found[title] = partial(make, objective, count, missing)
        for loss in CATBOOST:
            found[f"catboost_{loss}{end}"] = partial(of_catboost, loss, missing)
    regression = partial(of_lightgbm, "regression", 0, True)
    return found | {
        "lightgbm_dart": partial(regression, boosting="dart"),
        "lightgbm_forest": partial(regression, boosting="rf", feature_fraction=0.5),
        "lightgbm_zero_missing": partial(regression, zero_as_missing=True),
        "xgboost_forest": partial(of_xgboost, "reg:squarederror", 0, True, num_parallel_tree=3),
        "xgboost_deep": partial(of_xgboost, "reg:squarederror", 0, True, max_depth=20),
        "catboost_nan_max": partial(of_catboost, "RMSE", True, nan_mode="Max"),
    }
