"""Trains the boosters of this folder, and records what their own libraries predict.

Run it once with each version of XGBoost. See ../README.md.
"""

import json
from pathlib import Path

import numpy as np
import pandas
import xgboost

HERE = Path(__file__).parent
NAMES = ["a", "b", "unused", "c"]
BRANDS = ["acme", "Malmö", "x y", "zed", "nil"]
random = np.random.default_rng(0)
X = random.normal(size=(300, 4)).round(2) * [1, 10, 0, 1]
X[:, 3] = random.integers(0, 40, 300)
X[::4, 1] = 0
Y = X[:, 0] + np.sin(X[:, 1]) + (X[:, 3] % 3 == 1) * 2
X[::7, 0] = np.nan
BINARY, THREE, COUNTS = Y > 1, np.digitize(Y, [0, 1.5]), np.exp(Y / 2).round() + 1
FRAME = pandas.DataFrame(X, columns=NAMES).assign(
    brand=pandas.Categorical([BRANDS[i] for i in np.digitize(Y + X[:, 1] / 9, [-1, 0, 1, 2])]),
    size=pandas.Categorical(10 * (X[:, 3] % 3).astype(int) + 10),
)


def rows_near(thresholds):
    """On and beside some (feature, threshold) pairs, in doubles and in floats, and odd values."""
    changes = [(0, np.nan), (1, np.nan), (3, np.nan), (1, 0), (1, -1e-36), (1, 1e-30)]
    changes += [(3, -1), (3, -0.5), (3, 4.5), (3, 99)]
    for feature, value in sorted(set(thresholds))[:: max(1, len(set(thresholds)) // 4)]:
        single = np.float32(value)
        beside = [np.nextafter(value, 9e9), np.nextafter(value, -9e9)]
        beside += [np.nextafter(single, np.float32(side)) for side in (9e9, -9e9)]
        changes += [(feature, float(each)) for each in (value, *beside)]
    rows = X[: len(changes) + 4].copy()
    for row, (feature, value) in zip(rows, changes, strict=False):
        row[feature] = value
    return rows


def record(name, rows, prediction, margin=None, names=NAMES):
    frame = rows if isinstance(rows, pandas.DataFrame) else pandas.DataFrame(rows, columns=names)
    with open(HERE / f"{name}.jsonl", "w", encoding="utf-8") as file:
        for i, row in enumerate(frame.to_dict("records")):
            row["prediction"] = np.ravel(prediction[i]).tolist()
            if margin is not None:
                row["margin"] = np.ravel(margin[i]).tolist()
            print(json.dumps(row, ensure_ascii=False, separators=(",", ":")), file=file)


def with_unseen():
    rows = FRAME[:24].astype({"brand": object, "size": int})
    rows.loc[1, "brand"], rows.loc[2, "size"] = "new", 1
    return rows.astype({"brand": "category", "size": "category"})


def lightgbm_splits(node):
    if "split_feature" in node:
        if node["decision_type"] == "<=" and abs(node["threshold"]) < 1e30:
            yield node["split_feature"], node["threshold"]
        yield from lightgbm_splits(node["left_child"])
        yield from lightgbm_splits(node["right_child"])


def make_lightgbm(name, y, rounds=3, categorical="auto", frame=None, dump=False, **settings):
    import lightgbm

    group = [30] * 10 if settings.get("objective") == "lambdarank" else None
    source = pandas.DataFrame(X, columns=NAMES) if frame is None else frame
    data = lightgbm.Dataset(source, y, group=group, categorical_feature=categorical)
    usual = {"num_leaves": 6, "verbose": -1, "min_data_per_group": 2, "cat_smooth": 1}
    booster = lightgbm.train(usual | {"learning_rate": 0.5} | settings, data, rounds)
    trees = booster.dump_model()["tree_info"]
    splits = [each for tree in trees for each in lightgbm_splits(tree["tree_structure"])]
    rows = rows_near(splits) if frame is None else with_unseen()
    booster.save_model(HERE / f"lightgbm_{name}.txt")
    if dump:
        (HERE / f"lightgbm_{name}.json").write_text(json.dumps(booster.dump_model()))
    margin = None if settings.get("boosting") == "rf" else booster.predict(rows, raw_score=True)
    record(f"lightgbm_{name}", rows, booster.predict(rows), margin)


def all_lightgbm():
    make_lightgbm("rank", THREE, objective="lambdarank", dump=True)
    make_lightgbm("sigmoid", BINARY, objective="binary", sigmoid=0.7, dump=True)
    make_lightgbm("classes", THREE, 2, objective="multiclass", num_class=3, dump=True)
    make_lightgbm("one_versus_all", THREE, 1, objective="multiclassova", num_class=3, sigmoid=2)
    make_lightgbm("tweedie", COUNTS, objective="tweedie")
    make_lightgbm("intensity", BINARY, objective="cross_entropy_lambda")
    make_lightgbm("square_root", Y, reg_sqrt=True, boosting="dart")
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}
    make_lightgbm("forest", BINARY, objective="binary", dump=True, **forest)
    make_lightgbm("zero_missing", Y, zero_as_missing=True, dump=True)
    make_lightgbm("one_leaf", Y, min_data_in_leaf=999, dump=True)
    make_lightgbm("linear", Y, linear_tree=True, dump=True)
    make_lightgbm("categories", Y, categorical=["c"], dump=True)
    make_lightgbm("pandas", Y, 6, categorical=["c", "brand", "size"], frame=FRAME, dump=True)
    make_lightgbm("large", Y, 20, num_leaves=40, min_data_in_leaf=1, categorical=["c"])


def xgboost_splits(booster):
    table = booster.trees_to_dataframe().dropna(subset="Split")
    return [(NAMES.index(f), float(v)) for f, v in zip(table.Feature, table.Split, strict=True)]


def make_xgboost(name, y, suffix="json", rounds=3, types=None, **settings):
    name = f"xgboost{xgboost.__version__[0]}_{name}"
    kinds = {"feature_names": NAMES, "feature_types": types, "enable_categorical": bool(types)}
    data = xgboost.DMatrix(X, y, **kinds)
    if settings.get("objective", "").startswith("rank"):
        data.set_group([30] * 10)
    booster = xgboost.train({"max_depth": 2, "tree_method": "hist"} | settings, data, rounds)
    booster.save_model(HERE / f"{name}.{suffix}")
    rows = rows_near(
        [] if {"multi_strategy", "updater"} & set(settings) else xgboost_splits(booster)
    )
    asked = xgboost.DMatrix(rows, **kinds)
    margin = booster.predict(asked, output_margin=True)
    prediction = booster.predict(asked)
    if settings.get("objective") == "multi:softmax":
        prediction = np.exp(margin) / np.exp(margin).sum(1, keepdims=True)
    record(name, rows, prediction, margin)
    return booster, rows, asked


def stopped_early():
    """The estimator's predict stops at the best round, and the booster's does not."""
    frame = pandas.DataFrame(X, columns=NAMES)
    estimator = xgboost.XGBRegressor(max_depth=2, learning_rate=1, early_stopping_rounds=2)
    estimator.fit(frame, Y, eval_set=[(frame, Y[::-1])], verbose=False)
    estimator.save_model(HERE / "xgboost3_stopped_estimator.json")
    record("xgboost3_stopped_estimator", frame[:8], estimator.predict(frame[:8]))
    booster = estimator.get_booster()
    booster.save_model(HERE / "xgboost3_stopped_booster.json")
    record("xgboost3_stopped_booster", frame[:8], booster.predict(xgboost.DMatrix(frame[:8])))


def all_xgboost():
    make_xgboost("logistic", BINARY, objective="binary:logistic", base_score=0.2)
    make_xgboost("classes", THREE, "ubj", 2, objective="multi:softprob", num_class=3)
    make_xgboost("categories", Y, types=list("qqqc"), max_depth=3)
    if xgboost.__version__ >= "2":
        make_xgboost("vector_leaves", np.c_[Y, COUNTS], multi_strategy="multi_output_tree")
    if xgboost.__version__ < "3":
        return
    make_xgboost("rank", THREE, "ubj", objective="rank:ndcg")
    make_xgboost("label", THREE, rounds=1, objective="multi:softmax", num_class=3)
    make_xgboost("poisson", COUNTS, objective="count:poisson", num_parallel_tree=2, subsample=0.7)
    make_xgboost("hinge", BINARY, objective="binary:hinge")
    make_xgboost("raw", BINARY, objective="binary:logitraw", base_score=0.3)
    make_xgboost("dart", Y, booster="dart", rate_drop=0.5, one_drop=1)
    make_xgboost("targets", np.c_[Y, COUNTS], rounds=2)
    make_xgboost("pruned", Y, rounds=5, tree_method="exact", max_depth=4, gamma=25)
    booster, rows, asked = make_xgboost("dump", Y, types=list("qqqc"), max_depth=3, base_score=0)
    booster.dump_model(HERE / "xgboost3_dump.json", dump_format="json")
    record("xgboost3_dump", rows, booster.predict(asked))
    in_ascii = FRAME.assign(brand=FRAME.brand.cat.rename_categories({"Malmö": "Malmo"}))
    for name, frame in (("not_ascii", FRAME), ("pandas", in_ascii)):
        data = xgboost.DMatrix(frame, Y, enable_categorical=True)
        booster = xgboost.train({"max_depth": 3}, data, 3)
        booster.save_model(HERE / f"xgboost3_{name}.json")
    record("xgboost3_pandas", in_ascii[:24], booster.predict(data)[:24])
    stopped_early()


def newest_xgboost():
    """What came after version 3.2, which needs Python 3.12."""
    close = [0.45, 0.5, 0.55]
    make_xgboost("quantiles", Y, rounds=6, objective="reg:quantileerror", quantile_alpha=close)
    make_xgboost("expectiles", Y, objective="reg:expectileerror", expectile_alpha=[0.2, 0.5, 0.8])
    make_xgboost(
        "linear",
        THREE,
        objective="multi:softprob",
        num_class=3,
        booster="gblinear",
        updater="coord_descent",
    )
    frame = FRAME.assign(size=pandas.Categorical((X[:, 3] % 3 * 30_000).astype(np.uint16)))
    data = xgboost.DMatrix(frame, Y, enable_categorical=True)
    booster = xgboost.train({"max_depth": 3}, data, 3)
    booster.save_model(HERE / "xgboost3_unsigned_and_utf8.ubj")
    record("xgboost3_unsigned_and_utf8", frame[:24], booster.predict(data)[:24])


def make_catboost(name, y, loss, kind="RawFormulaVal", texts=False, scale=None, **settings):
    import catboost

    frame = FRAME if texts else pandas.DataFrame(X, columns=NAMES)
    categorical = ["brand", "size"] if texts else None
    group = np.arange(300) // 30 if loss == "YetiRank" else None
    pool = catboost.Pool(frame, y, cat_features=categorical, group_id=group)
    usual = {"iterations": 3, "depth": 3, "verbose": False, "allow_writing_files": False}
    booster = catboost.CatBoost(usual | {"loss_function": loss, "learning_rate": 0.5} | settings)
    booster.fit(pool)
    if scale:
        booster.set_scale_and_bias(*scale)
    file = HERE / f"catboost_{name}.json"
    booster.save_model(str(file), format="json", pool=pool)
    file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False))

    borders = [(f, b) for f, each in booster.get_borders().items() for b in each if abs(b) < 1e30]
    rows = with_unseen() if texts else rows_near(borders)
    prediction = booster.predict(rows, prediction_type=kind)
    if loss == "Logloss":
        prediction = prediction[:, 1]
    record(f"catboost_{name}", rows, prediction, booster.predict(rows))


def all_catboost():
    make_catboost("rank", THREE, "YetiRank", scale=(0.5, [3.0]))
    make_catboost("logistic", BINARY.astype(int), "Logloss", "Probability", nan_mode="Max")
    make_catboost("classes", THREE, "MultiClass", "Probability")
    make_catboost("poisson", COUNTS, "Poisson", "Exponent", learning_rate=0.1)
    make_catboost("uneven", np.c_[Y, COUNTS], "MultiRMSE", grow_policy="Depthwise")
    make_catboost("one_hot", Y, "RMSE", texts=True, one_hot_max_size=10, iterations=6)
    make_catboost("statistics", Y, "RMSE", texts=True, one_hot_max_size=1, iterations=2)


if __name__ == "__main__":
    if xgboost.__version__ >= "3.4":
        newest_xgboost()
    else:
        all_xgboost()
    if "3" <= xgboost.__version__ < "3.4":
        all_lightgbm()
        all_catboost()
