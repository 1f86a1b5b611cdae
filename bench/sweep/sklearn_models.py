"""scikit-learn's estimators and pipelines, through skl2onnx."""

from functools import partial
from typing import Any

import numpy as np
import pandas
from case import ROWS, Cases, Exported, rows_of, table
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn import (
    calibration,
    compose,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

REGRESSORS = [
    linear_model.Ridge(),
    linear_model.ElasticNet(0.01),
    linear_model.HuberRegressor(),
    linear_model.BayesianRidge(),
    linear_model.TweedieRegressor(),
    svm.SVR(),
    svm.LinearSVR(),
    tree.DecisionTreeRegressor(),
    ensemble.RandomForestRegressor(10),
    ensemble.ExtraTreesRegressor(10),
    ensemble.GradientBoostingRegressor(n_estimators=20),
    ensemble.HistGradientBoostingRegressor(max_iter=20),
    ensemble.AdaBoostRegressor(n_estimators=5),
    ensemble.BaggingRegressor(n_estimators=3),
    neighbors.KNeighborsRegressor(),
    neural_network.MLPRegressor(hidden_layer_sizes=(16,), max_iter=30),
]
CLASSIFIERS = {
    "logistic": linear_model.LogisticRegression(),
    "sgd": linear_model.SGDClassifier(loss="modified_huber"),
    "ridge": linear_model.RidgeClassifier(),
    "svc": svm.SVC(),
    "svc_probability": svm.SVC(probability=True),
    "linear_svc": svm.LinearSVC(),
    "tree": tree.DecisionTreeClassifier(),
    "forest": ensemble.RandomForestClassifier(10),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=10),
    "histograms": ensemble.HistGradientBoostingClassifier(max_iter=10),
    "ada": ensemble.AdaBoostClassifier(n_estimators=5),
    "bayes": naive_bayes.GaussianNB(),
    "discriminant": discriminant_analysis.LinearDiscriminantAnalysis(),
    "mlp": neural_network.MLPClassifier((16,), max_iter=30),
    "calibrated": calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2),
    "isotonic": calibration.CalibratedClassifierCV(svm.LinearSVC(), method="isotonic", cv=2),
}
STEPS = [
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(clip=True),
    preprocessing.RobustScaler(),
    preprocessing.MaxAbsScaler(),
    preprocessing.Normalizer(),
    preprocessing.Binarizer(),
    preprocessing.PolynomialFeatures(),
    preprocessing.PowerTransformer(),
    preprocessing.KBinsDiscretizer(encode="onehot-dense"),
    impute.SimpleImputer(),
    decomposition.PCA(3),
    feature_selection.SelectKBest(feature_selection.f_regression, k=3),
]


def fitted(estimator: Any, x: Any, y: Any) -> Any:
    np.random.seed(0)
    return clone(estimator).fit(x, y)


def on_numbers(estimator: Any, classes: int = 0, dtype: str = "f", text: bool = False) -> Exported:
    x, y = table(classes=classes)
    x = x.astype(dtype)
    model = fitted(estimator, x, np.array(["skip", "click"])[y] if text else y)
    return Exported(to_onnx(model, x[:1]), rows_of({"X": x + x[::-1] / 10}))


def on_columns(encoder: Any, column: str, estimator: Any) -> Exported:
    x, y = table()
    shop = (x[:, 3] * 7).astype("int64")
    frame = pandas.DataFrame({"price": x[:, 0], "shop": shop, "brand": [f"b{i}" for i in shop]})
    frame = frame.astype({"brand": object})[["price", column]]
    steps = compose.make_column_transformer((encoder, [column]), remainder="passthrough")
    model = to_onnx(fitted(make_pipeline(steps, estimator), frame, y), frame[:1])
    return Exported(model, rows_of({name: frame[[name]].to_numpy() for name in frame}))


def on_dictionaries(estimator: Any) -> Exported:
    x, y = table()
    rows = [{f"f{i}": float(cell) for i, cell in enumerate(row) if cell > 0} for row in x]
    pipeline = make_pipeline(feature_extraction.DictVectorizer(sparse=False), estimator)
    kind = DictionaryType(StringTensorType([1]), FloatTensorType([]))
    model = to_onnx(fitted(pipeline, rows, y), initial_types=[("X", kind)])
    return Exported(model, [{"X": row} for row in rows[:ROWS]])


def cases() -> Cases:
    found: Cases = {}
    for each in REGRESSORS:
        for dtype in ("float32", "float64"):
            found[f"{type(each).__name__}_{dtype}"] = partial(on_numbers, each, dtype=dtype)
    for name, each in CLASSIFIERS.items():
        found[f"{name}_binary"] = partial(on_numbers, each, 2)
        found[f"{name}_text"] = partial(on_numbers, each, 2, text=True)
        found[f"{name}_multiclass"] = partial(on_numbers, each, 3)
    encoders = [
        preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        preprocessing.OrdinalEncoder(),
        preprocessing.TargetEncoder(),
    ]
    for last in (linear_model.Ridge(), tree.DecisionTreeRegressor()):
        end = type(last).__name__
        found[f"DictVectorizer_{end}"] = partial(on_dictionaries, last)
        for step in STEPS:
            found[f"{type(step).__name__}_{end}"] = partial(on_numbers, make_pipeline(step, last))
        for step in encoders:
            for column in ("shop", "brand"):
                name = f"{type(step).__name__}_{column}_{end}"
                found[name] = partial(on_columns, step, column, last)
    return found
