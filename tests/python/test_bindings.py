"""The one rule for bindings. Vespa serves each model, and its own library says what is right."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnx.reference
import pytest
import xgboost
from conftest import ROOT, model_text
from judge import ask_vespa, number, ranked

SCHEMA = """schema doc { document doc {
  field title type string { indexing: index \n index: enable-bm25 }
  field price type double { indexing: attribute }
  field stock type double { indexing: attribute }
  field opens type double { indexing: attribute }
  field both type double { indexing: attribute }
  field emb type tensor<float>(x[4]) { indexing: attribute }
  field grid type tensor<float>(x[3],y[2]) { indexing: attribute }
  field bits type tensor<int8>(x[2]) { indexing: attribute }
  field tokens type tensor<float>(t{},x[4]) { indexing: attribute } }
  rank-profile base {
    inputs { query(age) double \n query(q) tensor<float>(x[4]) }
    function quality() { expression: attribute(price) * 2 }
    function hidden() { expression: if(nativeRank(title) > 0, closeness(field, emb), 0) }
    function opens() { expression: attribute(opens) }
    function both() { expression: attribute(both) + 1 }
    match-features: quality both bm25(title)
  } }"""
HIT = {"bm25(title)": 6, "attribute(price)": 80, "attribute(stock)": 3, "nativeRank": 0.3}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata" / "bindings", tmp_path / "cases")
    monkeypatch.chdir(tmp_path / "cases")
    shutil.copytree("shop/app", "app")
    Path("app/schemas/doc.sd").write_text(SCHEMA)


def run(line, status=0):
    """The output of a command. One that fails must leave the package as it was."""

    def files():
        return {path: path.read_bytes() for path in Path("app").rglob("*") if path.is_file()}

    before = files()
    result = subprocess.run(f"onnx2expr {line}", shell=True, capture_output=True, check=False)
    text = (result.stdout + result.stderr).decode(errors="replace")
    assert result.returncode == status, text
    assert status == 0 or files() == before
    return text


def served(profile, hit=HIT, phase="first"):
    row = {feature: number(value) for feature, value in hit.items()}
    return pytest.approx(ranked(Path("app").resolve(), profile, phase, [row])[0], rel=1e-5)


def predicted(file, row):
    return lightgbm.Booster(model_file=file).predict([row])[0]


def write_sum(names, shape="[N,1]"):
    """An ONNX model with an input of each name."""
    inputs = ", ".join(f'float{shape} "{name}"' for name in names)
    operands = ", ".join(f'"{name}"' for name in names)
    graph = f"({inputs}) => (y) {{ s = Sum({operands}) y = ReduceSum(s) }}"
    Path("m.onnxtxt").write_bytes(model_text(graph))


def write_row(names):
    """An ONNX model with one row, whose columns its metadata names."""
    model = onnx.parser.parse_model(
        model_text(f"(float[N,{len(names)}] x) => (y) {{ y = ReduceSum(x) }}").decode()
    )
    onnx.helper.set_model_props(model, {"feature_names": json.dumps(names)})
    onnx.save(model, "m.onnx")


def train(names, file="m.txt"):
    """Trees that use every column."""
    x = np.random.default_rng(1).uniform(0, 100, (400, len(names)))
    data = lightgbm.Dataset(x, x @ np.arange(2, len(names) + 2), feature_name=names)
    lightgbm.train({"verbose": -1}, data, 5).save_model(file)


def sources(line):
    return json.loads(run(f"{line} -o app --json --quiet"))["models"][0]["inputs"]


def test_one_binding_leaves_the_others_alone(monkeypatch):
    monkeypatch.chdir("one_bind")
    summary = run("two.onnx -o app --bind 'price=attribute(price)'")
    assert "price reads attribute(price)\n  rating reads attribute(rating)" in summary
    assert served("two", {"attribute(price)": 1, "attribute(rating)": 4}) == 7


@pytest.mark.parametrize("options", ["", "--bind 'bm25_title_=bm25(title)'"])
def test_an_export_of_skl2onnx_needs_no_binding(monkeypatch, options):
    monkeypatch.chdir("shop")
    run(f"sk.onnx -o app {options}")
    inputs = {"bm25_title_": np.float32([[6]]), "price": np.float32([[80]])}
    assert served("sk") == onnx.reference.ReferenceEvaluator("sk.onnx").run(None, inputs)[0].item()


@pytest.mark.parametrize(
    ("name", "row"),
    [("attr", [6, 80]), ("fn", [6, math.log(81)]), ("prefixed", [6, math.log(81), 0.3])],
)
def test_a_starter_project_builds_and_binds_by_name(monkeypatch, name, row):
    monkeypatch.chdir("shop")
    run(f"inspect {name}.txt --init")
    run("build")
    assert served(name) == predicted(f"{name}.txt", row)
    # What it suggests is what holds anyway.
    project = Path("onnx2expr.toml")
    project.write_text(project.read_text().replace("# bind", "bind"))
    run("build --check")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("price", "attribute(price)"),
        ("quality", "quality"),
        ("age", "query(age)"),
        ("opens", "attribute(opens)"),
        ("nativeRank", "nativeRank"),
        ("fieldMatch(title).completeness", "fieldMatch(title).completeness"),
        ("match_both", "both"),
        ("match_bm25(title)", "bm25(title)"),
        ("rank_firstPhase", "firstPhase"),
        ("summary_attribute(price)", "attribute(price)"),
        ("rankingExpression(both)", "both"),
        ("rank_rankingExpression(hidden)", "hidden"),
        ("match_rankingExpression_quality_", "quality"),
        ("match_bm25_title_", "bm25(title)"),
        ("bm25_title", "bm25(title)"),
        ("closeness(field_emb)", "closeness(field,emb)"),
        ("closeness_field_emb_", "closeness(field,emb)"),
        ("query_age_", "query(age)"),
        ("rank_fieldMatch_title__proximity", "fieldMatch(title).proximity"),
        ("rank_fieldTermMatch_title_0__weight", "fieldTermMatch(title,0).weight"),
        ("match_hidden", "query(match_hidden)"),
        ("match_price", "query(match_price)"),
        ("user.age", "query(user_age)"),
    ],
)
def test_what_a_name_stands_for(name, source):
    write_sum([name, "stock"])
    expected = {name: source, "stock": "attribute(stock)"}
    assert sources("m.onnxtxt --phase second") == expected
    write_row([name, "stock"])
    assert sources("m.onnx --name row --phase second") == expected


@pytest.mark.parametrize(
    ("names", "options", "remedy"),
    [
        (["both"], "", "--bind 'both=attribute(both)' or --bind 'both=both'"),
        (["now"], "", "--bind 'now=now'"),
        (["match"], "", "--bind 'match=SOURCE'"),
        (["price", "cost"], "--bind 'cost=attribute(price)'", "--bind 'price=attribute(price)'"),
        (["price", "attribute(price)"], "", "already feeds"),
        (["a", "b"], "--bind 'b=query(a)'", "--bind 'a=query(a)'"),
        (["price", "stock"], "--bind 'prise=attribute(opens)'", "no input 'prise'"),
        (["price", "stock"], "--default 'attribute(prise)=1'", "no binding reads"),
        (["q"], "", "--bind 'q=query(m_q)'"),
    ],
)
def test_a_guess_is_refused(names, options, remedy):
    write_sum(names)
    assert remedy in run(f"m.onnxtxt -o app {options}", 2)


def test_a_feature_in_two_lists_may_feed_two_columns():
    train(["match_bm25(title)", "rank_bm25(title)"])
    run("m.txt -o app")
    assert served("m") == predicted("m.txt", [6, 6])


def test_a_boosters_column_must_have_a_meaning():
    train(["prise", "stock"])
    assert "nothing called 'prise' (did you mean attribute(price)?)" in run("m.txt -o app", 2)


def test_odd_names(monkeypatch):
    monkeypatch.chdir("names")
    assert "--bind 'random=SOURCE'" in run("random.txt -o app", 2)
    assert "--bind 'color=red=SOURCE'" in run("eq.txt -o app", 2)
    run("eq.txt -o app --bind 'color=red=attribute(price)' --bind 'price=attribute(price)'")
    assert served("eq") == predicted("eq.txt", [80, 80])
    options = "--bind 'x=attribute(tags)' --vocabulary x=latin1.txt"
    assert "latin1.txt: line " in run(f"n.onnx -o app {options}", 4)


def test_a_written_model_keeps_its_sources():
    write_sum(["cost", "user"])
    run("m.onnxtxt -o app --bind 'cost=attribute(price)'")
    assert "--bind 'cost=attribute(price)' to keep it" in run("m.onnxtxt -o app", 2)
    Path("app/schemas/doc.sd").write_text(SCHEMA.replace("hidden", "user"))
    Path("onnx2expr.toml").write_text(
        'package = "app"\n[[model]]\nfile = "m.onnxtxt"\nbind.cost = "attribute(stock)"'
    )
    assert "--bind 'user=query(user)' to keep it" in run("build", 2)


def test_a_written_row_keeps_its_sources():
    write_row(["price", "stock"])
    run("m.onnx -o app --bind 'x=[quality, attribute(stock)]'")
    assert "'price' reads quality" in run("m.onnx -o app", 2)
    run("m.onnx -o app --bind price=quality")
    write_row(["opens", "stock", "price"])
    assert "'price' reads quality" in run("m.onnx -o app", 2)
    train(["price", "stock"])
    run("m.txt -o app --name trees --bind 'features=query(row)'")
    assert "'features' reads query(row)" in run("m.txt -o app --name trees", 2)


def test_a_row_must_agree_with_the_files_names(monkeypatch):
    monkeypatch.chdir("swapped_row")
    swapped = "--bind 'features=[attribute(a),attribute(price)]'"
    assert "calls that column 'price'" in run(f"model.txt -o app {swapped}", 2)
    run(f"model.txt {swapped}", 2)
    right = "--bind 'features=[attribute(price),attribute(a)]'"
    assert "bound both" in run(f"model.txt -o app {right} --bind a=1", 2)
    run(f"model.txt -o app {right}")
    hit = {"attribute(price)": 0.9, "attribute(a)": 0.2}
    assert served("model", hit) == predicted("model.txt", [0.9, 0.2])


def test_the_columns_of_a_dump_are_in_the_order_of_training():
    x = np.random.default_rng(1).uniform(0, 100, (200, 2))
    booster = xgboost.train({"base_score": 0}, xgboost.DMatrix(x, x @ [1, 9]), 5)
    booster.dump_model("m.json", dump_format="json")
    run("m.json -o app --classes 1 --bind 'features=[attribute(price), bm25(title)]'")
    assert served("m") == booster.inplace_predict(np.array([[80.0, 6.0]]))[0]
    booster.feature_names = ["u", "v"]
    booster.dump_model("named.json", dump_format="json")
    row = "--bind 'features=[attribute(price), bm25(title)]'"
    assert "calls that column" in run(f"named.json -o app --classes 1 {row}", 2)


def test_a_file_that_vespa_fails_to_import_must_leave_models():
    x = np.random.default_rng(1).uniform(0, 100, (50, 1))
    Path("app/models").mkdir()
    data = xgboost.DMatrix(x, x, feature_names=["price"])
    xgboost.train({}, data, 2).save_model("app/models/xg.json")
    assert "move the file out of models/" in run("app/models/xg.json -o app", 2)
    shutil.move("app/models/xg.json", ".")
    run("xg.json -o app")


def test_the_feature_list_is_read_at_every_build(monkeypatch):
    monkeypatch.chdir("features_file")
    run("migrate app --model xg")
    shutil.copytree("retrained", "app/models", dirs_exist_ok=True)
    run("build --verify")
    booster = xgboost.Booster(model_file="app/models/xg.ubj")
    names = Path("app/models/xg-features.txt").read_text().split()
    row = np.array([[float(HIT[name]) for name in names]])
    assert served("prod", phase="second") == booster.inplace_predict(row, predict_type="margin")[0]

    listed = Path("app/models/xg-features.txt")
    listed.write_bytes(b"\xef\xbb\xbf# Columns\r\n\r\n " + "\r\n".join(names).encode())
    run("build --check")
    listed.write_text(names[0])
    assert "lists 1 names, but the model has 2 columns" in run("build", 4)
    listed.write_text(f"{names[0]}\n{names[0]}")
    assert "xg-features.txt: line 2" in run("build", 4)


@pytest.mark.parametrize("is_shared", [False, True])
def test_retraining_needs_no_edit_of_the_project(is_shared):
    entries = 'bind.ctr_7d = "attribute(opens)"\ndefault."attribute(opens)" = 1\n'
    model = '[[model]]\nfile = "m.txt"\n'
    text = entries + model if is_shared else model + entries
    Path("onnx2expr.toml").write_text('package = "app"\n' + text)
    Path("app/schemas/doc.sd").write_text(SCHEMA.replace("quality", "ctr_1d"))
    train(["price", "ctr_7d"])
    run("build")
    train(["stock", "ctr_1d", "bm25(title)"])
    for _ in range(2):
        assert "note: m.txt: --bind is not used for 'ctr_7d'" in run("build")
    assert served("m") == predicted("m.txt", [3, 160, 6])
    run("build --check")


def test_an_input_may_be_named_after_another_models_score():
    train(["price", "stock"], "trees.txt")
    write_sum(["trees_rank_score", "price"])
    models = '[[model]]\nfile = "m.onnxtxt"\n[[model]]\nfile = "trees.txt"'
    Path("onnx2expr.toml").write_text('package = "app"\n' + models)
    run("build")
    assert served("m") == predicted("trees.txt", [80, 3]) + 80
    run("build --check")


@pytest.mark.parametrize("phase", ["first", "second", "global"])
def test_a_hit_with_no_valid_score_comes_last(monkeypatch, phase):
    monkeypatch.chdir("not_finite")
    run(f"ctr.onnx -o app --phase {phase} --bind 'X=[attribute(price),query(a)]'")
    run(f"maxsim.onnx -o app --phase {phase} --bind 'D=attribute(tokens)'")
    no_rows = {"type": "tensor<float>(t{},x[4])", "cells": [], "labels": []}
    query = {"type": "tensor<float>(d0[2],d1[4])", "cells": [1] * 8}
    for name, row in (
        ("ctr", {"attribute(price)": number("NaN")}),
        ("maxsim", {"attribute(tokens)": no_rows, "query(Q)": query}),
    ):
        request = {"root": Path("app").resolve(), "profile": name, "unsent": True, "rows": [row]}
        (answer,) = ask_vespa(request | {"functions": [f"{name}_rank_score"]})
        assert answer["rows"][0][f"{name}_rank_score"]["cells"] == [-1e50]


def test_text_labels_ask_for_the_class(monkeypatch):
    monkeypatch.chdir("text_labels")
    command = "lr.onnx -o app --bind 'X=attribute(quality)'"
    assert "for 'skipped'" in run(command, 2)
    run("verify lr.onnx")
    run(f"{command} --score 'output_probability[clicked]'")


@pytest.mark.parametrize(
    ("shape", "source", "sizes"),
    [
        ("[N,n]", "attribute(emb)", "d0[1],d1[4]"),
        ("[N,?]", "query(q)", "d0[1],d1[4]"),
        ("[N,n]", "attribute(emb) * query(q)", "d0[1],d1[4]"),
        ("[N,a,b]", "attribute(grid)", "d0[1],d1[3],d2[2]"),
        ("[N,n]", "unpack_bits(attribute(bits))", "d0[1],d1[16]"),
        ("[N,n,2]", "[1, 2, 3, attribute(price)]", "d0[1],d1[2],d2[2]"),
        ("[N,rows,n]", "attribute(tokens)", "d0[1],d1{},d2[4]"),
        ("[N,a,b]", "attribute(emb)", None),
        ("[N,n]", "query(undeclared)", None),
        ("[batch,2]", "attribute(grid)", None),
    ],
)
def test_a_features_type_settles_open_sizes(shape, source, sizes):
    write_sum(["x"], shape)
    options = f"m.onnxtxt -o app --bind 'x={source}'"
    text = run(f"{options} --json --quiet", 0 if sizes else 2)
    if sizes:
        assert json.loads(text)["conversion"]["inputs"][0]["type"] == f"tensor<float>({sizes})"
        run(f"verify {options}")


@pytest.mark.parametrize("project", ["name_true.toml", "two_phases.toml"])
def test_a_wrong_value_is_reported_at_its_key(project):
    assert f"{project}: line 7: " in run(f"build project_keys/{project}", 2)


@pytest.mark.parametrize("rest", ["", " + sum(tensor(x[1]):[0])"])
def test_eval_reads_text_as_the_backend_does(rest):
    assert float(run(f"eval '(1 && 2 in [2]){rest}'")) == 1


def test_no_folder_from_outside_the_repository_is_written(tmp_path):
    Path(".git").mkdir()
    for team, names in (("private_a", ["price"]), ("private_b", ["stock"])):
        (tmp_path / team).mkdir()
        train(names, tmp_path / team / "m.txt")
    run("../private_a/m.txt -o app")
    assert "private" not in Path("app/schemas/doc/m.profile").read_text()
    assert "--name" in run("../private_b/m.txt -o app", 2)
    train(["price", "stock"], tmp_path / "private_a" / "m.txt")
    run("../private_a/m.txt -o app")


def test_a_files_name_stays_on_its_line():
    train(["price"], "a\nforged\x1b.txt")
    file = json.dumps("a\nforged\x1b.txt")
    Path("onnx2expr.toml").write_text(f'package = "app"\n[[model]]\nname = "m"\nfile = {file}')
    text = run("build --verify") + run("verify a?forged*") + run("inspect a?forged*")
    assert "a?forged?.txt" in text
    assert "\nforged" not in text + Path("app/schemas/doc/m.profile").read_text()
