"""Installs a conda environment file where there is no conda: bootstrap.py FILE PREFIX [NAME...].

With names, it installs only those packages of the file.
"""

import asyncio
import re
import sys
from pathlib import Path

import rattler
import yaml


async def install(environment_file: Path, prefix: Path, names: list[str]) -> None:
    environment = yaml.safe_load(environment_file.read_text(encoding="utf-8"))
    specifications = {re.split("[ =<>]", each)[0]: each for each in environment["dependencies"]}
    records = await rattler.solve(
        environment["channels"],
        [specifications[name] for name in names or specifications],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
