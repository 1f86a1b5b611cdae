"""Follows each recipe of the guide, deploys the result, and checks the scores that it serves."""

import json
import math
import shutil
import subprocess

import onnx
import pytest
from conftest import ROOT, blocks
from judge import ask_vespa, number, ranked

GUIDE = (ROOT / "docs" / "guide.md").read_text()
INTRODUCTION, *SECTIONS = GUIDE.split("\n## ")
RECIPES = {section.split("\n")[0]: section for section in SECTIONS if "```sh" in section}
MIGRATION = RECIPES.pop("From `onnx()` to expressions")
FUSION = RECIPES.pop("Fusing ranks in the global phase")
PRECOMPUTING = RECIPES.pop("Computing the document's share when it is fed")
VERSIONS = {
    title: RECIPES.pop(title)
    for title in ("An A/B test of two versions", "Rolling back", "Removing a model")
}

HEADER = '<ir_version: 8, opset_import: ["": 18]>'
MODELS = {
    "ranker.onnx": "g (float[1,384] doc_features) => (y) { y = ReduceSum(doc_features) }",
    "ctr.onnx": "g (float[1,2] X) => (y) <float[2,1] w = {1, 10}> { y = MatMul(X, w) }",
}
DOCUMENT = {
    "attribute(price)": {"type": "double", "cells": [3]},
    "attribute(embedding)": {"type": "tensor<bfloat16>(x[384])", "cells": [0.5] * 384},
}
RANKER = 384 * 0.5
CTR = math.log(3 + 1) + 10 * 30

# For each recipe: the profile, the phase in which the model ranks, and that phase's score.
EXPECTED = {
    "As a profile of its own": ("ranker", "first", RANKER),
    "In a profile of yours": ("hybrid", "second", CTR),
    "Blending several models": ("blend", "second", CTR + RANKER),
    "Changing an input in a child": ("without_embedding", "first", 0),
}


@pytest.fixture
def app(tmp_path):
    app = tmp_path / "app"
    (app / "schemas" / "doc").mkdir(parents=True)
    (app / "schemas" / "doc.sd").write_text(blocks(INTRODUCTION, "sd")[0])
    shutil.copy(ROOT / "docs" / "examples" / "trees" / "services.xml", app)
    for name, graph in MODELS.items():
        (tmp_path / name).write_text(HEADER + graph)
    return app


@pytest.mark.parametrize("title", RECIPES)
def test_the_recipe_deploys_and_scores(title, app, tmp_path):
    script = "".join(blocks(RECIPES[title], "sh")).replace("vespa deploy app", "")
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)
    for i, text in enumerate(blocks(RECIPES[title], "sd")):
        (app / "schemas" / "doc" / f"own{i}.profile").write_text(text)
    # Retraining runs the same commands, now with the user's profiles in place.
    again = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, check=True)
    assert again.stderr == b""

    profile, phase, score = EXPECTED[title]
    assert ranked(app, profile, phase, [DOCUMENT]) == pytest.approx([score])


def test_the_fusion_ranks_by_both_places(app, tmp_path):
    subprocess.run(["bash", "-ec", blocks(FUSION, "sh")[0]], cwd=tmp_path, check=True)
    request = {"root": app, "profile": "hybrid", "functions": []}
    (deployed,) = ask_vespa(request)
    passed = deployed["properties"]["vespa.hidden.matchfeature"].split()
    passed.remove("bm25(title)")
    functions = [name.removesuffix("_on_node(0)") for name in passed]
    rows = [{"attribute(price)": number(price)} for price in (1, 2, 3)]
    (computed,) = ask_vespa(request | {"unsent": True, "functions": functions, "rows": rows})
    hits = []
    for row, bm25 in zip(computed["rows"], (2, 3, 1), strict=True):
        features = {name: row[function] for name, function in zip(passed, functions, strict=True)}
        hits.append({"relevance": 1, "features": features | {"bm25(title)": number(bm25)}})
    (answer,) = ask_vespa(request | {"query": "?ranking=hybrid", "hits": hits})
    assert answer["relevances"] == pytest.approx(
        [1 / 63 + 1 / 62, 1 / 62 + 1 / 61, 1 / 61 + 1 / 63]
    )


def test_the_migration_keeps_the_score_that_was_served(app, tmp_path):
    (app / "schemas" / "doc" / "reranked.profile").write_text(blocks(MIGRATION, "sd")[0])
    (app / "files").mkdir()
    graph = MODELS["ctr.onnx"].replace("(y)", "(float[1,1] y)")
    onnx.save(onnx.parser.parse_model(HEADER + graph), app / "files" / "ctr.onnx")
    request = {"root": app, "profile": "reranked", "unsent": True, "rows": [DOCUMENT]}
    request["functions"] = ["row", "click"]
    (before,) = ask_vespa(request)[0]["rows"]
    assert before["click"]["cells"] == pytest.approx([CTR])

    listed = {"row": [before["row"]["cells"]], "onnx(ctr).y": [before["click"]["cells"]]}
    response = {"root": {"children": [{"relevance": CTR, "fields": {"matchfeatures": listed}}]}}
    (tmp_path / "response").write_text(json.dumps(response))
    script = "vespa() { cat response; }\n" + blocks(MIGRATION, "sh")[0]
    output = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)
    assert "served onnx(ctr).y: 1 of 1 rows agree" in output
    assert "onnx" not in (app / "schemas" / "doc" / "reranked.profile").read_text()
    assert ask_vespa(request)[0]["rows"][0]["click"]["cells"] == pytest.approx([CTR])


def test_the_cycle_of_precomputing(app, tmp_path):
    graph = """g (float[1,384] item, float[1,384] user) => (y) <float k = {%d}> {
        a = Mul(item, k) b = Sin(a) c = Mul(b, user) y = ReduceSum(c) }"""
    (tmp_path / "towers.onnx").write_text(HEADER + graph % 2)
    (tmp_path / "retrained.onnx").write_text(HEADER + graph % 3)
    put = {"put": "id:a:doc::1", "fields": {"embedding": [0.5] * 384}}
    (tmp_path / "docs.jsonl").write_text(json.dumps(put))
    vespa = "vespa() { case $1 in feed) cat > fed.jsonl;; visit) cat docs.jsonl;; esac; }\n"

    def step(script):
        subprocess.run(["bash", "-eo", "pipefail", "-c", vespa + script], cwd=tmp_path, check=True)
        stored = json.loads((tmp_path / "fed.jsonl").read_text())["fields"][
            "towers_precomputed_388"
        ]
        return stored["assign"] if isinstance(stored, dict) else stored

    def served(stored, *functions):
        row = {
            "attribute(towers_precomputed_388)": {"type": "tensor<float>(x[388])", "cells": stored},
            "query(user)": {"type": "tensor<float>(d0[1],d1[384])", "cells": [1] * 384},
        }
        functions = ["towers_rank_score", *functions]
        request = {"root": app, "profile": "towers", "functions": functions}
        (answer,) = ask_vespa(request | {"rows": [DOCUMENT | row]})
        return [answer["rows"][0][name]["cells"][0] for name in functions]

    switch_on, fill_in, retrain, switch_off = blocks(PRECOMPUTING, "sh")
    first = step(switch_on)
    assert step(fill_in) == first
    assert served(first, "towers_is_precomputed") == pytest.approx([384 * math.sin(1), 1])
    second = step(retrain)
    assert served(first, "towers_is_precomputed") == pytest.approx([384 * math.sin(1.5), 0])
    assert served(second, "towers_is_precomputed") == pytest.approx([384 * math.sin(1.5), 1])
    step(switch_off)
    assert "precomputed" not in (app / "schemas" / "doc" / "towers.profile").read_text()


def test_two_versions_are_tested_rolled_back_and_removed(app, tmp_path):
    (tmp_path / "retrained.onnx").write_text(
        HEADER + MODELS["ctr.onnx"].replace("{1, 10}", "{2, 20}")
    )

    def follow(script):
        subprocess.run(["bash", "-ec", "vespa() { :; }\n" + script], cwd=tmp_path, check=True)

    def score(profile):
        return ranked(app, profile, "second", [DOCUMENT])[0]

    (test,), (advance, roll_back), (remove,) = (blocks(text, "sh") for text in VERSIONS.values())
    schema = (app / "schemas" / "doc.sd").read_bytes()
    follow(remove)
    assert (app / "schemas" / "doc.sd").read_bytes() == schema
    follow(advance)
    assert score("hybrid") == pytest.approx(2 * CTR)
    follow(roll_back)
    assert score("hybrid") == pytest.approx(CTR)
    follow("onnx2expr remove ctr_may -o app\n" + test)
    assert [score("ctr_a"), score("ctr_b")] == pytest.approx([CTR, 2 * CTR])
    assert (app / "schemas" / "doc.sd").read_bytes() == schema
