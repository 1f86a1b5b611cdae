"""The manual's examples, on a model and an application that have the names which they use.

Those that show their output are run by docs_test.cpp.
"""

import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, blocks, blocks_of, model_text

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]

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


def test_each_link_leads_somewhere():
    links = [
        (page, *target.partition("#")[::2])
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)]+)\)", re.sub("`[^`]*`", "", page.read_text()))
    ]
    assert len(links) > 50
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), page
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], page


def test_no_page_has_commands_that_nothing_runs():
    counts = {page.name: len(blocks(page.read_text(), "sh")) for page in PAGES}
    del counts["guide.md"]  # test_guide.py finds them all.
    with_commands = {name: count for name, count in counts.items() if count}
    assert with_commands == {
        "README.md": 1,
        "bindings.md": 1,
        "install.md": 3,
        "precompute.md": 1,
        "testing.md": 3,
    }
    in_python = {page.name for page in PAGES if blocks(page.read_text(), "python")}
    assert in_python == {"compare.md", "explain.md", "python.md", "tutorial.md"}


@pytest.mark.parametrize("page", ["explain", "compare"])
def test_the_python_example_prints_a_frame(page, capsys):
    shutil.copytree(ROOT / "docs" / "examples" / "start", ".", dirs_exist_ok=True)
    exec("\n".join(blocks_of(f"docs/{page}.md", "python")), {})
    assert "attribute(price)" in capsys.readouterr().out


def test_a_visit_fills_in_what_an_embedding_gives():
    Path("app/schemas/doc.sd").write_text("""schema doc {
        document doc { field text type string { indexing: summary } }
        field e type tensor<float>(x[384]) { indexing: input text | embed | attribute } }""")
    Path("m.onnx").write_bytes(model_text("(float[384] e) => (y) { s = Sin(e) y = ReduceSum(s) }"))
    Path("visit").write_text(json.dumps({"id": "id:a:doc::1", "fields": {"e": [0.5] * 384}}))
    script = """vespa() { case "$*" in "feed -") cat;; *"[all]") cat visit;; esac; }
        onnx2expr inspect m.onnx -o app --precompute --init >&2; onnx2expr build >&2
    """
    command = script + blocks_of("docs/precompute.md", "sh")[0]
    update = json.loads(subprocess.check_output(["bash", "-eo", "pipefail", "-c", command]))
    (stored,) = update["fields"].values()
    assert pytest.approx(384 * math.sin(0.5)) in stored["assign"]


def test_binding_inner_values_leaves_out_the_towers():
    towers = """(float[1,8] item, float[1,8] user) => (y) {
        item_embedding = Sin(item)  user_embedding = Cos(user)
        both = Mul(item_embedding, user_embedding)  y = ReduceSum(both) }"""
    Path("towers.onnx").write_bytes(model_text(towers))
    profile = subprocess.check_output(blocks_of("docs/bindings.md", "sh")[0], shell=True, text=True)
    assert "attribute(embedding)" in profile
    assert "query(q)" in profile
    assert "sin(" not in profile


def test_the_first_command_adds_a_model():
    shutil.copytree(ROOT / "docs" / "examples" / "start", "docs/examples/start")
    subprocess.run(f"{ROOT}/{blocks_of('README.md', 'sh')[0]}", shell=True, check=True)
    assert "first-phase" in Path("docs/examples/start/shop/schemas/doc/clicks.profile").read_text()


def test_the_program_runs_from_the_clone():
    command = blocks_of("docs/install.md", "sh")[2]
    assert subprocess.check_output(command, shell=True, cwd=ROOT).startswith(b"onnx2expr ")


@pytest.mark.parametrize("command", blocks_of("docs/testing.md", "sh"))
def test_a_long_run_starts(command):
    # The tests that it selects have run already, with other seeds.
    listing = command.split("#")[0].strip() + " --list-tests"
    listed = subprocess.check_output(listing, shell=True, cwd=ROOT, text=True)
    assert re.search(r"^[1-9]\d* matching test case", listed, re.MULTILINE)
    sources = "".join(file.read_text() for file in ROOT.glob("tests/**/random_*.cpp"))
    assert all(f'"{name}"' in sources for name in re.findall(r"(\w+)=", command))


def test_the_project_builds_and_passes_the_ci_step():
    Path("onnx2expr.toml").write_text(blocks_of("docs/cli.md", "toml")[0])
    subprocess.run(["onnx2expr", "build"], check=True)
    assert "second-phase" in Path("app/schemas/doc/ctr.profile").read_text()
    (arguments,) = re.findall(r'onnx2expr" (.*)\'', blocks_of("docs/cli.md", "yaml")[0])
    subprocess.run(["onnx2expr", *arguments.split()], check=True)


def test_the_cpp_example_prints_a_profile():
    include, body = blocks_of("docs/library.md", "cpp")[0].split("\n\n", 1)
    Path("main.cpp").write_text(f"#include <iostream>\n{include}\nint main() {{\n{body}}}\n")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(generator LANGUAGES CXX)\n"
        "add_executable(generator main.cpp)\n" + blocks_of("docs/library.md", "cmake")[0]
    )
    search = f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'prefix'};{sys.base_prefix}"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "prefix"], check=True)
    subprocess.run(["cmake", "-S.", "-Bbuild", "-GNinja", search], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    assert "attribute(embedding)" in subprocess.check_output("build/generator", text=True)
