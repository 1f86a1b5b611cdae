"""What release 0.2.0 stored keeps working. Add to these tests; never change them."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import xgboost
from conftest import ROOT, members
from judge import number, ranked


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata" / "released" / "0.2.0", tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")


def output_of(arguments, **options):
    return subprocess.check_output(["onnx2expr", *arguments.split()], text=True, **options)


def test_the_project_is_built_again_in_its_package():
    schema = Path("app/schemas/doc.sd").read_bytes()
    built = json.loads(output_of("build --verify --json"))
    assert members(json.loads(Path("build.json").read_text())["models"]) <= members(built["models"])
    output_of("build --check")
    output_of("row.onnx -o app --schema doc")
    assert Path("app/schemas/doc.sd").read_bytes() == schema

    hit = {"bm25(title)": 6.0, "attribute(price)": 80.0}
    rows = [{feature: number(value) for feature, value in hit.items()}]
    columns = [hit[name] for name in Path("app/models/xg-features.txt").read_text().split()]
    trees = xgboost.Booster(model_file="app/models/xg.ubj")
    for profile, phase, expected in (
        ("prod", "second", trees.inplace_predict(np.array([columns]), predict_type="margin")),
        ("fn", "first", lightgbm.Booster(model_file="fn.txt").predict([[6, math.log(81)]])),
        ("row", "first", [140]),
    ):
        served = ranked(Path("app").resolve(), profile, phase, rows)
        assert served == pytest.approx(list(expected), rel=1e-6)


def test_bindings_that_contradict_the_feature_list_are_refused():
    retrained = ROOT / "testdata" / "bindings" / "features_file" / "retrained"
    shutil.copytree(retrained, "app/models", dirs_exist_ok=True)
    result = subprocess.run(["onnx2expr", "build"], capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "-features.txt says that this column is" in result.stderr


def test_documents_that_were_fed_stay_valid():
    output_of("build")
    fed = output_of("feed", input=Path("documents.jsonl").read_text())
    assert json.loads(fed) == json.loads(Path("fed.jsonl").read_text())


def test_json_keeps_its_members():
    now = json.loads(output_of("verify tower.onnx --json"))
    assert members(json.loads(Path("verification.json").read_text())) <= members(now)
    shutil.rmtree("app")
    Path("onnx2expr.toml").unlink()
    shutil.copytree(ROOT / "testdata" / "bindings" / "features_file" / "app", "app")
    now = json.loads(output_of("migrate app --model xg --json"))
    then = json.loads(Path("migration.json").read_text())
    # A booster had no estimates then.
    then["models"][0] |= {"onnx_microseconds": 1.0, "expression_microseconds": 1.0}
    assert members(then) <= members(now)
