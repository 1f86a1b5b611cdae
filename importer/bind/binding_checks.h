#pragma once

#include "importer/bind/binding_rule.h"
#include "importer/graph/context.h"

/// The cases in which the binding rule would have to guess. Each function throws an Error that
/// names the `--bind` which settles the matter.
namespace onnx2expr::importer {

/// Every option for an input or a feature must name one that the model has, or one that is gone.
/// Returns those that are gone.
std::set<std::string> check_option_names(const BindingRule& rule, Remarks& remarks);

/// Each name must have one meaning, and no source may be taken twice.
void check_meanings(const BindingRule& rule, Remarks& remarks);

/// A row that is bound as a whole must agree with the names that the file has for its columns.
void check_row(const BindingRule& rule);

/// A model that is already written must keep its sources, unless the request changes them.
void check_against_earlier(const BindingRule& rule);

}  // namespace onnx2expr::importer
