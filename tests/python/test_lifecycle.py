"""Listing, replacing and removing models, and what happens to the user's files on the way."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import onnx
import onnx2expr
import pytest
from conftest import CORPUS, ROOT, model_text
from lifecycle import PRICE, files, run, served, start_application, train

SCHEMA = Path("app/schemas/doc.sd")
BIND = "--bind 'x=[attribute(price)]' -o app"
PROFILES = """    rank-profile base {
        first-phase { expression: attribute(price) + 1 }
    }
    rank-profile prod inherits base {
        second-phase {
            expression: attribute(price) * 100  # Ours.
        }
    }
"""
SERVING = """    onnx-model net {
        file: files/net.onnx
        input x: row
    }

    rank-profile a {
        function row() { expression: tensor<float>(d0[1],d1[1]):[[attribute(price)]] }
        second-phase { expression: sum(onnx(net).y) }
    }
    rank-profile b {
        function row() { expression: tensor<float>(d0[1],d1[1]):[[2 * attribute(price)]] }
        second-phase { expression: sum(onnx(net)) }
    }
"""
PROJECT = """package = "app"

[[model]]
file = "m.onnx"
bind.x = ["attribute(price)"]
into = "prod"
phase = "second"
rerank-count = 50
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start_application(PROFILES + SERVING)
    train("m.onnx", 2)
    train("n.onnx", 5)
    train("app/files/net.onnx", 7)


def edit(old, new, file=SCHEMA):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_phase_that_uses_the_score_is_the_users():
    Path("onnx2expr.toml").write_text(PROJECT)
    run("build")
    edit("expression: m_rank_score", "expression: ruled")
    edit("rerank-count: 50", "rerank-count: 70")
    edit(
        "prod inherits m {", "prod inherits m {\nfunction ruled() { expression: m_rank_score + 1 }"
    )
    edited = SCHEMA.read_bytes()
    run("build --check")
    train("m.onnx", 4)
    run("build")
    assert SCHEMA.read_bytes() == edited
    assert served("prod") == 4 * PRICE + 1

    edit("= 50", "= 60", Path("onnx2expr.toml"))
    assert "rerank-count of 'prod' is not 60" in run("build --check", 1).stderr
    run("build")
    assert SCHEMA.read_bytes() == edited.replace(b"count: 70", b"count: 60")
    refusal = run("remove m -o app", 2).stderr
    assert "doc.sd:9: ruled of the profile 'prod' calls m_rank_score" in refusal
    assert "was attribute(price) * 100" in refusal


@pytest.mark.parametrize("has_own_phase", [False, True])
def test_a_child_keeps_its_ranking_unless_it_is_asked_for(has_own_phase):
    target = "prod" if has_own_phase else "base"
    edit("    onnx-model", f"    rank-profile by_price inherits {target} {{}}\n    onnx-model")
    before = files()
    command = f"m.onnx {BIND} --into {target} --phase second"
    refusal = run(command, 2).stderr
    assert "inherits it: 'by_price'\n" in refusal
    assert f"--inherits {target}" in refusal
    assert "--with-children" in refusal
    assert files() == before
    run(command + " --with-children")
    assert served("by_price") == 2 * PRICE
    run(command)


@pytest.mark.parametrize("order", list(itertools.permutations("mno")))
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_models_go_in_any_order_and_leave_every_byte(order, line_end):
    train("o.onnx", 9)
    odd = "    rank-profile odd  inherits base ,other{match-features inherits base {now}}\n"
    edit(SERVING, "    rank-profile other {}\n" + odd)
    SCHEMA.write_bytes(SCHEMA.read_bytes().replace(b"\n", line_end.encode()))
    before = files()
    factors = {"m": 2, "n": 5, "o": 9}
    for name, options in zip(factors, ("--rerank-count 9", "--expose h", ""), strict=True):
        run(f"{name}.onnx {BIND} --into odd --phase second {options}")
    for name in order:
        run(f"remove {name} -o app --schema doc")
        del factors[name]
        assert served("odd") == (list(factors.values())[-1] * PRICE if factors else None)
    assert files() == before


def test_removing_takes_only_its_own_entry_out_of_the_project():
    other = (
        '\n# Keep this.\n[[model]]\nfile = "n.onnx"\n[model.bind]\nx = [\n"attribute(price)",\n]\n'
    )
    Path("onnx2expr.toml").write_text(PROJECT + other)
    run("build")
    os.chdir("app")
    removal = onnx2expr.remove("n", ".")
    os.chdir("..")
    assert removal.edited == ["../onnx2expr.toml"]
    assert Path("onnx2expr.toml").read_text() == PROJECT + "\n# Keep this.\n"
    assert [path.name[0] for path in Path("app/constants").iterdir()] == ["m"]
    run("build --check")


def test_what_inherits_or_reads_a_model_holds_it():
    run(f"m.onnx {BIND}")
    run("n.onnx -o app --bind 'x=[m_rank_score]'")
    edit("    onnx-model", "    rank-profile mine inherits m {}\n    onnx-model")
    before = files()
    refusal = run("remove m -o app", 2).stderr
    assert "the profile 'mine' inherits 'm'" in refusal
    assert "the model 'n' reads m_rank_score" in refusal
    assert "did not write the profile 'prod'" in run("remove prod -o app", 2).stderr
    assert "the models are 'm', 'n'" in run("remove x -o app", 2).stderr
    assert files() == before


def test_a_stored_field_stays():
    shutil.copy(CORPUS / "svr_rbf_skl" / "model.onnx", "svr.onnx")
    run(f"svr.onnx -o app --precompute --bind 'X=[{'attribute(price),' * 7}1]'")
    assert "no longer reads the field 'svr_precomputed_" in run("remove svr -o app").stderr
    assert "field svr_precomputed_" in SCHEMA.read_text()


@pytest.mark.parametrize(("release", "kept"), [("0.1.0", {"net"}), ("0.2.0", {"xg"})])
def test_the_models_of_earlier_releases_can_be_removed(release, kept):
    shutil.rmtree("app")
    shutil.copytree(ROOT / "testdata" / "released" / release, ".", dirs_exist_ok=True)
    for model in onnx2expr.list_models("app").models:
        # The user's own phases call those that are kept.
        run(f"remove {model.name} -o app", 2 if model.name in kept else 0)
    assert {model.name for model in onnx2expr.list_models("app").models} == kept
    constants = [*Path("app").rglob("*.tbf"), *Path("app").rglob("*-*.json")]
    assert {path.name.split("-")[0] for path in constants} <= kept
    served("default", "first")


def test_a_phase_that_an_earlier_release_added_goes_with_a_warning():
    before = files()
    run(f"m.onnx {BIND} --into base --phase global --with-children")
    profile = Path("app/schemas/doc/m.profile")
    lines = profile.read_text().splitlines(keepends=True)
    profile.write_text("".join(line for line in lines if "# Edited: " not in line))
    assert "kept no record" in run("remove m -o app").stderr
    assert files() == before


def test_a_migrated_model_has_its_constants_once_and_goes_back_to_onnx():
    before = files()
    run("migrate app --all")
    assert len(list(Path("app/constants").iterdir())) == 1
    train("app/files/net.onnx", 8)
    run("build")
    assert len(list(Path("app/constants").iterdir())) == 1
    assert [served("a"), served("b")] == [8 * PRICE, 16 * PRICE]
    train("app/files/net.onnx", 7)
    run(f"m.onnx {BIND} --into a --phase second")
    assert "remove 'net'" in run("remove net_a -o app", 2).stderr
    run("remove net -o app")
    run("remove m -o app")
    assert files() == before


def test_a_stale_model_gets_one_message():
    Path("onnx2expr.toml").write_text(PROJECT)
    run("build")
    train("m.onnx", 4)
    (error,) = [
        each
        for each in map(json.loads, run("build --check --diagnostics json", 1).stderr.splitlines())
        if each["severity"] == "error"
    ]
    assert "the model 'm' is stale: its file m.onnx has changed" in error["message"]


def test_the_cost_of_a_phase_counts_all_that_it_reaches():
    layers = " ".join(f"h{i + 1} = MatMul(h{i}, w) " for i in range(20))
    heavy = f"""(float[1,1] x) => (float[1,1] y) <int64[2] s = {{500, 500}}> {{
        w = Expand(x, s) h0 = Identity(w) {layers} y = ReduceSum(h20) }}"""
    onnx.save(onnx.parser.parse_model(model_text(heavy).decode()), "app/files/net.onnx")
    edit(
        "sum(onnx(net).y) }", "cross + bm25(t) }\nfunction cross() { expression: sum(onnx(net).y) }"
    )
    edit("document doc {", "document doc { field t type string { indexing: index }")
    command = "m.onnx -o app --into a --bind 'x=[cross]'"
    assert "the rest is in onnx(net)" in run(command + " --max-cost 1000", 4).stderr
    assert "that includes onnx(net)" in run(command).stdout
    run(f"n.onnx {BIND} --into prod --phase second --max-cost 10")

    listing = onnx2expr.list_models("app")
    uses = {model.name: [use["profile"] for use in model.uses] for model in listing.models}
    assert uses == {"m": [], "n": ["prod"], "onnx(net)": ["a", "b"]}
    phases = {(each.profile, each.phase): each for each in listing.phases}
    # No processor does 2.5 billion multiplications in less.
    assert phases["a", "second-phase"].microseconds_per_document > 10_000
    assert phases["a", "second-phase"].unestimated == ["bm25(t)"]
    assert phases["prod", "second-phase"].microseconds_per_document < 10
    Path("app/files/net.onnx").unlink()
    assert onnx2expr.list_models("app").phases[-1].unestimated == ["onnx(net)"]


@pytest.mark.parametrize("command", ["migrate app --all", "build", "remove m -o app"])
def test_the_same_command_completes_what_a_kill_at_any_rename_leaves(command, tmp_path_factory):
    Path("onnx2expr.toml").write_text(PROJECT)
    run("build")
    train("m.onnx", 4)
    edit("= 50", "= 60", Path("onnx2expr.toml"))
    start = shutil.copytree(".", tmp_path_factory.mktemp("start"), dirs_exist_ok=True)
    run(command)
    finished = files()
    for rename in itertools.count(1):
        shutil.rmtree("app")
        shutil.copytree(start, ".", dirs_exist_ok=True)
        if run(command, None, before_rename=rename).returncode == 0:
            break
        # So may the run that takes it back be killed.
        if run(command, None, before_rename=1).returncode != 0:
            run(command)
        assert files() == finished, rename
    assert rename > 4


def test_a_file_that_changes_meanwhile_is_not_overwritten():
    before = files()
    command = f"m.onnx {BIND} --into prod --phase second"
    result = run(command, 5, before_rename=3, do=f"echo '# Mine.' >> {SCHEMA}")
    assert "doc.sd: the file has changed meanwhile" in result.stderr
    assert files() == before | {str(SCHEMA): before[str(SCHEMA)] + b"# Mine.\n"}


def test_an_edited_file_keeps_its_owner_and_mode():
    if os.geteuid() == 0:
        os.chown(SCHEMA, 1234, 4321)
    SCHEMA.chmod(0o640)
    before = SCHEMA.stat()
    run(f"m.onnx {BIND} --into prod")
    after = SCHEMA.stat()
    assert after.st_size != before.st_size
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, 0o100640)


def test_a_schema_that_is_shared_through_a_link_is_not_edited():
    SCHEMA.rename("shared.sd")
    SCHEMA.symlink_to("../../shared.sd")
    before = files()
    for command in (f"m.onnx {BIND} --into prod", "migrate app --all"):
        assert "outside the package" in run(command, 2).stderr
    assert files() == before


@pytest.mark.parametrize(
    ("name", "text", "command", "limit"),
    [
        ("onnx2expr.toml", "a." * 200_000 + "a = 1", "build", "32 levels"),
        ("onnx2expr.toml", "a = " + "[" * 200_000, "build", "256"),
        ("rows.jsonl", '{"x": [' + "1," * 11_000_000, "eval m.onnx --data rows.jsonl", "values"),
        ("rows.csv", "x\n" + "1," * 2_000_000, "eval m.onnx --data rows.csv", "cells"),
    ],
    ids=["keys", "arrays", "json", "csv"],
)
def test_input_past_a_limit_is_refused(name, text, command, limit):
    Path(name).write_text(text)
    assert limit in run(command, 4).stderr


def test_endless_input_is_refused_under_a_cap_and_a_lack_of_memory_is_named():
    def capped(kilobytes, script):
        line = f"ulimit -v {kilobytes}; {script} 2>&1; echo $?"
        return subprocess.check_output(["bash", "-c", line], text=True)

    Path("onnx2expr.toml").write_text(PROJECT)
    endless = "tr '\\0' 1 < /dev/zero"
    hot = model_text("(float[1,9] x) => (y) { y = ReduceSum(x) }")
    Path("hot.onnxtxt").write_bytes(hot)
    edit("document doc {", "document doc { field t type array<string> { indexing: attribute }")
    for script in (
        f"{endless} | onnx2expr eval m.onnx --data /dev/stdin",
        f'(echo -n \'{{"put": "\'; {endless}) | onnx2expr feed',
        "yes | onnx2expr hot.onnxtxt -o app --bind 'x=attribute(t)' --vocabulary x=/dev/stdin",
    ):
        output = capped(2_000_000, script)
        assert "past the limit" in output, output
        assert output.endswith("\n4\n")
    output = capped(1_000_000, "yes | onnx2expr -")
    assert "more memory than there is" in output
    assert output.endswith("\n4\n")
