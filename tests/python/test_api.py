"""The Python functions, on each kind of model and of data."""

import inspect
import json
import pickle
import re
import shutil
import subprocess
import threading
import warnings
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import onnx
import onnx.reference
import onnx2expr
import pandas as pd
import pytest
import xgboost
from conftest import CORPUS, MODELS, ROOT, model_text, tensor

PAIR = MODELS / "pair.onnxtxt"
MLP = CORPUS / "mlp_relu_ts13" / "model.onnx"
SCHEMA = """schema doc { document doc {
  field price type double { indexing: attribute }
  field row type tensor<float>(x[8]) { indexing: attribute }
} }"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app/schemas").mkdir(parents=True)
    Path("app/schemas/doc.sd").write_text(SCHEMA)


def command(*arguments):
    return subprocess.check_output(["onnx2expr", *arguments], text=True)


@pytest.fixture(scope="module")
def hits():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(300, 3)), columns=["price", "user age", "rating"])
    clicks = frame["price"] + frame["user age"] * frame["rating"] > 0
    frame.loc[::7, "price"] = np.nan
    return frame, clicks


def test_a_path_bytes_and_a_proto_give_the_same_parts():
    conversion = onnx2expr.convert(MLP)
    assert conversion == onnx2expr.convert(MLP.read_bytes()) == onnx2expr.convert(onnx.load(MLP))
    assert conversion.inputs[0].type == "tensor<float>(d0[1],d1[24])"
    assert conversion.outputs[0].function in [each.name for each in conversion.functions]
    assert "every document ties" in conversion.remarks[0].message
    assert conversion.to_text() == command(MLP, "--name=model", "--quiet")
    assert pickle.loads(pickle.dumps(conversion)) == conversion


def test_an_error_carries_its_diagnostics():
    with pytest.raises(onnx2expr.ConversionError) as caught:
        onnx2expr.convert(model_text("(float[2,2] x) => (y) { [det] y = Det(x) }"))
    assert caught.value.status == 3
    assert [(each.node, each.op_type) for each in caught.value.diagnostics] == [("det", "Det")]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_warning_points_at_the_caller_and_a_note_is_no_warning():
    with pytest.warns(onnx2expr.ConversionWarning, match="every document ties") as caught:
        onnx2expr.convert(CORPUS / "din_ts13" / "model.onnx", dims={"history": 50}, phase="global")
    assert {each.filename for each in caught} == {__file__}
    with warnings.catch_warnings(action="error"):
        remarks = onnx2expr.convert(MLP, bind={"features": "attribute(f)"}).remarks
    assert {each.severity for each in remarks} == {"note"}


def test_a_wrong_model_or_keyword_says_what_is_meant():
    with pytest.raises(TypeError, match="export it to ONNX"):
        onnx2expr.convert({"weights": [1]})
    with pytest.raises(TypeError, match="did you mean 'rerank_count'"):
        onnx2expr.convert(MLP, rerankcount=3)


def test_the_keywords_are_those_of_the_programs_table():
    # Renew it with: ./dev run python-keywords > apps/python/onnx2expr/_keywords.py
    assert Path(onnx2expr._keywords.__file__).read_text() == command("python-keywords")


@pytest.mark.parametrize("name", ["convert", "inspect", "verify", "build", "migrate", "feed"])
def test_each_option_of_a_command_has_a_keyword(name):
    text = command(*([] if name == "convert" else [name]), "--help")
    flags = set(re.findall(r"^ +(?:-\w, *)?--([\w-]+)", text, re.MULTILINE))
    flags -= {"help", "version", "diagnostics", "quiet", "json", "dot"}
    parameters = inspect.signature(getattr(onnx2expr, name)).parameters.values()
    keywords = {each.name for each in parameters if each.default is not each.empty}
    # The command takes the project without a flag, and a feed's own schema is Python's alone.
    # A file needs no data of training.
    keywords -= {
        "build": {"project"},
        "feed": {"project", "schema", "operation_type", "auto_assign"},
        "verify": {"expected", "training_data"},
        "convert": {"data"},
        "inspect": {"data"},
    }.get(name, set())
    assert len(flags) == len(keywords) >= 3


def test_results_print_on_a_screen():
    results = [
        onnx2expr.convert(MLP),
        onnx2expr.inspect(MLP),
        onnx2expr.verify(MLP),
        onnx2expr.evaluate(MLP, np.ones((500, 24))),
    ]
    shown = ["model_rank_score", "features", "64 of 64 rows agree", "[500"]
    for result, part in zip(results, shown, strict=True):
        assert part in repr(result)
        assert len(repr(result)) < 2000


def test_the_version_is_the_projects():
    (version,) = re.findall(r"onnx2expr VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert onnx2expr.__version__ == version


def test_inspect_describes_a_model_that_cannot_be_converted():
    found = onnx2expr.inspect(model_text("(float[n,2,2] x) => (y) { [det] y = Det(x) }"))
    assert not found.convertible
    assert [each.node for each in found.obstacles] == ["det"]
    assert found.operators == {"Det": 1}
    assert "Det" in [each.name for each in onnx2expr.operators() if each.refusal]


def test_evaluate_takes_rows_in_every_form():
    table = np.array([[1, 2], [np.nan, 4], [5, 6]])
    bind = {"x": ["attribute(price)", "query(age)"]}
    frame = pd.DataFrame({"query(age)": table[:, 1], "title": "a", "price": table[:, 0]})
    Path("rows.csv").write_text("x[0],x[1]\n1,2\n,4\n5,6\n")
    for data in (
        table,
        table.tolist(),
        list(table),
        table.reshape(3, 1, 2),
        {"x": table},
        [{"x": row} for row in table],
        pd.DataFrame(table),
        pd.DataFrame(table, columns=["a", "b"]),
        frame,
        frame.convert_dtypes(),
        "rows.csv",
    ):
        result = onnx2expr.evaluate(PAIR, data, bind=bind)
        np.testing.assert_equal(result["y"], [[21], [np.nan], [65]])
        np.testing.assert_equal(result.scores, [21, -1e50, 65])
    # A query input that is not sent is 0 in Vespa.
    assert onnx2expr.evaluate(PAIR, {"price": [3], "query(age)": [None]}, bind=bind).scores == [3]


def test_a_matrix_of_floats_gives_what_the_library_gives():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    frame = pd.DataFrame(rows, columns=["a", "b", "unused", "c"]).assign(unused=0.0)
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame, rows[:, 3] * rows[:, 0]), 5)
    np.save("rows.npy", frame.to_numpy().copy("C"))
    for data in (frame.to_numpy(), frame, frame[frame.columns[::-1]], "rows.npy"):
        with pytest.warns(onnx2expr.ConversionWarning):
            np.testing.assert_allclose(
                onnx2expr.evaluate(booster, data).scores, booster.predict(frame), atol=1e-12
            )
    with pytest.raises(onnx2expr.UsageError, match="4 inputs, and the rows have 3"):
        onnx2expr.evaluate(booster, rows[:, :3])
    Path("rows.npy").write_bytes(Path("rows.npy").read_bytes()[:-1])
    with pytest.raises(onnx2expr.ConversionError, match="cut off in row 300"):
        onnx2expr.evaluate(booster, "rows.npy")


def test_evaluate_gives_each_output_its_kind():
    text = model_text(
        """(float[1,3] x, int64[1] k) => (best, large) {
        i = ArgMax <axis = 1, keepdims = 0> (x) best = Add(i, k) large = Greater(best, k) }"""
    )
    data = {"x": np.float32([[1, 5, 2], [9, 0, 0]]), "k": np.array([10, 20])}
    model = onnx.parser.parse_model(text.decode())
    expected = onnx.reference.ReferenceEvaluator(model).run(None, data)
    for found, wanted in zip(onnx2expr.evaluate(text, data).values(), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)
    assert onnx2expr.evaluate_expression("-sum(x * k)", {"x": "tensor(a[2]):[3,4]", "k": 2}) == -14


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 3)), "line 1"),
        ({"x": np.ones((2, 2)), "query_id": [1]}, "numbers of rows differ"),
        ({"z": np.ones((2, 2))}, "'x'"),
        (3.0, "not a column"),
    ],
)
def test_data_that_does_not_fit_is_refused(data, message):
    with pytest.raises(onnx2expr.ConversionError, match=message):
        onnx2expr.evaluate(PAIR, data)


def test_verify_is_false_for_a_difference():
    x, y = tensor("mlp_relu_ts13", "input_0.pb"), tensor("mlp_relu_ts13", "output_0.pb")
    assert onnx2expr.verify(MLP, x, y).outputs[0].rows == 1
    assert onnx2expr.verify(MLP, rows=5, seed=3, reference=onnx.load(MLP)).outputs[0].rows == 5
    assert onnx2expr.verify(MLP, x, y + 0.01, atol=0.1)
    with pytest.warns(onnx2expr.ConversionWarning):
        result = onnx2expr.verify(MLP, x, y + 0.01)
    assert not result
    assert result.outputs[0].wrong_rows == 1
    assert result.outputs[0].worst_error == pytest.approx(0.01, rel=0.01)


def lightgbm_booster(frame, clicks):
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(frame, clicks)
    )
    return booster, booster.predict(frame)


def lightgbm_stopped(frame, clicks):
    model = lightgbm.LGBMClassifier(learning_rate=0.9, verbose=-1)
    stop = lightgbm.early_stopping(5, verbose=False)
    model.fit(frame[:150], clicks[:150], eval_set=[(frame[150:], clicks[150:])], callbacks=[stop])
    return model, model.predict_proba(frame)[:, 1]


def xgboost_booster(frame, clicks):
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(frame, clicks))
    return booster, booster.predict(xgboost.DMatrix(frame))


def xgboost_stopped(frame, clicks):
    model = xgboost.XGBClassifier(learning_rate=0.9, early_stopping_rounds=5)
    model.fit(frame[:150], clicks[:150], eval_set=[(frame[150:], clicks[150:])], verbose=False)
    return model, model.predict_proba(frame)[:, 1]


def xgboost_ranker(frame, clicks):
    model = xgboost.XGBRanker(n_estimators=10).fit(frame, clicks, group=[100] * 3)
    return model, model.predict(frame)


def catboost_classifier(frame, clicks):
    model = catboost.CatBoostClassifier(20, verbose=False, allow_writing_files=False)
    return model.fit(frame, clicks), model.predict_proba(frame)[:, 1]


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
@pytest.mark.parametrize(
    "train",
    [
        lightgbm_booster,
        lightgbm_stopped,
        xgboost_booster,
        xgboost_stopped,
        xgboost_ranker,
        catboost_classifier,
    ],
)
def test_a_trained_booster_scores_as_it_predicts(hits, train, form):
    data = form(hits[0])
    model, predictions = train(data, hits[1])
    assert onnx2expr.evaluate(model, data).scores == pytest.approx(predictions, abs=1e-5)
    assert onnx2expr.verify(model, data, predictions)


def test_categories_of_a_frame_are_matched_by_their_texts(hits):
    frame, clicks = hits
    colours = np.where(clicks, "red", np.resize(["blue", "green", "red"], 300))
    frame = frame.assign(colour=pd.Categorical(colours))
    frame.loc[::11, "colour"] = np.nan
    for model in (
        lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, min_data_per_group=5),
        xgboost.XGBRegressor(n_estimators=5, enable_categorical=True),
    ):
        predictions = model.fit(frame, clicks).predict(frame)
        scores = onnx2expr.evaluate(model, frame[frame.columns[::-1]]).scores
        assert scores == pytest.approx(predictions, abs=1e-5)


def test_a_folder_gets_what_the_command_writes():
    shutil.copytree("app", "other")
    options = {"package": "app", "schema": "doc", "bind": {"x": ["attribute(price)", "1"]}}
    with pytest.raises(onnx2expr.ConversionError) as caught:
        onnx2expr.convert(PAIR, check=True, **options)
    assert caught.value.status == 1
    conversion = onnx2expr.convert(PAIR, **options)
    assert [each.path for each in conversion.files] == ["app/schemas/doc/pair.profile"]
    assert onnx2expr.convert(PAIR, check=True, **options).files == []
    Path("app").rename("written")
    Path("other").rename("app")
    command(PAIR, "-o", "app", "--schema=doc", "--bind=x=[attribute(price), 1]")
    subprocess.run(["diff", "-r", "app", "written"], check=True)


def test_a_project_is_started_built_and_fed():
    model = shutil.copy(CORPUS / "svr_rbf_skl" / "model.onnx", "svr.onnx")
    options = {"package": "app", "schema": "doc", "bind": {"X": "attribute(row)"}}
    onnx2expr.inspect(model, init=True, precompute=True, **options)
    with pytest.raises(onnx2expr.ConversionError, match="is missing"):
        onnx2expr.build(check=True)
    (built,) = onnx2expr.build(verify=True).models
    assert built.profile == "svr"
    assert built.verification
    assert onnx2expr.build(check=True).files == []

    puts = [{"put": f"id:a:doc::{i}", "fields": {"row": [i / 999] * 8}} for i in range(3000)]
    lines = "".join(json.dumps(put) + "\n" for put in puts)
    expected = subprocess.check_output(["onnx2expr", "feed"], input=lines, text=True)
    assert list(onnx2expr.feed(iter(puts))) == [json.loads(line) for line in expected.splitlines()]
    assert next(onnx2expr.feed(puts, updates=True))["update"] == "id:a:doc::0"
    with pytest.raises(onnx2expr.ConversionError, match="id:a:doc::x"):
        list(onnx2expr.feed([{"put": "id:a:doc::x", "fields": {"row": [1]}}]))


def test_migrate_lists_and_then_makes_its_change():
    onnx.save(onnx.parser.parse_model(PAIR.read_text()), "app/pair.onnx")
    profile = Path("app/schemas/doc/mine.profile")
    profile.parent.mkdir()
    profile.write_text(
        """rank-profile mine {
          function x() { expression: tensor<float>(d0[1],d1[2]):[[attribute(price), 1]] }
          onnx-model pair { file: pair.onnx }
          first-phase { expression: sum(onnx(pair).y) }
        }"""
    )
    planned = onnx2expr.migrate("app", dry_run=True)
    assert [(each.name, each.verdict) for each in planned.models] == [("pair", "migrated")]
    assert "sum(pair_y)" in planned.diff
    assert "onnx(pair)" in profile.read_text()
    onnx2expr.migrate("app", models="pair")
    assert "sum(pair_y)" in profile.read_text()
    assert onnx2expr.build(check=True).files == []


def test_the_filter_takes_and_gives_what_feed_iterable_does():
    model = shutil.copy(CORPUS / "svr_rbf_skl" / "model.onnx", "svr.onnx")
    options = {"package": "app", "schema": "doc", "bind": {"X": "attribute(row)"}}
    onnx2expr.inspect(model, init=True, precompute=True, **options)
    onnx2expr.build()
    whole = {"id": 1, "groupname": "g", "fields": {"row": [0.5] * 8}}
    partial = {"id": "2", "fields": {"price": 3}}
    first, second = onnx2expr.feed([whole, partial])
    stored = {"svr_precomputed_7": first["fields"]["svr_precomputed_7"]}
    assert first == whole | {"fields": whole["fields"] | stored}
    assert second == partial
    (put,) = onnx2expr.feed([partial], operation_type="feed")
    assert "svr_precomputed_7" in put["fields"]
    assert list(onnx2expr.feed([{"id": "3"}], operation_type="delete")) == [{"id": "3"}]
    visited = whole | {"id": "id:a:doc:g=h:x:y"}
    assert list(onnx2expr.feed([visited], operation_type="update", updates=True)) == [
        {"id": "x:y", "groupname": "h", "fields": stored}
    ]

    readers = []

    def source():
        for _ in range(3):
            readers.append(threading.current_thread())
            yield whole

    for count, _ in enumerate(onnx2expr.feed(source()), 1):
        assert readers == [threading.current_thread()] * count


@pytest.mark.parametrize(
    "names", [("PRICE", "Age"), ("match_attribute(price)", "query_age_"), ("f1", "f0"), (1, 0)]
)
def test_a_frame_is_not_taken_by_position_against_its_names(names):
    frame = pd.DataFrame([[1.0, 2.0]], columns=names)
    bind = {"x": ["query(age)", "attribute(price)"]}
    assert list(onnx2expr.evaluate(PAIR, frame, bind=bind).scores) == [12]
    with pytest.raises(onnx2expr.UsageError, match="resemble"):
        onnx2expr.evaluate(PAIR, frame.set_axis(["Price", "years"], axis=1), bind=bind)
