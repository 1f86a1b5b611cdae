#include <iostream>

#include "apps/cli/commands.h"
#include "importer/request/option_table.h"

namespace onnx2expr::cli {

int run_keywords() {
  using importer::Option;
  std::string converting;
  std::string writing;
  std::string flags;
  for (const Option& option : importer::option_table()) {
    if (!option.is_for_conversion() && option.group != Option::Group::output) continue;
    (option.is_for_conversion() ? converting : writing) +=
        fmt::format("    {}: {}{}\n", option.keyword,
                    option.key == "package" ? "ApplicationPackage | " : "", option.python_type);
    if (option.form == Option::Form::flag)
      flags +=
          fmt::format("    \"{}\": {},\n", option.keyword, option.is_negated ? "True" : "False");
  }
  std::cout << fmt::format(
      R"("""The options as keywords. This is the output of `onnx2expr python-keywords`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._types import ApplicationPackage, PathLike


class Options(TypedDict, total=False):
    """How to convert a model. Each has the meaning of the command's option of a like name."""

{}

class WritingOptions(Options, total=False):
{}

FLAG_DEFAULTS = {{
{}}}
)",
      converting, writing, flags);
  return 0;
}

}  // namespace onnx2expr::cli
