#pragma once

/// Everything that an operator's formula is written in.

// IWYU pragma: begin_exports
#include "importer/builder/arithmetic.h"
#include "importer/builder/cast.h"
#include "importer/builder/cellwise.h"
#include "importer/builder/contraction.h"
#include "importer/builder/indexing.h"
#include "importer/builder/reduction.h"
#include "importer/builder/value.h"
#include "importer/builder/views.h"
// IWYU pragma: end_exports
