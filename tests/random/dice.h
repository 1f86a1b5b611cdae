#pragma once

#include <random>
#include <string>
#include <vector>

namespace onnx2expr::test {

/// Choices that a seed repeats with any standard library.
class Dice {
 public:
  using Words = std::vector<std::string>;

  explicit Dice(unsigned seed) : random_(seed) {}

  bool chance(double odds) { return random_() % 10'000 < static_cast<unsigned>(odds * 10'000); }
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  std::string pick(const Words& words) { return words[below(words.size())]; }
  std::string digit() { return std::to_string(1 + below(9)); }

 private:
  std::mt19937 random_;
};

inline std::string with_crlf(std::string text) {
  for (std::size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 2))
    text.insert(at, "\r");
  return text;
}

}  // namespace onnx2expr::test
