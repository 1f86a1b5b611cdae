"""The installed library, the archive and the wheel, each used from outside the checkout."""

import re
import subprocess
import sys
import tarfile

import pytest
from conftest import BUILD, ROOT

MODEL = ROOT / "testdata" / "corpus" / "mlp_relu_ts13" / "model.onnx"
BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    script = ROOT / "apps" / "packaging" / "package.py"
    run(sys.executable, script, BUILD / "onnx2expr", sys.base_prefix, folder)
    return folder


def test_a_generator_builds_against_the_installed_library(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    search = f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{sys.base_prefix}"
    run("cmake", "-S", ROOT / "docs/examples/library", "-B", tmp_path, "-GNinja", search)
    run("cmake", "--build", tmp_path)
    text = '<ir_version: 8, opset_import: ["acme": 1]> g (float[2] x) => (y) { y = acme.Cube(x) }'
    (tmp_path / "cube.onnx").write_text(text)
    profiles = run(tmp_path / "generator", MODEL, tmp_path / "cube.onnx")
    assert profiles.startswith(run(BUILD / "onnx2expr", "--quiet", MODEL))
    assert "f(a)((a * a) * a)" in profiles


def test_the_archive_needs_nothing_of_the_build_environment(packages, tmp_path):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    (bundle,) = tmp_path.iterdir()
    command = [bundle / "bin/onnx2expr", "verify", MODEL]
    result = subprocess.run(
        command, env=BARE | {"LD_DEBUG": "libs"}, capture_output=True, text=True
    )
    assert "64 of 64 rows agree" in result.stdout
    loaded = re.findall(r"calling init: (.*)", result.stderr)
    assert any("libonnxruntime" in path for path in loaded)
    assert not [path for path in loaded if path.startswith((sys.base_prefix, str(ROOT)))]
    assert "schema" in (bundle / "share/man/man1/onnx2expr.1").read_text()
    assert "--bind" in (bundle / "share/bash-completion/completions/onnx2expr").read_text()
    assert (bundle / "share/licenses/libonnx/SPDX").exists()


def test_the_wheel_has_the_program(packages, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", tmp_path]
    run(*pip, next(packages.glob("*.whl")))
    options = {"env": BARE | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}
    script = f"import onnx2expr; print(onnx2expr.convert({str(MODEL)!r}).score_function)"
    assert run(sys.executable, "-c", script, **options) == "model_rank_score\n"
    assert run(tmp_path / "bin/onnx2expr", "--version", **options).startswith("onnx2expr ")
