"""The installed library, the archive and the wheel, each used from outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, blocks_of
from judge import number, ranked

MODEL = ROOT / "testdata" / "corpus" / "mlp_relu_ts13" / "model.onnx"
BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def packages():
    folder = ROOT / "build" / "packages"
    shutil.rmtree(folder, ignore_errors=True)
    run(blocks_of("docs/install.md", "sh")[1], shell=True, cwd=ROOT)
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


def test_the_archive_runs_on_the_glibc_of_the_wheels_tag(packages, tmp_path):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    (program,) = tmp_path.glob("*/bin/onnx2expr")
    (loader,) = Path(sys.base_prefix).glob("*/sysroot/lib64/ld-2.28.so")
    command = [loader, "--inhibit-cache", "--library-path", loader.parent, program]
    assert "64 of 64 rows agree" in run(*command, "verify", MODEL, env=BARE)


def test_the_wheel_has_a_true_tag_and_every_licence(packages):
    (wheel,) = packages.glob("*.whl")
    audit = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    (needed,) = re.findall(r'consistent with the following platform tag: "manylinux_2_(\d+)', audit)
    (tagged,) = re.findall(r"manylinux_2_(\d+)", wheel.name)
    assert int(needed) <= int(tagged)
    run(sys.executable, "-m", "twine", "check", "--strict", wheel)
    assert wheel.name.split("-")[1] == run(BUILD / "onnx2expr", "--version").split()[1]

    files = [Path(name) for name in zipfile.ZipFile(wheel).namelist()]
    libraries = {file.name.split(".so")[0] for file in files if file.parent.name == "lib"}
    assert {"libgcc_s", "libonnxruntime"} < libraries
    licensed = {
        Path(*file.parts[4:5]).name
        for file in files
        if file.parts[2:4] == ("share", "licenses") and len(file.parts) > 5 and file.name != "SPDX"
    }
    owners = {
        Path(file).name.split(".so")[0]: record["name"]
        for path in Path(sys.base_prefix, "conda-meta").glob("*.json")
        for record in [json.loads(path.read_text())]
        if record["name"] in licensed
        for file in record["files"]
    }
    assert {name.removesuffix("-onnx2expr") for name in libraries} <= owners.keys()


by_hand = pytest.mark.skipif("FROM_SOURCE" not in os.environ, reason="it compiles everything again")


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    "source", ["wheel", pytest.param("git", marks=by_hand), pytest.param("clone", marks=by_hand)]
)
def test_the_example_serves_its_predictions_from_a_fresh_environment(source, packages, tmp_path):
    wanted = {
        "wheel": [f"{next(packages.glob('*.whl'))}[vespa]"],
        "git": [f"git+{ROOT.as_uri()}", "pyvespa"],
        "clone": [".[vespa]"],
    }[source]
    pip, *arguments = shlex.split(blocks_of("docs/install.md", "sh")[0], comments=True)
    arguments.remove(".[vespa]")
    arguments += [*wanted, "--quiet", "--no-compile", "lightgbm", "pandas", "scikit-learn"]
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = tmp_path / "venv" / "bin"
    run(tools / pip, *arguments, cwd=ROOT, env=os.environ | BARE)
    assert run(tools / "onnx2expr", "--version", env=BARE) == run(BUILD / "onnx2expr", "--version")

    report = """
hits.loc[:9, "price"] = np.nan
hits.assign(prediction=model.predict_proba(hits)[:, 1])[:200].to_csv("hits.csv", index=False)"""
    example = blocks_of("docs/python.md", "python")[0]
    run(tools / "python", "-c", example + report, cwd=tmp_path, env=BARE)
    hits = [line.split(",") for line in (tmp_path / "hits.csv").read_text().split()[1:]]
    rows = [
        {
            "bm25(title)": number(float(text)),
            "attribute(price)": number(float(price) if price else "NaN"),
        }
        for text, price, _ in hits
    ]
    predictions = [float(hit[2]) for hit in hits]
    assert len(set(predictions)) > 50
    assert ranked(tmp_path / "shop", "hybrid", "second", rows) == pytest.approx(predictions)
