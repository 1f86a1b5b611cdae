"""Converts ONNX models and boosted trees into Vespa ranking expressions."""

from ._analysis import (
    ComparedModel,
    Comparison,
    Contribution,
    ExplainedHit,
    Explanation,
    FeatureChange,
    QueryChange,
    compare,
    explain,
)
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
    "ComparedModel",
    "Comparison",
    "Constant",
    "Contribution",
    "Conversion",
    "ConversionError",
    "ConversionWarning",
    "Diagnostic",
    "Evaluation",
    "ExplainedHit",
    "Explanation",
    "Feature",
    "FeatureChange",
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
    "QueryChange",
    "Removal",
    "UsageError",
    "Verification",
    "WritingOptions",
    "build",
    "compare",
    "convert",
    "evaluate",
    "evaluate_expression",
    "explain",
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
