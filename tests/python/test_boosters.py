"""What a booster's file does not say, and every remedy that a hint names for it."""

import json
import pickle
import re
import shutil
import subprocess
import sys

import catboost
import lightgbm
import numpy as np
import onnx2expr
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from conftest import BUILD, ROOT
from judge import number, ranked
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore")

random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "price": random.gamma(2, 2, 400).round(1),
        "shop": pd.Categorical(random.choice([10, 20, 30, 40], 400)),
        "stock": random.integers(0, 2, 400),
    }
)
Y = np.sin(FRAME.price) + (FRAME.shop == 20) * 2 + FRAME.stock
NUMBERS = FRAME[["price", "stock"]]
ANSWERS = np.where(Y > 1.5, "yes", "no")
FIELDS = {"price": "double", "shop": "int", "stock": "int", "tags": "weightedset<string>"}
SMALL = {"iterations": 8, "verbose": False, "allow_writing_files": False}


@pytest.fixture(autouse=True)
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_app(tmp_path / "app", FIELDS)


def write_app(folder, fields, rest=""):
    (folder / "schemas").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "docs/examples/trees/services.xml", folder)
    lines = [f"field {name} type {kind} {{ indexing: attribute }}" for name, kind in fields.items()]
    text = "\n".join(["schema doc {", "document doc {", *lines, "}", rest, "}"])
    (folder / "schemas/doc.sd").write_text(text)
    return folder


def refusal(model, *data, **options):
    with pytest.raises(onnx2expr.ConversionError) as caught:
        onnx2expr.convert(model, *data, **options)
    return caught.value


def served(app, frame, name="model"):
    rows = [
        {f"attribute({column})": number(float(value)) for column, value in row.items()}
        for row in frame[:12].to_dict("records")
    ]
    return ranked(app, name, "first", rows)


def test_random_boosters_agree_with_their_libraries():
    script = ROOT / "bench/boosters/agreement.py"
    table = subprocess.check_output([sys.executable, script, BUILD / "onnx2expr", "--models=45"])
    assert all(int(agree) > 3 for agree in re.findall(rb"\| [a-z]+ [\d.]+ \| (\d+)", table))
    assert table.count(b"\n|") == 4


def test_a_sliced_booster_asks_for_its_categories(app, tmp_path):
    data = xgboost.DMatrix(FRAME, Y, enable_categorical=True)
    model = xgboost.train({}, data, 6)[:4]
    right = model.predict(data)
    error = refusal(model, package=app)
    assert error.status == 2 and "--vocabulary shop=FILE" in str(error)
    (tmp_path / "shops.txt").write_bytes(b"\xef\xbb\xbf10\r\n20\r\n\r\n30\r\n40")
    onnx2expr.convert(model, package=app, vocabularies={"shop": "shops.txt"})
    assert served(app, FRAME) == pytest.approx(right[:12], abs=1e-5)
    onnx2expr.convert(model, package=app, codes="shop")
    assert served(app, FRAME.assign(shop=FRAME.shop.cat.codes)) == pytest.approx(
        right[:12], abs=1e-5
    )
    for text, cause in (("10\n20\n10\n40", "line 3"), ("10", "lists 1 categories"), ("", "empty")):
        (tmp_path / "shops.txt").write_text(text)
        assert cause in str(refusal(model, vocabularies={"shop": "shops.txt"}))
    assert "shops" in str(refusal(model, codes=["shop", "shops"], bind={"price": "query(p)"}))


def test_lists_of_lightgbm_go_to_their_own_columns(app, tmp_path):
    def trained(frame, **options):
        model = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame, Y, **options), 5)
        return model, model.predict(frame)

    rare = FRAME.assign(shop=pd.Categorical([7] * 399 + [9]))
    model, right = trained(rare)
    assert onnx2expr.verify(model, rare, right, package=app)

    ordered = FRAME.assign(shop=pd.Categorical(10 + 10 * (FRAME.shop == 20), ordered=True))
    (tmp_path / "shops.txt").write_text("10\n20")
    (tmp_path / "reversed.txt").write_text("20\n10")
    for options in ({}, {"categorical_feature": ["stock"]}):
        model, right = trained(ordered, **options)
        assert "'shop' or of 'stock'" in str(refusal(model, package=app))
        assert onnx2expr.verify(model, ordered, right, vocabularies={"shop": "shops.txt"})
        codes = ordered.assign(shop=ordered.shop.cat.codes)
        assert onnx2expr.verify(model, codes, right, codes="shop")
    assert "says otherwise" in str(refusal(model, vocabularies={"shop": "reversed.txt"}))


def test_a_file_of_lightgbm_that_is_cut_off_is_refused_or_scores_the_same():
    model = lightgbm.train({"verbose": -1, "num_leaves": 4}, lightgbm.Dataset(FRAME, Y), 2)
    text = model.model_to_string()
    # A file from the command line or from R ends there.
    whole = text.index("end of parameters") + len("end of parameters")
    ends = [*range(50, whole, 131), whole - 3, *range(whole + 3, len(text) - 2, 7)]
    assert {refusal(text[:end].encode()).status for end in ends} == {4}
    plain = lightgbm.train({"verbose": -1}, lightgbm.Dataset(FRAME[["price"]], Y), 2)
    cut = plain.model_to_string().partition("[metric")[0].encode()
    assert onnx2expr.verify(cut, FRAME, plain.predict(FRAME[["price"]]))


def test_a_category_has_the_type_of_its_field(tmp_path):
    model = catboost.CatBoostRegressor(**SMALL, cat_features=["shop"]).fit(FRAME, Y)
    right = model.predict(FRAME)
    as_text = FRAME.assign(shop=FRAME.shop.astype(str))
    texts = write_app(tmp_path / "texts", FIELDS | {"shop": "string"})
    assert onnx2expr.verify(model, as_text, right, package=texts)
    onnx2expr.convert(model, catboost.Pool(FRAME, cat_features=["shop"]), package=tmp_path / "app")
    assert served(tmp_path / "app", FRAME) == pytest.approx(right[:12], abs=1e-5)
    assert "as `data`" in str(refusal(model))
    assert "all rows of training" in str(
        refusal(model, FRAME[FRAME.shop != 20].astype({"shop": int}))
    )
    assert "has no codes" in str(refusal(model, FRAME, bind={"features": "query(row)"}))

    large = FRAME.assign(shop=FRAME.shop.cat.rename_categories(lambda shop: 2**60 + shop))
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(large, Y)
    assert "a field of type string" in str(refusal(model, package=tmp_path / "app"))
    as_text = large.assign(shop=large.shop.astype(str))
    assert onnx2expr.verify(model, as_text, model.predict(large), package=texts)


def test_statistics_of_many_combined_categories():
    frame = pd.DataFrame({name: random.integers(0, 40, 3000).astype(str) for name in "abcd"})
    frame["x"] = random.normal(size=3000)
    y = (frame.a.astype(int) * frame.b.astype(int) + (frame.x > 0) * frame.c.astype(int)) % 3
    model = catboost.CatBoostClassifier(**SMALL | {"iterations": 200}, cat_features=list("abcd"))
    model.fit(frame, y)
    rows = pd.concat(
        [frame[:40], frame[:40].assign(a=frame.a[40:80].values), frame[:9].assign(c="77")]
    )
    types = {f"query({name})": "string" for name in "abcd"}
    assert onnx2expr.verify(
        model, rows, model.predict_proba(rows), training_data=frame, types=types
    )


def test_what_xgboost_takes_for_missing(app, tmp_path):
    model = xgboost.XGBRegressor(n_estimators=4, missing=0).fit(NUMBERS, Y)
    onnx2expr.convert(model, package=app)
    assert served(app, NUMBERS) == pytest.approx(model.predict(NUMBERS)[:12], abs=1e-5)

    (tmp_path / "tags.txt").write_text("a\nb")
    options = {"bind": {"features": "attribute(tags)"}, "vocabularies": {"features": "tags.txt"}}
    options |= {"package": app, "name": "tagged"}
    dense = random.integers(0, 3, (400, 2))
    rows = [{"tags": {tag: int(x) for tag, x in zip("ab", row, strict=True) if x}} for row in dense]
    for matrix, missing in ((scipy.sparse.csr_matrix(dense), "absent"), (dense, "nan")):
        model = xgboost.XGBRegressor(n_estimators=4).fit(matrix, (dense == 0) @ [1, 2])
        assert f"--missing {missing}" in str(refusal(model, **options))
        assert onnx2expr.verify(model, rows, model.predict(matrix), missing=missing, **options)
    light = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(NUMBERS, Y)
    assert "is for XGBoost" in str(refusal(light, missing=-1))


@pytest.mark.parametrize("names", [["yes", "no"], ["no", "yes"]])
def test_labels_choose_the_class(names, app):
    model = catboost.CatBoostClassifier(**SMALL, class_names=names).fit(NUMBERS, ANSWERS)
    right = model.predict_proba(NUMBERS)[:12, names.index("yes")]
    onnx2expr.convert(model, package=app)
    assert served(app, NUMBERS) == pytest.approx(right, abs=1e-6)
    onnx2expr.convert(model, package=app, score="2 * prediction[no]")
    assert served(app, NUMBERS) == pytest.approx(2 - 2 * right, abs=1e-6)


def test_labels_of_an_estimator(app):
    model = lightgbm.LGBMClassifier(n_estimators=4, verbose=-1)
    model.fit(NUMBERS, np.where(Y > 1.5, "clicked", "skipped"))
    choice = re.search(r"--score '(\S+)' for 'clicked'", str(refusal(model, package=app)))[1]
    for score in (choice, "prediction[clicked]"):
        onnx2expr.convert(model, package=app, score=score)
        assert served(app, NUMBERS) == pytest.approx(model.predict_proba(NUMBERS)[:12, 0])
    model.fit(NUMBERS, np.digitize(Y, [1, 2]) + 1)
    assert "both a label and the index" in str(refusal(model, score="prediction[1]"))
    onnx2expr.convert(model, package=app, score="prediction[label=1]")
    assert served(app, NUMBERS) == pytest.approx(model.predict_proba(NUMBERS)[:12, 0])
    model.fit(NUMBERS, (Y > 1.5).astype(int))
    assert "prediction[label=0]" in str(refusal(model, score="prediction[0]"))


def test_a_link_is_never_assumed(app, tmp_path):
    model = catboost.CatBoostClassifier(**SMALL).fit(NUMBERS, ANSWERS)
    catboost.sum_models([model, model], [0.5, 0.5]).save_model("sum.json", format="json")
    right = model.predict_proba(NUMBERS)[:, 1]
    assert onnx2expr.verify("sum.json", NUMBERS, right)
    file = json.loads((tmp_path / "sum.json").read_text())
    unnamed = json.dumps(file | {"model_info": {}}).encode()
    error = refusal(unnamed, package=app)
    assert error.status == 2
    onnx2expr.convert(unnamed, package=app, score=re.search("'(sigmoid.*)'", str(error))[1])
    assert served(app, NUMBERS) == pytest.approx(right[:12], abs=1e-6)


def test_a_dump_asks_for_its_classes_once(app, tmp_path):
    data = xgboost.DMatrix(NUMBERS, np.digitize(Y, [1, 2]), base_margin=np.zeros((400, 3)))
    model = xgboost.train({"objective": "multi:softprob", "num_class": 3}, data, 2)
    model.dump_model("model.json", dump_format="json")
    margins = model.predict(data, output_margin=True)[:12]
    assert "--classes 1" in str(refusal("model.json", package=app))
    assert "cannot take turns" in str(refusal("model.json", package=app, classes=4))
    onnx2expr.convert("model.json", package=app, classes=3, score="prediction[2]")
    assert served(app, NUMBERS) == pytest.approx(margins[:, 2], abs=1e-5)
    assert "--classes 1" in str(refusal("model.json", package=app))
    for classes in (1, None):
        onnx2expr.convert("model.json", package=app, classes=classes)
        assert served(app, NUMBERS) == pytest.approx(margins.sum(1), abs=1e-5)


def test_a_newer_library_gets_a_note():
    extreme = xgboost.XGBRegressor(n_estimators=1).fit(NUMBERS, Y).get_booster().save_raw("json")
    light = lightgbm.train({"verbose": -1}, lightgbm.Dataset(NUMBERS, Y), 1).model_to_string()
    cat = (ROOT / "testdata/boosters/catboost_rank.json").read_text()
    for text, old, new in (
        (extreme.decode(), '"version":[3,', '"version":[4,'),
        (light, "version=v4", "version=v5"),
        (cat, "tags/v1.2", "tags/v1.10"),
    ):
        assert "verify" not in str(onnx2expr.convert(text.encode()).remarks)
        assert "onnx2expr verify" in str(onnx2expr.convert(text.replace(old, new).encode()).remarks)


def follow(hint, start, **names):
    """Runs the Python of a hint, which goes from `start` to the next words."""
    code = re.search(rf"{re.escape(start)}.*?\)(?=$|, [a-z]+ |; [a-z]+ [a-z]| [a-z])", hint, re.M)[
        0
    ]
    exec(code, {"pickle": pickle, "xgboost": xgboost, "catboost": catboost} | names)


def test_the_hint_on_early_stopping():
    data = xgboost.DMatrix(FRAME, Y, enable_categorical=True)
    noise = xgboost.DMatrix(FRAME, Y[::-1], enable_categorical=True)
    model = xgboost.train(
        {}, data, 50, evals=[(noise, "noise")], early_stopping_rounds=3, verbose_eval=False
    )
    model.save_model("model.json")
    (note,) = (each for each in onnx2expr.convert("model.json").remarks if "early" in each.message)
    follow(note.message, "m = ", FILE="model.json")
    best = model.predict(data, iteration_range=(0, model.best_iteration + 1))
    assert onnx2expr.verify("model.json", FRAME, best)


def test_the_hints_on_other_formats(tmp_path):
    pool = catboost.Pool(FRAME, Y, cat_features=["shop"])
    cat = catboost.CatBoostRegressor(**SMALL).fit(pool)
    cat.save_model("model.cbm")
    follow(str(refusal("model.cbm")), "catboost.", FILE="model.cbm", POOL=pool)
    assert onnx2expr.verify("model.json", FRAME, cat.predict(pool))
    cat.save_model("model.json", format="json")
    follow(str(refusal("model.json")), "model.save", model=cat, FILE="model.json", POOL=pool)
    assert onnx2expr.verify("model.json", FRAME, cat.predict(pool))

    extreme = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(FRAME, Y)
    light = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(FRAME, Y)
    for model, start in ((extreme, "m.save"), (light, "m.booster_"), (cat, "m.save_model('cat")):
        (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
        follow(str(refusal("model.pkl")), start, m=model, POOL=pool)
        (saved,) = (each for each in tmp_path.glob("*.*") if each.stem in type(model).__module__)
        assert onnx2expr.verify(saved, FRAME, model.predict(FRAME))

    booster = extreme.get_booster()
    booster.dump_model("dump.txt")
    follow(refusal("dump.txt").diagnostics[0].hint, "booster.", booster=booster)
    assert onnx2expr.verify("model.json", FRAME, extreme.predict(FRAME))


def test_the_hint_on_an_unknown_objective(tmp_path):
    booster = xgboost.train({"base_score": 0}, xgboost.DMatrix(NUMBERS, Y), 3)
    renamed = booster.save_raw("json").replace(b"reg:squarederror", b"reg:novel")
    follow(str(refusal(renamed)), "dump_model", dump_model=booster.dump_model, FILE="dump.json")
    assert onnx2expr.verify(
        "dump.json", NUMBERS, booster.predict(xgboost.DMatrix(NUMBERS)), classes=1
    )


def test_scikit_learn_keeps_the_names_of_columns(app):
    frame = FRAME.rename(columns={"price": "attribute(price)"})
    selector = make_column_transformer(
        (StandardScaler(), ["attribute(price)", "stock"]), (OneHotEncoder(), ["shop"])
    )
    pipeline = make_pipeline(selector, LogisticRegression()).fit(frame, ANSWERS)
    assert "as `data`" in str(refusal(pipeline))
    assert "no column shop" in str(refusal(pipeline, frame.drop(columns="shop")))
    conversion = onnx2expr.convert(pipeline, frame[:3], package=app)
    assert [each.name for each in conversion.inputs] == list(frame.columns)
    assert served(app, FRAME) == pytest.approx(pipeline.predict_proba(frame)[:12, 1], abs=1e-5)

    plain = Ridge().fit(NUMBERS, Y)
    onnx2expr.convert(plain, package=app, name="plain")
    assert served(app, NUMBERS, "plain") == pytest.approx(plain.predict(NUMBERS)[:12], abs=1e-5)
    assert "not been fitted" in str(refusal(Ridge()))


def test_migrate_models_the_import_of_ubjson(app):
    frame = NUMBERS.rename(columns=lambda name: f"attribute({name})")
    (app / "models").mkdir()
    write_app(app, FIELDS, 'rank-profile p { first-phase { expression: xgboost("t.ubj") } }')
    frame[:12].assign(query_id=[1, 2] * 6).to_csv("rows.csv")

    def plan(**options):
        migration = onnx2expr.migrate(app, data="rows.csv", project="onnx2expr.toml", **options)
        return migration.models[0].verdict, str(migration.remarks)

    xgboost.XGBRegressor(n_estimators=3).fit(frame, Y).save_model(app / "models/t.ubj")
    verdict, remarks = plan(dry_run=True)
    assert verdict == "migrated" and "on 0 of the 12 rows" in remarks
    assert "on a threshold" not in remarks

    model = xgboost.XGBRegressor(n_estimators=3, tree_method="exact").fit(frame, Y)
    model.save_model(app / "models/t.ubj")
    before = served(app, NUMBERS, "p")
    verdict, remarks = plan()
    assert verdict == "differs" and "ordinary rows" in remarks and "of 2 queries" in remarks
    line, old, new = map(float, re.search(r"line (\d+), from (\S+) to ([-\d.]+)", remarks).groups())
    assert plan(all=True)[0] == "migrated"
    after = served(app, NUMBERS, "p")
    assert after == pytest.approx(model.predict(frame)[:12], abs=1e-5)
    assert (before[int(line) - 2], after[int(line) - 2]) == pytest.approx((old, new), abs=1e-5)
