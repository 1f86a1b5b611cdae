"""Models in all the forms that a caller may have them."""

import math
import os
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from ._messages import usage_error


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class Booster(Protocol):
    """A trained model of LightGBM, XGBoost or CatBoost, or one of their estimators."""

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


def saved(booster: Any, name: str, **options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(os.path.join(folder, name), **options)
        return Path(folder, name).read_bytes()


def content_of(model: Any) -> bytes:
    """Libraries are told by name, so that none has to be installed."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "lightgbm" in libraries:
        booster = model.booster_ if hasattr(model, "fit") else model
        return str(booster.model_to_string()).encode()
    if "xgboost" in libraries:
        missing = getattr(model, "missing", None)
        if missing is not None and not math.isnan(missing):
            raise usage_error(
                f"the estimator takes {missing} for missing, which its file does not say",
                "convert its get_booster(), and bind features that are NaN in place of that",
            )
        return saved(model, "model.ubj")
    if "catboost" in libraries:
        if model.get_cat_feature_indices():
            raise usage_error(
                "a CatBoost model does not hold the texts of its categories",
                "convert the file of save_model(FILE, format='json', pool=POOL)",
            )
        return saved(model, "model.json", format="json")
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    raise TypeError(
        f"a {type(model).__name__} is not a path, bytes, a ModelProto, or a model of LightGBM, "
        "XGBoost or CatBoost; export it to ONNX first"
    )


def model_file(model: Model) -> ModelFile:
    if isinstance(model, str | os.PathLike):
        return ModelFile(path=Path(model))
    is_bytes = isinstance(model, bytes | bytearray | memoryview)
    return ModelFile(content=bytes(model) if is_bytes else content_of(model))  # type: ignore[arg-type]
