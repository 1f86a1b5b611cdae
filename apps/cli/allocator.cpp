// A large model makes millions of small allocations. This replaces `new` and `delete`.
#ifdef ONNX2EXPR_MIMALLOC
#include <mimalloc-new-delete.h>

#include <cerrno>
#include <new>

namespace {

/// By default, freed pages are held for longer than a conversion takes.
[[gnu::constructor]] void return_memory_soon() {
  constexpr long milliseconds = 5;
  mi_option_set_default(mi_option_purge_delay, milliseconds);
}

/// Built as C, it does not find the handler of `new` by itself, and would abort.
[[gnu::constructor]] void call_new_handler() {
  mi_register_error(
      [](int error, void* /*argument*/) {
        if (error != ENOMEM) return;
        if (const std::new_handler handler = std::set_new_handler(nullptr)) handler();
      },
      nullptr);
}

}  // namespace
#endif
