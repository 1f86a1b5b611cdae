#pragma once

/// The primitives, and the types behind them that the installed headers leave opaque.

// IWYU pragma: begin_exports
#include "expr/ir/graph.h"
#include "expr/ir/range.h"
#include "importer/builder/layout.h"
#include "importer/builder/open_sizes.h"
#include "importer/builder/primitives.h"
#include "importer/data/array.h"
#include "importer/data/budget.h"
// IWYU pragma: end_exports
