"""explain() against the shap package, and compare() against scikit-learn."""

import itertools
import json
import math
import os
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnx.reference
import onnx2expr
import pandas as pd
import pytest
import shap
from conftest import model_text
from sklearn.metrics import ndcg_score

FIELDS = [f"f{i}" for i in range(20)]
SCHEMA = "\n".join(
    [
        "schema doc { document doc {",
        *(f"field {name} type double {{ indexing: attribute }}" for name in FIELDS),
        "field v type tensor<float>(x[3]) { indexing: attribute }",
        "field ids type array<int> { indexing: attribute }",
        "field brand type string { indexing: attribute }",
        "} }",
    ]
)
SUM = model_text("(float[1] f0, float[1] f1) => (y) { y = Add(f0, f1) }")
APP = {"package": "app"}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app/schemas").mkdir(parents=True)
    Path("app/schemas/doc.sd").write_text(SCHEMA)


def logged(width, queries=12, hits=14, seed=0):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(queries * hits, width)).astype(np.float32).astype(float)
    frame = pd.DataFrame(cells, columns=FIELDS[:width])
    utility = cells @ np.linspace(1.5, -1, width) + cells[:, 0] * cells[:, 1]
    return frame.assign(
        query_id=np.repeat([f"q{i}" for i in range(queries)], hits),
        doc_id=range(len(frame)),
        relevance_label=np.digitize(utility + random.normal(size=len(frame)), [1, 2, 3]),
    )


def forest(width, trees=20, flipped=None):
    """The model, its options, and its own library's scores for a matrix."""
    rows = logged(width, queries=100, seed=1)
    features = rows[FIELDS[:width]]
    if flipped:
        features = features.assign(**{flipped: -features[flipped]})
    data = lightgbm.Dataset(features, rows.relevance_label)
    booster = lightgbm.train({"verbose": -1, "num_leaves": 6}, data, trees)
    return booster, APP, booster.predict


def network(width):
    random = np.random.default_rng(2)
    w, v = (", ".join(map(str, random.normal(size=n).round(3))) for n in (width * 5, 5))
    text = model_text(f"""(float[n,{width}] x) => (y) <float[{width},5] w = {{{w}}},
        float[5] v = {{{v}}}> {{ h = MatMul(x, w) t = Tanh(h) y = MatMul(t, v) }}""")
    reference = onnx.reference.ReferenceEvaluator(onnx.parser.parse_model(text.decode()))
    options = APP | {"bind": {"x": [f"attribute({name})" for name in FIELDS[:width]]}}
    return text, options, lambda rows: reference.run(None, {"x": np.float32(rows)})[0]


def parts_of(explanation):
    return {each.feature: each.contribution for each in explanation.contributions}


@pytest.mark.parametrize("kind", [forest, network])
def test_the_parts_are_those_of_shaps_exact_explainer(kind):
    model, options, predict = kind(7)
    rows = logged(7)
    cells = rows[FIELDS[:7]].to_numpy()
    explanation = onnx2expr.explain(model, rows, query="q1", hit=20, against=15, **options)
    (expected,) = shap.explainers.Exact(predict, cells[[15]])(cells[[20]]).values
    parts = parts_of(explanation)
    assert explanation.exact
    assert [parts.get(f"attribute({f})", 0) for f in FIELDS[:7]] == pytest.approx(
        expected, abs=2e-6
    )
    assert list(explanation.to_frame().contribution.abs()) == sorted(map(abs, parts.values()))[::-1]

    by_default = onnx2expr.explain(model, rows, **options)
    order = np.argsort(-predict(cells[:14]))
    assert (by_default.hit.id, by_default.against.id) == (str(order[0]), str(order[7]))


def test_sampled_parts_add_up_and_lie_within_their_errors():
    model, options, predict = network(17)
    rows = logged(17)
    cells = rows[FIELDS[:17]].to_numpy()
    explanation = onnx2expr.explain(model, rows, hit=3, against=4, **options)
    explainer = shap.explainers.Exact(predict, cells[[4]])
    (expected,) = explainer(cells[[3]], max_evals=2**17).values
    expected = {f"attribute({f})": part for f, part in zip(FIELDS, expected, strict=False)}
    misses = [
        abs(c.contribution - expected[c.feature]) / c.error for c in explanation.contributions
    ]
    assert not explanation.exact
    assert max(misses) < 2
    assert 0.05 < np.median(misses) < 1
    difference = explanation.hit.score - explanation.against.score
    assert sum(parts_of(explanation).values()) == pytest.approx(difference, abs=1e-9)
    assert onnx2expr.explain(model, rows, hit=3, against=4, **options) == explanation


def test_a_tensor_or_an_array_is_one_feature_and_the_score_has_its_own():
    model = model_text("""(float[3] v, float[2] ids) => (y) {
        a = ReduceSum(v) b = ReduceSum(ids) y = Add(a, b) }""")
    rows = [
        {"query_id": 1, "doc_id": "a", "v": [1, 2, 3], "attribute(ids)": [10, 20], "f0": 2},
        {"query_id": 1, "doc_id": "b", "v": [0, 0, 1], "attribute(ids)": [5], "f0": 1},
    ]
    explanation = onnx2expr.explain(model, rows, score="y + 100 * attribute(f0)", **APP)
    assert parts_of(explanation) == pytest.approx(
        {"attribute(f0)": 100, "attribute(ids)": 25, "attribute(v)": 5}
    )
    assert explanation.contributions[1].against_value == "[5]"
    with pytest.raises(onnx2expr.ConversionError, match=r"attribute\(f1\).*\n.*match-features"):
        onnx2expr.explain(model, rows, score="y + attribute(f1)", **APP)


def test_a_hit_with_no_valid_score_has_its_cause_named():
    model = model_text("(float[1] f0, float[1] f1) => (y) { l = Log(f0) y = Add(l, f1) }")
    rows = {"query_id": [1] * 3, "doc_id": ["a", "b", "c"], "f0": [1, -2, 3], "f1": [1, 2, None]}
    explanation = onnx2expr.explain(model, rows, hit="b", against="c", **APP)
    assert explanation.hit.causes == ["attribute(f0) = -2"]
    assert explanation.against.causes == ["attribute(f1) = not set"]
    assert explanation.contributions == []


def test_the_parts_add_up_where_a_mixture_has_no_score():
    model = model_text("(float[1] f0, float[1] f1) => (y) { d = Sub(f0, f1) y = Log(d) }")
    rows = {"query_id": [1, 1], "doc_id": [1, 2], "f0": [20, 2], "f1": [10, 1]}
    explanation = onnx2expr.explain(model, rows, **APP)
    assert sum(parts_of(explanation).values()) == pytest.approx(math.log(10))
    assert "no valid score" in explanation.remarks[0].message


def test_responses_are_queries_and_their_hits_have_vespas_ids():
    def response(*values):
        features = [{"attribute(f0)": a, "attribute(f1)": b} for a, b in values]
        hits = [
            {"id": f"id:shop:doc::{i}", "relevance": 0, "fields": {"matchfeatures": each}}
            for i, each in enumerate(features)
        ]
        return {"root": {"children": hits}}

    rows = [response((1, 1), (2, 2)), response((1, 5), (3, 1))]
    explanation = onnx2expr.explain(SUM, rows, query=2, hit=1, **APP)
    assert parts_of(explanation) == {"attribute(f0)": 2, "attribute(f1)": -4}
    other = model_text("(float[1] f0) => (y) { y = Relu(f0) }")
    comparison = onnx2expr.compare(SUM, other, rows, **APP)
    assert (comparison.queries, comparison.reordered_queries) == (2, ["line 2"])
    assert comparison.old.ndcg is None


@pytest.mark.parametrize("top", [None, 3])
def test_ndcg_is_scikit_learns_for_models_of_different_kinds(top):
    # So few trees leave ties.
    old, _, predict_old = forest(5, trees=2)
    new, options, predict_new = network(6)
    rows = logged(6)
    rows.loc[rows.query_id == "q3", "relevance_label"] = 0
    labels = rows.relevance_label.to_numpy().reshape(12, 14)
    before = predict_old(rows[FIELDS[:5]]).reshape(12, 14)
    after = predict_new(rows[FIELDS[:6]]).reshape(12, 14)
    comparison = onnx2expr.compare(
        old, new, rows.sample(frac=1, random_state=0), top=top, **options
    )
    assert comparison.old.ndcg == pytest.approx(ndcg_score(labels, before, k=top), abs=1e-12)
    assert comparison.new.ndcg == pytest.approx(ndcg_score(labels, after, k=top), abs=1e-12)
    changes = [
        ndcg_score([own], [b], k=top) - ndcg_score([own], [a], k=top)
        for own, a, b in zip(labels, before, after, strict=True)
    ]
    # Student's factor for 11 degrees of freedom.
    margin = 2.200985 * np.std(changes, ddof=1) / math.sqrt(12)
    assert comparison.ndcg_change_interval == pytest.approx(
        [np.mean(changes) - margin, np.mean(changes) + margin]
    )
    assert comparison.to_frame().set_index("feature").change["attribute(f5)"] == "added"


def test_ties_count_as_every_order_of_their_hits():
    labels = [0, 0, 1, 0, 2]
    rows = {"query_id": [1] * 5, "f0": [9, 5, 5, 5, 5], "f1": [0] * 5, "relevance_label": labels}
    ranks = [2 + min(o.index(1), o.index(2)) for o in itertools.permutations(labels[1:])]
    comparison = onnx2expr.compare(SUM, SUM, rows, **APP)
    assert comparison.old.mrr == pytest.approx(np.mean([1 / rank for rank in ranks]))
    assert (comparison.overlap, comparison.reordered_queries) == (1, [])


def test_a_flipped_sign_is_named_and_fails_the_gate():
    old, new = forest(6)[0], forest(6, flipped="f0")[0]
    rows = logged(6, queries=40)
    with pytest.warns(onnx2expr.ConversionWarning, match="NDCG drops"):
        comparison = onnx2expr.compare(old, new, rows, max_ndcg_drop=0.01, **APP)
    assert not comparison
    assert [f.feature for f in comparison.features if f.change == "reversed"] == ["attribute(f0)"]
    for shown in (repr(comparison), comparison._repr_html_()):
        assert "The effect of attribute(f0) is reversed" in shown
    tops = [
        np.argsort(-each.predict(rows[FIELDS[:6]]).reshape(40, 14))[:, :10] for each in (old, new)
    ]
    kept = [len(set(a) & set(b)) / 10 for a, b in zip(*tops, strict=True)]
    assert comparison.overlap == pytest.approx(np.mean(kept), abs=0.01)
    assert onnx2expr.compare(old, old, rows, max_ndcg_drop=0, min_overlap=1, **APP)


def test_github_gets_a_summary_in_which_ids_stay_text():
    Path("old.onnx").write_bytes(SUM)
    Path("new.onnx").write_bytes(SUM.replace(b"Add", b"Sub"))
    Path("rows.csv").write_text(
        "query_id;doc_id;f0;f1\r\na|[b](c);1;0;1,5\r\n\r\na|[b](c);2;1;0\r\n"
    )
    command = "onnx2expr compare old.onnx new.onnx -o app --data rows.csv --diagnostics github"
    result = subprocess.run(
        [*command.split(), "--top=1", "--min-overlap=0.5"],
        env=os.environ | {"GITHUB_STEP_SUMMARY": "summary.md"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert result.stderr.startswith("::error file=new.onnx::the top 1 hits overlap by 0.0")
    assert Path("summary.md").read_text().strip() == result.stdout.strip()
    assert r"| a\|\[b\](c) | 0.00 | 1 | 2 |" in result.stdout


@pytest.mark.parametrize(
    ("rows", "command", "status", "message"),
    [
        ("f0,f1\n1,2\n", "explain m.onnx", 4, "log a query_id"),
        ("f0,f1\n1,2\n", "compare m.onnx m.onnx", 4, "log a query_id"),
        ("query_id,f0\nq,1\n", "explain m.onnx", 4, "reads attribute(f1), which"),
        ("query_id,match_attribute(f1)\nq,1\n", "compare m.onnx m.onnx", 4, "match-features {"),
        ("query_id,f0,f1\nq,1,2\n", "explain m.onnx", 2, "only one hit"),
        ("query_id,f0,f1\nq,1,2\n", "explain m.onnx --query r", 2, "the queries are 'q'"),
        ("query_id,id,f0,f1\nq,a,1,2\nq,b,1,2\nr,c,1,2\n", "explain m.onnx --hit c", 2, "'r' has"),
        ("query_id,id,f0,f1\nq,a,1,2\nq,a,1,2\n", "explain m.onnx --hit a", 2, "2 hits with"),
        ("query_id,f0,f1\nq,1,2\n", "compare m.onnx m.onnx --max-ndcg-drop 0", 2, "needs labels"),
        ("query_id,f0,f1\nq,1,2\n", "compare m.onnx m.onnx --bind f9=1", 2, "'f9'"),
        ("query_id,f0,f1\nq,1,2\n", "compare m.onnx m.onnx --report rows.csv", 2, "overwrite"),
        ("query_id,f0,f1,relevance_label\nq,1,2,-1\n", "compare m.onnx m.onnx", 4, "line 2"),
        ("query_id,f0,f1,relevance_label\nq,1,2,1\nq,1,2,\n", "compare m.onnx m.onnx", 4, "line 3"),
    ],
)
def test_a_bad_request_says_what_to_do(rows, command, status, message):
    Path("m.onnx").write_bytes(SUM)
    Path("rows.csv").write_text(rows)
    arguments = ["onnx2expr", *command.split(), "-o", "app", "--data", "rows.csv"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert Path("rows.csv").read_text() == rows


def test_the_collectors_columns_are_found_without_an_application():
    model = model_text("(float[1] nativeRank, float[1] own) => (y) { y = Add(nativeRank, own) }")
    rows = {"query_id": [1, 1], "rank_nativeRank": [4, 1], "match_own": [2, 1]}
    parts = parts_of(onnx2expr.explain(model, rows))
    assert parts == pytest.approx({"nativeRank": 3, "query(own)": 1})


def test_the_json_has_the_members_of_the_contract():
    Path("m.onnx").write_bytes(SUM)
    logged(2).to_csv("rows.csv", index=False)

    def run(command):
        arguments = ["onnx2expr", *command.split(), "--data=rows.csv", "--json"]
        return json.loads(subprocess.check_output(arguments))

    assert run("explain m.onnx")["contributions"][0].keys() >= {"feature", "contribution"}
    members = run("compare m.onnx m.onnx")
    assert (members["queries"], members["reordered_queries"]) == (12, [])
    assert members["old"]["ndcg"] == members["new"]["ndcg"]
