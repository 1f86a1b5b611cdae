"""Trains a booster with seeded random settings, and asks its library for the right scores."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import scipy.sparse
import xgboost
from frames import CATEGORIES, NUMBERS, TEST_ROWS, TRAINING_ROWS, Column, frame_of, random_columns

GROUPS = np.arange(TRAINING_ROWS) // 20

# For each kind of target, the objectives that take it.
LIGHTGBM = {
    "real": "regression regression_l1 huber fair quantile mape",
    "positive": "poisson gamma tweedie",
    "binary": "binary cross_entropy cross_entropy_lambda",
    "classes": "multiclass multiclassova",
    "grades": "lambdarank rank_xendcg",
}
XGBOOST = {
    "real": "reg:squarederror reg:pseudohubererror reg:absoluteerror reg:quantileerror "
    "reg:expectileerror",
    "positive": "count:poisson reg:gamma reg:tweedie reg:squaredlogerror survival:cox",
    "binary": "binary:logistic binary:logitraw binary:hinge reg:logistic",
    "classes": "multi:softprob multi:softmax",
    "grades": "rank:pairwise rank:ndcg",
    "several": "reg:squarederror",
}
CATBOOST = {
    "real": "RMSE RMSE MAE Quantile Expectile:alpha=0.7 Huber:delta=1 Lq:q=3 LogCosh MAPE "
    "RMSEWithUncertainty MultiQuantile:alpha=0.2,0.8",
    "positive": "Poisson Tweedie:variance_power=1.5 LogLinQuantile Cox RMSPE",
    "labels": "Logloss Logloss Logloss Focal:focal_alpha=0.3;focal_gamma=2",
    "binary": "CrossEntropy",
    "classes": "MultiClass MultiClass MultiClassOneVsAll",
    "grades": "YetiRank PairLogit QueryRMSE QuerySoftMax LambdaMart YetiRankPairwise",
    "several": "MultiRMSE",
    "interval": "SurvivalAft",
    "flags": "MultiLogloss",
}


@dataclass
class Trained:
    objective: str
    columns: list[Column]
    file: Path
    expected: dict[str, Any]
    """For the rows of the test, by the name of an output or of a function."""
    given: list[str] = field(default_factory=list)
    """The options that a user has to think of."""
    answers: dict[str, list[str]] = field(default_factory=dict)
    """The options that answer a question, by a word of its hint."""


def target_of(kind: str, columns: list[Column], random: Any) -> Any:
    y = sum(column.effect for column in columns)[:TRAINING_ROWS]
    y = y + random.normal(size=TRAINING_ROWS) / 3
    thirds = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    positive = np.exp(y / 4)
    return {
        "positive": positive,
        "binary": (thirds > 0).astype(int),
        "labels": np.array(["no", "yes"])[thirds // 2],
        "classes": thirds,
        "grades": thirds,
        "several": np.column_stack([y, np.cos(y)]),
        "interval": np.column_stack([positive, positive + 1]),
        "flags": np.column_stack([thirds > 0, thirds > 1]).astype(int),
    }.get(kind, y)


def choose(objectives: dict[str, str], random: Any) -> tuple[str, str]:
    pairs = [(kind, name) for kind, names in objectives.items() for name in names.split()]
    kind, name = pairs[random.integers(len(pairs))]
    return kind, name


def train_lightgbm(random: Any, folder: Path) -> Trained:
    kind, objective = choose(LIGHTGBM, random)
    columns = random_columns(random, NUMBERS + CATEGORIES)
    x = frame_of(columns)
    settings = {"objective": objective, "verbose": -1, "min_data_per_group": 5, "num_threads": 1}
    settings |= {"num_class": 3} if kind == "classes" else {}
    settings |= random.choice(
        [
            *([{}] * 3),
            {"zero_as_missing": True},
            {"boosting": "dart"},
            {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
            {"linear_tree": objective in ("regression", "binary")},
        ]
    )
    groups = np.bincount(GROUPS) if kind == "grades" else None
    data = lightgbm.Dataset(x[:TRAINING_ROWS], target_of(kind, columns, random), group=groups)
    if random.random() < 0.3:
        kinds = ["count", *(kind for kind in CATEGORIES if "ordered" not in kind)]
        data.set_categorical_feature([column.name for column in columns if column.kind in kinds])
    model = lightgbm.train(settings, data, int(random.choice([3, 40])))
    is_dump = random.random() < 0.4
    file = folder / "model.txt"
    file.write_text(json.dumps(model.dump_model()) if is_dump else model.model_to_string())
    return Trained(objective, columns, file, {"prediction": model.predict(x[TRAINING_ROWS:])})


def tags_column(random: Any, folder: Path) -> tuple[Column, Any]:
    """A weighted set, and the sparse matrix of its weights, some of which are 0."""
    is_there = random.random((TRAINING_ROWS + TEST_ROWS, 12)) < 0.3
    weights = random.integers(0, 4, is_there.shape) * is_there
    rows = [
        {f"t{j}": int(weights[i, j]) for j in np.flatnonzero(r)} for i, r in enumerate(is_there)
    ]
    (folder / "tags.txt").write_text("\n".join(f"t{j}" for j in range(12)))
    effect = (weights + is_there) @ random.normal(size=12) / 3
    matrix = scipy.sparse.csr_matrix(
        (weights[is_there] * 1.0, np.nonzero(is_there)), is_there.shape
    )
    return Column("tags", "set", "weightedset<string>", rows, None, effect), matrix


def train_xgboost(random: Any, folder: Path) -> Trained:
    kind, objective = choose(XGBOOST, random)
    style = random.choice(
        ["gbtree"] * 4 + ["dart", "gblinear", "sparse", "marked", "sliced", "dump"]
    )
    settings: dict[str, Any] = {"objective": objective, "nthread": 1, "verbosity": 0}
    settings |= (
        {"booster": style} if style == "gblinear" else {"tree_method": "hist", "max_depth": 4}
    )
    settings |= {"booster": "dart", "rate_drop": 0.3} if style == "dart" else {}
    settings |= {"num_class": 3} if kind == "classes" else {}
    for name in ("quantile", "expectile"):
        if name in objective:
            settings[f"{name}_alpha"] = [[0.7], [0.45, 0.5, 0.55]][random.integers(2)]
    trained = Trained(objective, [], folder / f"model.{random.choice(['json', 'ubj'])}", {})
    if style == "sparse":
        column, x = tags_column(random, folder)
        trained.columns = [column]
        trained.given = [
            "--bind=features=attribute(tags)",
            f"--vocabulary=features={folder}/tags.txt",
        ]
        trained.answers["--missing"] = ["--missing=absent"]
    else:
        trained.columns = random_columns(random, NUMBERS + CATEGORIES * (style != "gblinear"))
        x = frame_of(trained.columns)
    options = {"enable_categorical": True, "missing": 1.0 if style == "marked" else np.nan}
    trained.given += ["--missing=1"] * (style == "marked")
    data = xgboost.DMatrix(x[:TRAINING_ROWS], target_of(kind, trained.columns, random), **options)
    if kind == "grades":
        data.set_group(np.bincount(GROUPS))
    if style == "dump":
        data.set_base_margin(np.zeros((TRAINING_ROWS, {"classes": 3, "several": 2}.get(kind, 1))))
    model = xgboost.train(settings, data, 8)
    model = model[:5] if style == "sliced" else model
    test = xgboost.DMatrix(x[TRAINING_ROWS:], **options)
    margin = model.predict(test, output_margin=True).reshape(TEST_ROWS, -1)
    if style != "sparse":
        # XGBoost 3.1 to 3.3 confuse some texts that are not ASCII, but only to predict.
        codes = x[TRAINING_ROWS:].apply(
            lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c
        )
        names = {"feature_names": model.feature_names, "feature_types": model.feature_types}
        trained_margin = model.predict(
            xgboost.DMatrix(codes.to_numpy(float), **names, **options), output_margin=True
        )
        if not np.allclose(trained_margin.ravel(), margin.ravel()):
            raise xgboost.core.XGBoostError("XGBoost predicts otherwise than it was trained")
    if style == "dump":
        test = xgboost.DMatrix(x[TRAINING_ROWS:], base_margin=margin * 0, **options)
        model.dump_model(trained.file, dump_format="json")
        trained.expected = {"margin": model.predict(test, output_margin=True)}
        trained.answers["--classes"] = [f"--classes={margin.shape[1]}"]
        return trained
    model.save_model(trained.file)
    powers = np.exp(margin)
    softmax = powers / powers.sum(1, keepdims=True)
    prediction = softmax if objective == "multi:softmax" else model.predict(test)
    trained.expected = {"prediction": prediction, "margin": margin}
    return trained


def train_catboost(random: Any, folder: Path, **remedy: str) -> Trained:
    kind, objective = choose(CATBOOST, random)
    columns = random_columns(random, NUMBERS + CATEGORIES)
    for column in columns:
        if column.field == "long":  # CatBoost has no missing category.
            column.values = np.array(
                [-1 if value is None else value for value in column.values], object
            )
    x = frame_of(columns, as_text=True)
    settings: dict[str, Any] = {
        "loss_function": objective,
        "iterations": int(random.choice([5, 250])),
    }
    settings |= {"depth": 4, "verbose": False, "allow_writing_files": False, "thread_count": 1}
    statistics = [
        "Buckets",
        "BinarizedTargetMeanValue",
        "Borders:TargetBorderCount=3:CtrBorderCount=90",
    ]
    settings |= random.choice(
        [
            *([{}] * 3),
            {"one_hot_max_size": 5, "nan_mode": "Max"},
            {"grow_policy": "Depthwise"},
            {
                "simple_ctr": statistics,
                "combinations_ctr": statistics,
                "max_ctr_complexity": 6,
                "depth": 6,
            }
            if objective == "RMSE"
            else {},
        ]
    )
    if kind == "labels":
        settings["class_names"] = random.permutation(["no", "yes"]).tolist()
    y = target_of(kind, columns, random)
    if kind == "classes":
        y, extra = [(y, {}), (np.array(["b", "c", "a"])[y], {}), (y * 2, {"classes_count": 6})][
            random.integers(3)
        ]
        settings |= extra
    names = [column.name for column in columns if column.categories]
    pool = catboost.Pool(x[:TRAINING_ROWS], y, names, group_id=GROUPS if kind == "grades" else None)
    is_classifier = kind in ("labels", "binary", "classes", "flags")
    estimator = catboost.CatBoostRanker if kind == "grades" else catboost.CatBoostRegressor
    model = (catboost.CatBoostClassifier if is_classifier else estimator)(**settings | remedy).fit(
        pool
    )
    test = x[TRAINING_ROWS:]
    prediction = model.predict_proba(test) if is_classifier else model.predict(test)
    expected = {"prediction": prediction[:, 1] if kind in ("labels", "binary") else prediction}
    if kind == "labels":
        expected["model_rank_score"] = prediction[:, list(model.classes_).index("yes")]
    if kind in ("labels", "binary") and random.random() < 0.3:
        model = catboost.sum_models([model, model], [0.25, 0.75])
    model.save_model(str(folder / "model.json"), format="json", pool=pool)
    return Trained(objective, columns, folder / "model.json", expected)


LIBRARIES = [(lightgbm, train_lightgbm), (xgboost, train_xgboost), (catboost, train_catboost)]
