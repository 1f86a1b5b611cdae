"""What the tests of a model's life in an application share. Each works in the current folder."""

import os
import shutil
import subprocess
from pathlib import Path

import onnx
from conftest import BUILD, ROOT, model_text
from judge import ask_vespa, number

PRICE = 3.0


def run(arguments, status=0, before_rename=None, do="kill -9 $PPID"):
    """With `before_rename`, the shell command `do` runs before the rename of that number."""
    environment = dict(os.environ)
    if before_rename:
        environment |= {
            "LD_PRELOAD": str(BUILD / "tests" / "libinterruption.so"),
            "INTERRUPTED_RENAME": str(before_rename),
            "INTERRUPTION": do,
        }
    command = ["bash", "-c", f"exec onnx2expr {arguments}"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert status is None or result.returncode == status, (arguments, result.stderr)
    return result


def start_application(profiles, fields=""):
    Path("app/schemas").mkdir(parents=True)
    shutil.copy(ROOT / "docs" / "examples" / "trees" / "services.xml", "app")
    price = "field price type double { indexing: attribute }"
    text = f"schema doc {{\n    document doc {{\n        {price}\n{fields}    }}\n{profiles}}}\n"
    Path("app/schemas/doc.sd").write_bytes(text.encode())


def train(file, factor):
    """The score is `factor` times the input, through weights that get a file of their own."""
    weights = ",".join(str(factor * (i == 0) + (i % 2 * 2 - 1) * (i > 0)) for i in range(81))
    graph = f"""(float[1,1] x) => (float[1,1] y) <float[1,81] w = {{{weights}}}> {{
        h = MatMul(x, w) a = Abs(h) s = Sign(h) p = Mul(a, s) y = ReduceSum(p) }}"""
    Path(file).parent.mkdir(exist_ok=True)
    onnx.save(onnx.parser.parse_model(model_text(graph).decode()), file)


def files(folder="."):
    """Each file's bytes, and None for each folder."""
    # Vespa's deployment leaves that folder.
    paths = (path for path in Path(folder).rglob("*") if "models.generated" not in path.parts)
    return {str(path): None if path.is_dir() else path.read_bytes() for path in paths}


def served(profile, phase="second"):
    """A phase's score by Vespa's own code, or None if the profile lacks that phase."""
    request = {"root": Path("app").absolute(), "profile": profile, "functions": [], "rows": []}
    (deployed,) = ask_vespa(request)
    feature = deployed["properties"].get(f"vespa.rank.{phase}phase")
    if feature is None:
        return None
    function = feature.removeprefix("rankingExpression(").removesuffix(")")
    rows = [{"attribute(price)": number(PRICE)}]
    (answer,) = ask_vespa(request | {"functions": [function], "rows": rows})
    return answer["rows"][0][function]["cells"][0]
