#pragma once

#include "importer/trees/growing_forest.h"

namespace onnx2expr::importer {

/// The same sum by trees that are no deeper than Vespa's parsers allow.
///
/// A subtree that is cut off leaves a zero behind, and becomes a tree of its own. That one first
/// tests a function which says whether the row gets there. `less` is the test to use for it.
GrowingForest cut_deep_trees(Builder& builder, const GrowingForest& deep, expr::Forest::Test less);

}  // namespace onnx2expr::importer
