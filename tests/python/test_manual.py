"""The manual's examples, on a model and an application that have the names which they use.

Those that show their output are run by docs_test.cpp.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from vespa.package import ApplicationPackage

MODEL = """<ir_version: 8, opset_import: ["": 18]>
g (float[batch,{features}] X, float[batch,384] doc, float[batch,384] doc_features,
   float[batch,{size}] history) => (y) {{
  all = Concat <axis = 1> (X, doc, doc_features, history)
  y = ReduceSum(all)
}}"""

SCHEMA = """schema doc { document doc {
  field title type string { indexing: index }
  field price type double { indexing: attribute }
  field embedding type tensor<bfloat16>(x[384]) { indexing: attribute }
} }"""


def blocks(page, language):
    found = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "ranker.onnx": MODEL.format(features=3, size=2),
        "models/ctr.onnx": MODEL.format(features=2, size="history"),
        "app/schemas/doc.sd": SCHEMA,
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_the_commands_of_the_readme_add_a_profile():
    booster = (ROOT / "testdata/boosters/lightgbm_rank.txt").read_text()
    Path("trees.txt").write_text(booster.replace("a b unused c", "bm25(title) price unused now"))

    for command in re.findall("^onnx2expr .*", "".join(blocks("README.md", "sh")), re.MULTILINE):
        subprocess.run(command, shell=True, check=True)
    assert "bm25(title)" in Path("app/schemas/doc/ranker.profile").read_text()
    assert "attribute(price)" in Path("app/schemas/doc/trees.profile").read_text()


def test_the_project_builds_and_passes_the_ci_step():
    Path("onnx2expr.toml").write_text(blocks("docs/cli.md", "toml")[0])
    subprocess.run(["onnx2expr", "build"], check=True)
    assert "second-phase" in Path("app/schemas/doc/ctr.profile").read_text()
    (arguments,) = re.findall(r'onnx2expr" (.*)\'', blocks("docs/cli.md", "yaml")[0])
    subprocess.run(["onnx2expr", *arguments.split()], check=True)


def test_the_python_example_adds_a_profile():
    package = ApplicationPackage(name="doc")
    exec(blocks("docs/library.md", "python")[0], {"application_package": package})
    assert "ranker" in package.get_schema("doc").rank_profiles


def test_the_cpp_example_prints_a_profile():
    include, body = blocks("docs/library.md", "cpp")[0].split("\n\n", 1)
    Path("main.cpp").write_text(f"#include <iostream>\n{include}\nint main() {{\n{body}}}\n")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(generator LANGUAGES CXX)\n"
        "add_executable(generator main.cpp)\n" + blocks("docs/library.md", "cmake")[0]
    )
    search = f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'prefix'};{sys.base_prefix}"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "prefix"], check=True)
    subprocess.run(["cmake", "-S.", "-Bbuild", "-GNinja", search], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    assert "attribute(embedding)" in subprocess.check_output("build/generator", text=True)
