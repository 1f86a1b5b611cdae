"""Makes a folder that runs anywhere: bundle.py PROGRAM ENVIRONMENT FOLDER."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# These are compiled into the program.
HEADER_PACKAGES = {
    "cli11",
    "eigen",
    "inja",
    "libboost-headers",
    "magic_enum",
    "nlohmann_json",
    "tomlplusplus",
    "xxhash",
}
COMMANDS = ["inspect", "verify", "eval", "build", "feed", "migrate", "ops"]
COMMANDS += ["explain", "compare", "list", "remove"]
CXX_LIBRARY = "libstdc++.so.6"
OWN_CXX_LIBRARY = "libstdc++-onnx2expr.so.6"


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


def licence_texts(package: dict[str, Any]) -> Path:
    return Path(package.get("extracted_package_dir") or package["link"]["source"], "info/licenses")


def copy_licences(files: set[str], environment: Path, destination: Path) -> None:
    records = [json.loads(file.read_text()) for file in (environment / "conda-meta").glob("*.json")]
    packages = {record["name"]: record for record in records}
    for name, package in packages.items():
        if name not in HEADER_PACKAGES and files.isdisjoint(package["files"]):
            continue
        folder = destination / name
        folder.mkdir(parents=True)
        (folder / "SPDX").write_text(f"{name} {package['version']}: {package['license']}\n")
        if "GCC-exception" in package["license"]:
            # These packages have only the exception. patchelf's has the GPL of the same version.
            shutil.copy(environment / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION", folder)
            shutil.copy(licence_texts(packages["patchelf"]) / "COPYING", folder)
        else:
            shutil.copytree(licence_texts(package), folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "LICENSE", destination)


def write_documentation(program: Path, tools: Path, share: Path) -> None:
    helps = [output(program, "--help")] + [output(program, each, "--help") for each in COMMANDS]
    flags = sorted(set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", "".join(helps))))
    words = " ".join(COMMANDS + flags)
    manual = output(
        tools / "perl",
        tools / "help2man",
        "--no-info",
        "--name=models as ranking expressions",
        program,
    )
    for path, text in {
        "man/man1/onnx2expr.1": manual,
        "bash-completion/completions/onnx2expr": f"complete -o default -W '{words}' onnx2expr\n",
        "zsh/site-functions/_onnx2expr": f"#compdef onnx2expr\ncompadd -- {words}\n_files\n",
        "fish/vendor_completions.d/onnx2expr.fish": f"complete -c onnx2expr -a '{words}'\n",
    }.items():
        (share / path).parent.mkdir(parents=True)
        (share / path).write_text(text)


def use_own_cxx_library(file: Path, tools: Path) -> None:
    """Our libstdc++ gets a name and symbol versions of its own.

    So nothing is asked of the system's, and a library that does use that one never meets ours.
    """
    content = re.sub(rb"\0GLIBCXX_(?=\d)", b"\0OWN_CXX_", file.read_bytes())
    file.write_bytes(re.sub(rb"\0CXXABI_(?=\d)", b"\0OWNABI_", content))
    if file.name == OWN_CXX_LIBRARY:
        output(tools / "patchelf", "--set-soname", OWN_CXX_LIBRARY, file)
    output(tools / "patchelf", "--replace-needed", CXX_LIBRARY, OWN_CXX_LIBRARY, file)


def make_bundle(program: Path, environment: Path, bundle: Path) -> None:
    tools = environment / "bin"
    (strip,) = tools.glob("*-linux-gnu-strip")
    needed = libraries(program, environment)
    needed[OWN_CXX_LIBRARY] = needed.pop(CXX_LIBRARY)
    copies = {bundle / "lib" / name: path for name, path in needed.items()}
    for copy, original in (copies | {bundle / "bin" / "onnx2expr": program}).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
        if copy.name in (OWN_CXX_LIBRARY, "libgcc_s.so.1"):
            output(strip, "--strip-debug", copy)
        use_own_cxx_library(copy, tools)
        # Unlike a RUNPATH, this comes before the user's LD_LIBRARY_PATH.
        output(tools / "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy)
    files = {str(path.resolve().relative_to(environment)) for path in needed.values()}
    copy_licences(files, environment, bundle / "share" / "licenses")
    write_documentation(bundle / "bin" / "onnx2expr", tools, bundle / "share")


if __name__ == "__main__":
    make_bundle(*(Path(argument).resolve() for argument in sys.argv[1:]))
