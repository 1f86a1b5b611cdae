"""Converts ONNX models and boosted trees into Vespa ranking expressions."""

from ._commands import (
    build,
    convert,
    evaluate,
    evaluate_expression,
    inspect,
    list_models,
    migrate,
    operators,
    remove,
    verify,
)
from ._conversion import Conversion
from ._feed import feed
from ._keywords import Options, WritingOptions
from ._messages import ConversionError, ConversionWarning, Diagnostic, UsageError
from ._models import Model
from ._parts import Constant, Feature, Function, Input, Output
from ._program import version
from ._reports import (
    Agreement,
    Build,
    BuiltModel,
    Evaluation,
    File,
    Inspection,
    ListedModel,
    Listing,
    MigratedModel,
    Migration,
    ModelInput,
    Operator,
    PhaseCost,
    Removal,
    Verification,
)

__all__ = [
    "Agreement",
    "Build",
    "BuiltModel",
    "Constant",
    "Conversion",
    "ConversionError",
    "ConversionWarning",
    "Diagnostic",
    "Evaluation",
    "Feature",
    "File",
    "Function",
    "Input",
    "Inspection",
    "ListedModel",
    "Listing",
    "MigratedModel",
    "Migration",
    "Model",
    "ModelInput",
    "Operator",
    "Options",
    "Output",
    "PhaseCost",
    "Removal",
    "UsageError",
    "Verification",
    "WritingOptions",
    "build",
    "convert",
    "evaluate",
    "evaluate_expression",
    "feed",
    "inspect",
    "list_models",
    "migrate",
    "operators",
    "remove",
    "verify",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return version()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
