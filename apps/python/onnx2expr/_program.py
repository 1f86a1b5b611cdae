"""Finding and running the program."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._messages import Diagnostic, error_for, parse_diagnostics

BUNDLED = Path(__file__).parent / "bundle" / "bin" / "onnx2expr"
FOUND_DIFFERENCE = 1


def find_program() -> str:
    program = str(BUNDLED) if BUNDLED.exists() else shutil.which("onnx2expr")
    if program is None:
        raise FileNotFoundError("onnx2expr is not on PATH; install this package with pip")
    return program


def main() -> None:
    """The wheel's `onnx2expr` command."""
    os.execv(BUNDLED, ["onnx2expr", *sys.argv[1:]])


def version() -> str:
    return subprocess.check_output([find_program(), "--version"], text=True).split()[1]


def path_argument(path: str | os.PathLike[str]) -> str:
    """A file called "build" or "-x" must not be taken for a command or an option."""
    text = os.fspath(path)
    return os.path.join(".", text) if text.isalpha() or text.startswith("-") else text


@dataclass(frozen=True)
class Outcome:
    output: bytes
    remarks: list[Diagnostic]

    def json(self) -> dict[str, Any]:
        members: dict[str, Any] = json.loads(self.output)
        return members

    def json_with_raw_values(self) -> dict[str, Any]:
        """The same, but the cells of each constant stay the text that they are."""
        texts: list[memoryview] = []

        def set_aside(found: re.Match[bytes]) -> bytes:
            texts.append(memoryview(self.output)[found.start(1) : found.end(1)])
            return b'"values":null'

        members: dict[str, Any] = json.loads(
            re.sub(rb'"values":(\[[^]]*])', set_aside, self.output)
        )
        with_values = [each for each in members["conversion"]["constants"] if "values" in each]
        for constant, text in zip(with_values, texts, strict=True):
            constant["values"] = text
        return members


def run(
    arguments: Sequence[str],
    content: bytes = b"",
    *,
    folder: Path | None = None,
    may_differ: bool = False,
    aliases: Mapping[str, str] | None = None,
) -> Outcome:
    """Raises ConversionError. `aliases` say what messages are to call our temporary files."""
    command = [find_program(), *arguments, "--diagnostics=json"]
    # A pipe would hold a large output twice.
    with tempfile.TemporaryFile() as file:
        result = subprocess.run(
            command, input=content, cwd=folder, stdout=file, stderr=subprocess.PIPE, check=False
        )
        file.seek(0)
        output = file.read()
    errors = result.stderr
    for path, alias in (aliases or {}).items():
        errors = errors.replace(os.fsencode(path), alias.encode())
    diagnostics = parse_diagnostics(errors)
    if result.returncode != 0 and not (may_differ and result.returncode == FOUND_DIFFERENCE):
        raise error_for(result.returncode, diagnostics)
    return Outcome(output, diagnostics)
