#pragma once

#include "importer/boosters/training.h"

namespace onnx2expr::importer {

/// Gives each feature the categories that the file or a vocabulary has for it, with the type of its
/// source. Throws Error.
void settle_categories(Booster& booster, const Training& training);

}  // namespace onnx2expr::importer
