"""Builds the relocatable archive and the wheel: package.py PROGRAM ENVIRONMENT DESTINATION."""

import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# These are compiled into the program.
HEADER_PACKAGES = {
    "cli11",
    "eigen",
    "libboost-headers",
    "magic_enum",
    "nlohmann_json",
    "tomlplusplus",
    "xxhash",
}
COMMANDS = ["inspect", "verify", "eval", "build", "feed", "migrate", "ops"]


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def libraries(program: Path, environment: Path) -> dict[str, Path]:
    """The environment's libraries that the program loads, by the names that it asks for."""
    runtime = environment / "lib" / "libonnxruntime.so.1"
    found = {runtime.name: runtime}
    for name, path in re.findall(r"(\S+) => (.+) \(0x", output("ldd", program, runtime)):
        if Path(path).resolve().is_relative_to(environment):
            found[name] = Path(path)
    return found


def copy_licences(files: set[str], environment: Path, destination: Path) -> None:
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in HEADER_PACKAGES and files.isdisjoint(package["files"]):
            continue
        folder = destination / package["name"]
        folder.mkdir(parents=True)
        (folder / "SPDX").write_text(
            f"{package['name']} {package['version']}: {package['license']}\n"
        )
        texts = (
            Path(package.get("extracted_package_dir") or package["link"]["source"])
            / "info/licenses"
        )
        if texts.is_dir():
            shutil.copytree(texts, folder, dirs_exist_ok=True)
        else:
            print(
                f"warning: the package cache has no licence of {package['name']}", file=sys.stderr
            )
    shutil.copy(ROOT / "LICENSE", destination)


def write_documentation(program: Path, share: Path) -> None:
    helps = [output(program, "--help")] + [output(program, each, "--help") for each in COMMANDS]
    flags = sorted(set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", "".join(helps))))
    words = " ".join(COMMANDS + flags)
    manual = output("help2man", "--no-info", "--name=ONNX models as ranking expressions", program)
    for path, text in {
        "man/man1/onnx2expr.1": manual,
        "bash-completion/completions/onnx2expr": f"complete -o default -W '{words}' onnx2expr\n",
        "zsh/site-functions/_onnx2expr": f"#compdef onnx2expr\ncompadd -- {words}\n_files\n",
        "fish/vendor_completions.d/onnx2expr.fish": f"complete -c onnx2expr -a '{words}'\n",
    }.items():
        (share / path).parent.mkdir(parents=True)
        (share / path).write_text(text)


def make_bundle(program: Path, environment: Path, bundle: Path) -> None:
    needed = libraries(program, environment)
    copies = {bundle / "lib" / name: path for name, path in needed.items()}
    for copy, original in (copies | {bundle / "bin" / "onnx2expr": program}).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
        output("patchelf", "--set-rpath", "$ORIGIN/../lib", copy)
    files = {str(path.resolve().relative_to(environment)) for path in needed.values()}
    copy_licences(files, environment, bundle / "share" / "licenses")
    write_documentation(program, bundle / "share")


def make_wheel(bundle: Path, stage: Path, destination: Path) -> None:
    shutil.copytree(ROOT / "apps/python", stage / "apps/python")
    shutil.copytree(bundle, stage / "apps/python/onnx2expr/bundle")
    for name in ("README.md", "LICENSE"):
        shutil.copy(ROOT / name, stage)
    command = '\n[project.scripts]\nonnx2expr = "onnx2expr._program:main"\n'
    (stage / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text() + command)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    output(*pip, "--wheel-dir", destination, stage)
    (wheel,) = destination.glob("*-any.whl")
    tag = f"linux_{platform.machine()}"
    output(sys.executable, "-m", "wheel", "tags", "--remove", "--platform-tag", tag, wheel)


def main(program: Path, environment: Path, destination: Path) -> None:
    name = f"onnx2expr-{output(program, '--version').split()[1]}-linux-{platform.machine()}"
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        make_bundle(program, environment, Path(scratch) / name)
        shutil.make_archive(str(destination / name), "gztar", scratch, name)
        make_wheel(Path(scratch) / name, Path(scratch) / "stage", destination)
    print(*sorted(destination.iterdir()), sep="\n")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
