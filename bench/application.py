"""An application that Vespa's own code deploys and ranks with. See docs/testing.md#the-backend."""

import argparse
import atexit
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SERVICES = Path(__file__).parent.parent / "docs/examples/start/shop/services.xml"


class VespaError(Exception):
    """Vespa could not deploy or run something."""


class Conversation:
    """A program that answers each line of JSON with another."""

    def __init__(self, command: list[str | Path], environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=environment
        )
        atexit.register(self.process.communicate)

    def ask(self, request: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if failure := answer.get("error") or answer.get("refused"):
            raise VespaError(failure)
        return answer


class Tools:
    """onnx2expr, Vespa's deployment code beside it in the build, and the backend."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.program: Path = arguments.program.resolve()
        judge = self.program.parent / "tests" / "judge"
        self.judge = Conversation(
            ["java", "-classpath", f"{judge}:{judge}/jars/*", "Judge"], dict(os.environ)
        )
        # As in Vespa, OpenBLAS has one thread and chooses its own kernels.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        environment.pop("OPENBLAS_CORETYPE", None)
        self.backend = Conversation([arguments.backend], environment)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path, help="onnx2expr, in its build folder")
    parser.add_argument("backend", type=Path, help="a program built on Vespa's rank framework")
    parser.add_argument("--only", default="", help="part of a model's name")
    return parser


@dataclass
class Timing:
    microseconds: float
    setup_seconds: float
    megabytes: float
    scores: list[float]


def check_scores(timings: list[Timing], tolerance: float) -> None:
    for each in timings[1:]:
        np.testing.assert_allclose(each.scores, timings[0].scores, tolerance, tolerance)


class Application:
    """A package with the schema `doc`, whose attributes have these types."""

    def __init__(self, tools: Tools, folder: Path, fields: dict[str, str]) -> None:
        self.tools = tools
        self.root = folder / "app"
        shutil.rmtree(self.root, ignore_errors=True)
        (self.root / "schemas/doc").mkdir(parents=True)
        shutil.copy(SERVICES, self.root)
        lines = [
            f"field {name} type {kind} {{ indexing: attribute }}" for name, kind in fields.items()
        ]
        schema = ["schema doc {", "document doc {", *lines, "}", "}"]
        (self.root / "schemas/doc.sd").write_text("\n".join(schema))

    def convert(self, name: str, model: Path, *options: str, program: Path | None = None) -> None:
        place = ["-o", self.root, "--schema", "doc", "--name", name]
        command = [program or self.tools.program, model, *place, *options]
        subprocess.run([*map(str, command), "--quiet"], check=True, stdout=subprocess.DEVNULL)

    def add_profile(self, name: str, expression: str, *statements: str, parent: str = "") -> None:
        head = f"rank-profile {name}{parent and ' inherits '}{parent} {{"
        lines = [head, *statements, f"first-phase {{ expression: {expression} }}", "}"]
        (self.root / f"schemas/doc/{name}.profile").write_text("\n".join(lines))

    def add_file(self, file: Path, folder: str) -> None:
        (self.root / folder).mkdir(exist_ok=True)
        shutil.copy(file, self.root / folder)

    def time(self, profiles: list[str], documents: list[Any], query: Any = None) -> list[Timing]:
        """The profiles take turns on the same attributes."""
        request = {"root": self.root, "profile": "default", "functions": [], "backend": True}
        config = self.tools.judge.ask(request)["backend"]
        job = {"application": config, "documents": documents, "query": query or {}}
        return [
            Timing(
                each["nanoseconds"] / 1000,
                each["setup_seconds"],
                each["bytes"] / 1e6,
                [float(score) for score in each["scores"]],
            )
            for each in self.tools.backend.ask(job | {"time": profiles, "verify": False})["times"]
        ]
