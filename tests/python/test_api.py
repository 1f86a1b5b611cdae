import numpy as np
import onnx
import onnx2expr
import pytest
from conftest import ROOT
from judge import ask_vespa
from vespa.package import ApplicationPackage, Field, Function, RankProfile

CORPUS = ROOT / "testdata" / "corpus"


def tensor(name, file):
    return onnx.numpy_helper.to_array(onnx.load_tensor(CORPUS / name / "test_data_set_0" / file))


def test_a_path_bytes_and_a_proto_give_the_same_parts():
    file = CORPUS / "mlp_relu_ts13" / "model.onnx"
    conversion = onnx2expr.convert(file)
    assert conversion == onnx2expr.convert(file.read_bytes()) == onnx2expr.convert(onnx.load(file))
    assert conversion.inputs[0].type == "tensor<float>(d0[1],d1[24])"
    assert conversion.outputs[0].function in [each.name for each in conversion.functions]
    assert "every document ties" in conversion.remarks[0].message


def test_an_error_carries_its_diagnostics():
    text = '<ir_version: 8, opset_import: ["": 18]> g (float[2,2] x) => (y) { [det] y = Det(x) }'
    with pytest.raises(onnx2expr.ConversionError) as caught:
        onnx2expr.convert(text.encode())
    assert caught.value.status == 3
    assert [(each.node, each.op_type) for each in caught.value.diagnostics] == [("det", "Det")]


def test_into_adds_the_model_to_a_profile_of_a_pyvespa_package(tmp_path):
    package = ApplicationPackage(name="app")
    package.schema.add_fields(Field("price", "float", indexing=["attribute"]))
    package.schema.add_rank_profile(
        RankProfile(
            "mine",
            first_phase="quality",
            inputs=[("query(age)", "double", "30")],
            functions=[Function("quality", "attribute(price) * 2")],
        )
    )
    model = ROOT / "testdata" / "applications" / "pair.onnxtxt"
    bind = {"x": ["quality", "query(age)"]}
    with pytest.raises(ValueError, match="no profile 'mien'"):
        onnx2expr.convert(model, bind=bind, into="mien").add_to(package, "app", tmp_path)
    for _ in range(2):
        conversion = onnx2expr.convert(model, bind=bind, into="mine", phase="second")
        conversion.add_to(package, "app", tmp_path / "weights")
    package.to_files(tmp_path / "app")
    row = {"attribute(price)": {"type": "double", "cells": [1]}}
    request = {"root": tmp_path / "app", "profile": "mine", "unsent": True, "rows": [row]}
    (answer,) = ask_vespa(request | {"functions": ["pair_rank_score"]})
    assert answer["rows"][0]["pair_rank_score"]["cells"] == [302]
    assert "pair_rank_score" in answer["properties"]["vespa.rank.secondphase"]


@pytest.mark.parametrize(
    ("name", "phase", "size"), [("mlp_relu_ts13", "second", 24), ("ranker_nan_xgb", "first", 8)]
)
def test_a_pyvespa_package_deploys_and_scores(tmp_path, name, phase, size):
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
    package.to_files(tmp_path / "app")

    cells = [x if np.isfinite(x) else "NaN" for x in tensor(name, "input_0.pb").ravel().tolist()]
    request = {
        "root": str(tmp_path / "app"),
        "profile": "ranker",
        "functions": [conversion.score_function],
        "rows": [{"attribute(row)": {"type": field_type, "cells": cells}}],
    }
    (answer,) = ask_vespa(request)
    assert conversion.score_function in answer["properties"][f"vespa.rank.{phase}phase"]
    score = answer["rows"][0][conversion.score_function]["cells"][0]
    assert score == pytest.approx(tensor(name, "output_0.pb").item(), abs=1e-4)


def test_a_pyvespa_package_gets_the_field_of_a_precomputed_model(tmp_path):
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
    )
    conversion.add_to(package, "app", tmp_path / "weights")
    package.to_files(tmp_path / "app")
    assert "ranker_precomputed_7" in [each.name for each in package.schema.document.fields]
    request = {"root": str(tmp_path / "app"), "profile": "ranker", "functions": [], "rows": []}
    (answer,) = ask_vespa(request)
    assert "ranker_is_precomputed" in answer["properties"]["vespa.match.feature"]
