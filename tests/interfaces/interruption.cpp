// Preloaded into the command, this runs the shell command in INTERRUPTION just before the call of
// rename() whose number is in INTERRUPTED_RENAME.

#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <string>

// NOLINTBEGIN(concurrency-mt-unsafe,cert-env33-c,bugprone-command-processor,readability-inconsistent-declaration-parameter-name)
extern "C" int rename(const char* from, const char* to) noexcept {
  static int calls = 0;
  const char* number = std::getenv("INTERRUPTED_RENAME");
  if (number != nullptr && std::to_string(++calls) == number) {
    ::unsetenv("LD_PRELOAD");
    if (std::system(std::getenv("INTERRUPTION")) != 0) std::abort();
  }
  return ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}
// NOLINTEND(concurrency-mt-unsafe,cert-env33-c,bugprone-command-processor,readability-inconsistent-declaration-parameter-name)
