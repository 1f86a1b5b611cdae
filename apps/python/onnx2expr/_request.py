"""A model with its options, ready for any command."""

import copy
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ._models import Model, ModelFile, model_file
from ._options import keywords_argument
from ._program import Outcome, path_argument, run
from ._pyvespa_folder import schema_of, write_folder
from ._trained import options_of


@dataclass(frozen=True)
class Request:
    model: ModelFile
    options: dict[str, Any]
    package: Any = None
    folder: Path = field(default_factory=Path.cwd)
    """Where its relative paths start."""

    @staticmethod
    def of(model: Model, options: Mapping[str, Any], sample: Any = None) -> "Request":
        others = options_of(model) | {
            key: value for key, value in options.items() if key != "package" and value is not None
        }
        # Only containers are copied, so that a later change of the caller's does not reach them.
        others = {k: copy.copy(v) if isinstance(v, dict | list) else v for k, v in others.items()}
        return Request(model_file(model, sample), others).within(
            options.get("package"), others.get("schema")
        )

    def within(self, package: Any, schema: str | None) -> "Request":
        request = replace(self, package=package)
        if request.is_for_pyvespa:
            schema = schema_of(package, schema).name
        return request.with_options(schema=schema)

    def with_options(self, **options: Any) -> "Request":
        return replace(self, options=self.options | options)

    @property
    def is_for_pyvespa(self) -> bool:
        return not isinstance(self.package, str | os.PathLike | None)

    @property
    def working_folder(self) -> Path | None:
        return self.folder if self.folder.is_dir() else None

    @property
    def label(self) -> str:
        """What the program makes the model's name of."""
        return self.options.get("name") or (self.model.path or Path("model")).stem

    @contextmanager
    def package_folder(self) -> Iterator[Path | None]:
        if not self.is_for_pyvespa:
            yield None if self.package is None else Path(self.package)
            return
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, self.package.name)
            write_folder(self.package, self.options["schema"], self.label, folder)
            yield folder

    def run_in(
        self,
        package: Path | None,
        *arguments: str,
        may_differ: bool = False,
        aliases: Mapping[str, str] | None = None,
    ) -> Outcome:
        path = self.model.usable_path(self.folder)
        aliases = dict(aliases or {})
        if package is not None and self.is_for_pyvespa:
            aliases[str(package)] = package.name
        with keywords_argument(self.options | {"package": package}) as keywords:
            return run(
                [*arguments, keywords, "-" if path is None else path_argument(path)],
                (self.model.content or b"") if path is None else b"",
                folder=self.working_folder,
                may_differ=may_differ,
                aliases=aliases,
            )

    def run(
        self, *arguments: str, may_differ: bool = False, aliases: Mapping[str, str] | None = None
    ) -> Outcome:
        with self.package_folder() as package:
            return self.run_in(package, *arguments, may_differ=may_differ, aliases=aliases)
