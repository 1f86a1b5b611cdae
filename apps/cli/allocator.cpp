// A large model makes millions of small allocations. This replaces `new` and `delete`.
#ifdef ONNX2EXPR_MIMALLOC
#include <mimalloc-new-delete.h>

namespace {

/// By default, freed pages are held for longer than a conversion takes.
[[gnu::constructor]] void return_memory_soon() {
  constexpr long milliseconds = 5;
  mi_option_set_default(mi_option_purge_delay, milliseconds);
}

}  // namespace
#endif
