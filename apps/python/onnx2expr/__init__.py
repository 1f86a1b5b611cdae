"""Converts ONNX models into Vespa ranking expressions, by running the onnx2expr program."""

from ._conversion import Constant, Conversion, Diagnostic, Feature, Function, Input, Output
from ._program import ConversionError, convert

__all__ = [
    "Constant",
    "Conversion",
    "ConversionError",
    "Diagnostic",
    "Feature",
    "Function",
    "Input",
    "Output",
    "convert",
]
