"""Builds the wheel and the relocatable archive: package.py PROGRAM ENVIRONMENT DESTINATION."""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bundle import ROOT, make_bundle, output


def main(program: Path, environment: Path, destination: Path) -> None:
    name = f"onnx2expr-{output(program, '--version').split()[1]}-linux-{platform.machine()}"
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        make_bundle(program, environment, Path(scratch) / name)
        shutil.make_archive(str(destination / name), "gztar", scratch, name)
    settings = {"PROGRAM": program, "ENVIRONMENT": environment}
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", f"-w{destination}"]
    command += [f"-Ccmake.define.ONNX2EXPR_{key}={value}" for key, value in settings.items()]
    subprocess.run([*command, ROOT], check=True)
    print(*sorted(destination.iterdir()), sep="\n")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
