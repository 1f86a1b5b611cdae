"""Models in all the forms that a caller may have them."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from ._trained import content_of


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class Booster(Protocol):
    """A trained model of LightGBM, XGBoost, CatBoost or scikit-learn."""

    def predict(self, *arguments: Any, **options: Any) -> Any: ...


Model: TypeAlias = str | os.PathLike[str] | bytes | ModelProto | Booster


@dataclass(frozen=True)
class ModelFile:
    """A model in a file, in memory, or both: then the file counts for as long as it is the same."""

    path: Path | None = None
    content: bytes | None = field(default=None, repr=False)

    def held(self, folder: Path) -> "ModelFile":
        """The same model, whatever becomes of its file."""
        if self.content is not None or self.path is None or not (folder / self.path).is_file():
            return self
        return replace(self, content=(folder / self.path).read_bytes())

    def usable_path(self, folder: Path) -> Path | None:
        """External weights are found only beside a file."""
        if self.path is None or self.content is None:
            return self.path
        file = folder / self.path
        return self.path if file.is_file() and file.read_bytes() == self.content else None


def model_file(model: Model, sample: Any = None) -> ModelFile:
    if isinstance(model, str | os.PathLike):
        return ModelFile(path=Path(model))
    if isinstance(model, bytes | bytearray | memoryview):
        return ModelFile(content=bytes(model))
    return ModelFile(content=content_of(model, sample))
