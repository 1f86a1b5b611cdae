#include "tests/support/process.h"

#include <array>
#include <climits>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <tuple>

namespace onnx2expr::test {

std::string setting(const char* name, const char* fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? fallback : text;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (fs::temp_directory_path() / "onnx2expr-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

Conversation::Conversation(const std::vector<std::string>& command, const fs::path& folder,
                           reproc::milliseconds timeout)
    : timeout_(timeout) {
  std::signal(SIGPIPE, SIG_IGN);
  reproc::options options;
  options.working_directory = folder.c_str();
  options.redirect.err.type = reproc::redirect::parent;
  options.stop = {{reproc::stop::terminate, std::chrono::seconds(5)},
                  {reproc::stop::kill, reproc::infinite},
                  {}};
  if (const std::error_code error = process_.start(command, options))
    throw std::system_error(error, "cannot start " + command[0]);
}

std::string Conversation::ask(const std::string& line) {
  const auto fail_on = [&](std::error_code error) {
    if (!error) return;
    // A late answer would be taken for that of the next question.
    std::ignore = process_.kill();
    throw std::system_error(error, "the program did not answer");
  };
  const auto wait_for = [&](int event) {
    const auto [events, error] = process_.poll(event, timeout_);
    fail_on(events == 0 && !error ? std::make_error_code(std::errc::timed_out) : error);
  };
  std::vector<std::uint8_t> question(line.begin(), line.end());
  question.push_back('\n');
  for (std::size_t sent = 0; sent < question.size();) {
    wait_for(reproc::event::in);
    // No more than a pipe takes without blocking.
    const auto [count, error] =
        process_.write(&question[sent], std::min<std::size_t>(PIPE_BUF, question.size() - sent));
    fail_on(error);
    sent += count;
  }
  std::string answer;
  for (std::array<std::uint8_t, 65536> buffer{}; !answer.ends_with('\n');) {
    wait_for(reproc::event::out);
    const auto [count, error] = process_.read(reproc::stream::out, buffer.data(), buffer.size());
    fail_on(error);
    answer.append(buffer.begin(), buffer.begin() + count);
  }
  return answer;
}

}  // namespace onnx2expr::test
