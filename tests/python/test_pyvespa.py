"""Models in pyvespa's packages, deployed and scored by Vespa's own code."""

import dataclasses
import re
import tempfile

import numpy as np
import onnx
import onnx2expr
import pytest
from conftest import CORPUS, MODELS, model_text, tensor
from judge import ask_vespa, number, ranked
from vespa.package import (
    ApplicationPackage,
    Document,
    Field,
    Function,
    RankProfile,
    Schema,
    SecondPhaseRanking,
)

PAIR = MODELS / "pair.onnxtxt"
ROW = {"x": ["quality", "query(age)"]}
PRICE = {"attribute(price)": number(1)}


@pytest.fixture
def package():
    package = ApplicationPackage(name="app")
    package.schema.add_fields(
        Field("price", "float", indexing=["attribute"]),
        Field("embedding", "tensor<float>(x[384])", indexing=["attribute"]),
    )
    package.schema.add_rank_profile(
        RankProfile(
            "cheap",
            first_phase="quality",
            inputs=[("query(age)", "double", "30")],
            functions=[Function("quality", "attribute(price) * 2")],
        )
    )
    return package


@pytest.fixture
def serve(tmp_path):
    def serve(package, profile, phase, row=PRICE):
        package.to_files(tmp_path / "app")
        return ranked(tmp_path / "app", profile, phase, [row])[0]

    return serve


def weighted_sum(weight):
    weights = ",".join([str(weight)] * 384)
    graph = (
        f"(float[1,384] x) => (y) <float[1,384] w = {{{weights}}}> "
        "{ p = Mul(x, w) y = ReduceSum(p) }"
    )
    return model_text(graph)


def embedding(cells):
    return {"attribute(embedding)": {"type": "tensor<float>(x[384])", "cells": cells}}


def test_add_to_takes_the_types_from_the_package(package, serve, tmp_path):
    conversion = onnx2expr.convert(weighted_sum(1), name="m", bind={"x": "attribute(embedding)"})
    added = conversion.add_to(package, "app", tmp_path / "weights")
    assert added.features == [onnx2expr.Feature("attribute(embedding)", "tensor<float>(x[384])")]
    assert serve(package, "m", "first", embedding([1] + [0] * 383)) == 1


def test_the_profile_inherits_the_one_that_has_its_functions(package, serve):
    conversion = onnx2expr.convert(PAIR, package=package, bind=ROW)
    assert conversion.inherits == ["cheap"]
    assert serve(package, "pair", "first") == 302


@pytest.mark.parametrize("inherits", ["cheap", ["cheap"], ("cheap",)])
def test_a_parent_is_a_name_or_a_list(package, inherits):
    onnx2expr.convert(PAIR, bind=ROW, inherits=inherits).add_to(package)
    assert package.schema.rank_profiles["pair"].inherits == "cheap"


def test_into_adds_the_model_to_a_profile_once(package, serve, tmp_path):
    texts = []
    for _ in range(2):
        conversion = onnx2expr.convert(PAIR, bind=ROW, into="cheap", phase="second")
        conversion.add_to(package, "app", tmp_path / "weights")
        texts.append(package.schema.schema_to_text)
    assert texts[0] == texts[1]
    assert list(package.schema.rank_profiles) == ["cheap"]
    assert serve(package, "cheap", "first") == 2
    assert serve(package, "cheap", "second") == 302


@pytest.mark.parametrize("into", [None, "cheap"])
def test_a_retrained_model_replaces_its_functions_and_files(package, serve, tmp_path, into):
    options = {"name": "m", "into": into, "phase": "first", "bind": {"x": "attribute(embedding)"}}
    for weight in (2, 3):
        onnx2expr.convert(weighted_sum(weight), package=package, **options)
    assert serve(package, into or "m", "first", embedding([1] * 384) | PRICE) == 3 * 384
    assert len(list((tmp_path / "app" / "constants").iterdir())) == 1


def test_models_share_a_profile_and_read_each_other(package, serve):
    onnx2expr.convert(PAIR, package=package, name="a", bind=ROW, into="cheap")
    row = {"x": ["a_rank_score", "query(boost)"]}
    onnx2expr.convert(PAIR, package=package, name="b", bind=row, into="cheap", phase="second")
    onnx2expr.convert(PAIR, package=package, name="a", bind=ROW, into="cheap")
    assert serve(package, "cheap", "second", PRICE | {"query(boost)": number(4)}) == 342


def test_a_phase_keeps_its_count_and_a_child_its_match_features(package, tmp_path):
    cheap = package.schema.rank_profiles["cheap"]
    cheap.second_phase = SecondPhaseRanking("quality", rerank_count=7)
    cheap.match_features = ["quality"]
    package.schema.add_rank_profile(RankProfile("child", inherits="cheap"))
    onnx2expr.convert(PAIR, package=package, bind=ROW, into="child", phase="second", expose="y")
    package.to_files(tmp_path)
    (answer,) = ask_vespa({"root": tmp_path, "profile": "child", "functions": [], "rows": []})
    assert answer["properties"]["vespa.hitcollector.heapsize"] == "7"
    exposed = re.findall(r"\((\w+)\)", answer["properties"]["vespa.match.feature"])
    assert sorted(exposed) == ["pair_y", "quality"]


def test_a_model_in_the_global_phase_with_binary_constants(package, tmp_path):
    conversion = onnx2expr.convert(
        weighted_sum(2),
        package=package,
        name="m",
        bind={"x": "attribute(embedding)"},
        phase="global",
        constant_format="binary",
    )
    assert conversion.constants[0].file.endswith(".tbf")
    package.to_files(tmp_path)
    request = {"root": tmp_path, "profile": "m", "functions": ["m_rank_score"]}
    (answer,) = ask_vespa(request | {"rows": [embedding([1] * 384)]})
    assert answer["rows"][0]["m_rank_score"]["cells"] == [768]
    assert "m_rank_score" in answer["properties"]["vespa.rank.globalphase"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bind": ROW, "into": "chaep"}, "no profile 'chaep'.*'cheap'"),
        ({"bind": {"x": ["attribute(prize)", "1"]}}, "prize.*price"),
        ({"bind": {"x": ["qualty", "1"]}}, "qualty.*quality"),
        ({"bind": {"x": "attribute(embedding)"}}, "384"),
        ({"bind": ROW, "name": "cheap"}, "already a profile called 'cheap'"),
        ({"name": "cheap"}, "already a profile called 'cheap'"),
        ({"bind": ROW, "schema": "ap"}, "no schema 'ap'"),
    ],
)
def test_a_request_that_does_not_fit_changes_nothing(package, options, message):
    before = package.schema.schema_to_text
    with pytest.raises(ValueError, match=f"(?s){message}") as caught:
        onnx2expr.convert(PAIR, package=package, **options)
    assert caught.value.status == 2
    assert tempfile.gettempdir() not in str(caught.value).replace(str(PAIR), "")
    assert package.schema.schema_to_text == before
    assert package.include_files == []


def test_one_of_several_schemas_must_be_named(package, serve):
    package.add_schema(Schema("other", Document([Field("n", "int", indexing=["attribute"])])))
    with pytest.raises(onnx2expr.UsageError, match="name a schema"):
        onnx2expr.convert(PAIR, package=package, bind=ROW)
    onnx2expr.convert(PAIR, package=package, schema="other", bind={"x": ["attribute(n)", "1"]})
    assert list(package.get_schema("other").rank_profiles) == ["pair"]


def test_a_changed_conversion_is_added_as_it_is_with_a_warning(package, serve):
    conversion = onnx2expr.convert(PAIR, bind=ROW, inherits="cheap")
    changed = dataclasses.replace(conversion, phase="second", features=[])
    with pytest.warns(onnx2expr.ConversionWarning, match="unchecked"):
        changed.add_to(package)
    assert serve(package, "pair", "second") == 302


def test_names_in_comments_stay_text(package, serve, tmp_path):
    model = onnx.parser.parse_model(PAIR.read_text())
    name = "x} # \\u000a {{ \n é"
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, tmp_path / "a}\n{{.onnx")
    onnx2expr.convert(tmp_path / "a}\n{{.onnx", package=package, name="m", bind={name: ROW["x"]})
    assert serve(package, "m", "first") == 302


@pytest.mark.parametrize(
    ("name", "phase", "size"), [("mlp_relu_ts13", "second", 24), ("ranker_nan_xgb", "first", 8)]
)
def test_a_real_model_deploys_and_scores(serve, tmp_path, name, phase, size):
    model = onnx.load(CORPUS / name / "model.onnx")
    field_type = f"tensor<float>(x[{size}])"
    package = ApplicationPackage(name="app")
    package.schema.add_fields(Field("row", field_type, indexing=["attribute"]))
    conversion = onnx2expr.convert(
        model,
        name="ranker",
        bind={model.graph.input[0].name: "attribute(row)"},
        types={"attribute(row)": field_type},
        phase=phase,
    )
    conversion.add_to(package, "app", tmp_path / "weights")
    cells = [x if np.isfinite(x) else "NaN" for x in tensor(name, "input_0.pb").ravel().tolist()]
    score = serve(
        package, "ranker", phase, {"attribute(row)": {"type": field_type, "cells": cells}}
    )
    assert score == pytest.approx(tensor(name, "output_0.pb").item(), abs=1e-4)


def test_a_precomputed_model_gets_its_field_and_feeds_it(tmp_path):
    field_type = "tensor<float>(x[8])"
    package = ApplicationPackage(name="app")
    package.schema.add_fields(Field("row", field_type, indexing=["attribute"]))
    conversion = onnx2expr.convert(
        CORPUS / "svr_rbf_skl" / "model.onnx",
        name="ranker",
        bind={"X": "attribute(row)"},
        types={"attribute(row)": field_type},
        precompute=True,
        max_stored=100,
    ).add_to(package, "app", tmp_path / "weights")
    package.to_files(tmp_path / "app")
    cells = tensor("svr_rbf_skl", "input_0.pb").ravel()
    (fed,) = onnx2expr.feed([{"id": 7, "fields": {"row": cells}}], conversion)
    assert fed["id"] == 7

    row = {
        "attribute(row)": {"type": field_type, "cells": cells.tolist()},
        "attribute(ranker_precomputed_7)": {
            "type": "tensor<float>(x[7])",
            "cells": fed["fields"]["ranker_precomputed_7"],
        },
    }
    functions = ["ranker_is_precomputed", "ranker_rank_score"]
    request = {"root": tmp_path / "app", "profile": "ranker", "functions": functions, "rows": [row]}
    (answer,) = ask_vespa(request)
    assert "ranker_is_precomputed" in answer["properties"]["vespa.match.feature"]
    expected = [1, tensor("svr_rbf_skl", "output_0.pb").item()]
    served = [answer["rows"][0][name]["cells"][0] for name in functions]
    assert served == pytest.approx(expected, abs=1e-4)


def rendered(package):
    return package.schema.schema_to_text, list(package.include_files)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_removing_restores_the_package_in_any_order(package, serve, order):
    package.schema.rank_profiles["cheap"].second_phase = SecondPhaseRanking("quality * 5", 30)
    before = rendered(package)
    options = {"package": package, "into": "cheap", "phase": "second"}
    onnx2expr.convert(PAIR, name="a", bind=ROW, rerank_count=7, expose=["y"], **options)
    onnx2expr.convert(PAIR, name="b", bind={"x": ["quality", "attribute(price)"]}, **options)
    onnx2expr.convert(
        weighted_sum(1), name="c", package=package, bind={"x": "attribute(embedding)"}
    )
    onnx2expr.remove(order[0], package)
    assert serve(package, "cheap", "second") == {"a": 12, "b": 302}[order[0]]
    onnx2expr.remove(order[1], package)
    onnx2expr.remove("c", package)
    assert rendered(package) == before


def test_a_phase_of_the_users_stays_and_holds_its_model(package):
    options = {"package": package, "name": "a", "bind": ROW, "into": "cheap", "phase": "second"}
    onnx2expr.convert(PAIR, **options)
    package.schema.rank_profiles["cheap"].second_phase.expression = "a_rank_score * 2"
    onnx2expr.convert(PAIR, **options)
    assert package.schema.rank_profiles["cheap"].second_phase.expression == "a_rank_score * 2"
    before = rendered(package)
    with pytest.raises(onnx2expr.UsageError, match="'cheap' calls a_rank_score"):
        onnx2expr.remove("a", package)
    assert rendered(package) == before
