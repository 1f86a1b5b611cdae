#include <system_error>

#include <catch2/catch_test_macros.hpp>

#include "tests/support/shell.h"

namespace onnx2expr::test {

TEST_CASE("A child process that hangs fails its test") {
  using namespace std::chrono_literals;
  CHECK_THROWS_AS(shell("sleep 600 | cat", source_folder, 1s), std::system_error);
  CHECK_THROWS_AS(Conversation({"sleep", "600"}, ".", 100ms).ask("?"), std::system_error);
  CHECK(Conversation({"cat"}).ask("hello") == "hello\n");
  const Finished finished = shell("echo out; echo err >&2; exit 3");
  CHECK(finished.status == 3);
  CHECK(finished.out + finished.err == "out\nerr\n");
}

}  // namespace onnx2expr::test
