#pragma once

#include "expr/forests/growing_forest.h"
#include "importer/builder/builder.h"

namespace onnx2expr::importer {

/// The same sum by trees that are no deeper than Vespa's parsers allow.
///
/// A subtree that is cut off leaves a zero behind, and becomes a tree of its own. That one first
/// tests a function which says whether the row gets there.
expr::GrowingForest cut_deep_trees(Builder& builder, const expr::GrowingForest& deep);

}  // namespace onnx2expr::importer
