#pragma once

#include "importer/bind/rank_inputs.h"

namespace onnx2expr::importer {

/// Says what each attribute that has no default does to `roots` when it is not set.
void remark_on_unset_attributes(Context& context, const RankInputs& features,
                                const expr::Ids& roots);

}  // namespace onnx2expr::importer
