"""Finding and running the program."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from ._conversion import (
    Constant,
    Conversion,
    Diagnostic,
    Feature,
    Function,
    Input,
    Output,
    from_json,
)

BUNDLED = Path(__file__).parent / "bundle" / "bin" / "onnx2expr"


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class ConversionError(Exception):
    """`status` is the program's exit status, and `diagnostics` name every node in the way."""

    def __init__(self, status: int, diagnostics: list[Diagnostic]) -> None:
        super().__init__(status, diagnostics)
        self.status = status
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics)) or f"onnx2expr ended with {self.status}"


def find_program() -> str:
    program = str(BUNDLED) if BUNDLED.exists() else shutil.which("onnx2expr")
    if program is None:
        raise FileNotFoundError("onnx2expr is not on PATH; install it, or the wheel that has it")
    return program


def main() -> None:
    """The wheel's `onnx2expr` command."""
    os.execv(BUNDLED, ["onnx2expr", *sys.argv[1:]])


def parse_diagnostic(line: str) -> Diagnostic:
    if line.startswith("{"):
        return from_json(Diagnostic, json.loads(line))
    return Diagnostic("error", line)


def convert(
    model: str | os.PathLike[str] | bytes | ModelProto,
    *,
    name: str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    constants: Mapping[str, Any] | None = None,
    max_length: int | None = None,
    bind: Mapping[str, str | Sequence[str]] | None = None,
    types: Mapping[str, str] | None = None,
    cut_rows: bool = False,
    outputs: Sequence[str] = (),
    expose: Sequence[str] = (),
    score: str | None = None,
    phase: Literal["first", "second", "global", "none"] | None = None,
    rerank_count: int | None = None,
    inherits: Sequence[str] = (),
    optimize: bool = True,
    limits: Mapping[str, int] | None = None,
    into: str | None = None,
    extra_constants: int | None = None,
    precompute: bool = False,
    max_stored: int | None = None,
    defaults: Mapping[str, Any] | None = None,
    vocabularies: Mapping[str, str | os.PathLike[str]] | None = None,
) -> Conversion:
    """Converts a model. The options are those of the command line. Raises ConversionError."""
    single = {
        "name": name,
        "max-length": max_length,
        "score": score,
        "phase": phase,
        "rerank-count": rerank_count,
        "into": into,
        "extra-constants": extra_constants,
        "max-stored": max_stored,
    }
    repeated = {"output": outputs, "expose": expose, "inherits": inherits}
    paired: dict[str, Mapping[str, object]] = {
        "dim": dims or {},
        "shape": {key: "x".join(map(str, sizes)) for key, sizes in (shapes or {}).items()},
        "const": {key: json.dumps(value) for key, value in (constants or {}).items()},
        "bind": {
            key: source if isinstance(source, str) else f"[{', '.join(source)}]"
            for key, source in (bind or {}).items()
        },
        "type": types or {},
        "default": {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in (defaults or {}).items()
        },
        "vocabulary": vocabularies or {},
        "limit": limits or {},
    }
    command = [find_program(), "--format=json", "--diagnostics=json"]
    command += [f"--{flag}={value}" for flag, value in single.items() if value is not None]
    command += [f"--{flag}={value}" for flag, values in repeated.items() for value in values]
    command += [f"--{flag}={k}={v}" for flag, pairs in paired.items() for k, v in pairs.items()]
    command += ["--cut-rows"] * cut_rows + ["--no-optimize"] * (not optimize)
    command += ["--precompute"] * precompute
    if isinstance(model, str | os.PathLike):
        # With its folder, a file called "build" or "-x" is not taken for a command or an option.
        file, content = os.path.abspath(model), b""
    else:
        file, content = "-", model if isinstance(model, bytes) else model.SerializeToString()

    result = subprocess.run([*command, file], input=content, capture_output=True, check=False)
    diagnostics = [parse_diagnostic(line.decode()) for line in result.stderr.splitlines()]
    if result.returncode != 0:
        raise ConversionError(result.returncode, diagnostics)
    members = json.loads(result.stdout)
    kinds: dict[str, type] = {
        "inputs": Input,
        "features": Feature,
        "constants": Constant,
        "functions": Function,
        "outputs": Output,
    }
    parts: dict[str, Any] = {
        key: [from_json(kind, each) for each in members[key]] for key, kind in kinds.items()
    }
    return from_json(Conversion, members | parts | {"remarks": diagnostics})
