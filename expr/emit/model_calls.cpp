#include "expr/emit/model_calls.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/hash2/sha1.hpp>

#include "expr/syntax/names.h"

namespace onnx2expr::expr {
namespace {

/// The first eight bytes of the SHA-1, without leading zeros, as Vespa puts them in names.
std::string short_hash(std::string_view text) {
  boost::hash2::sha1_160 sha1;
  sha1.update(text.data(), text.size());
  return fmt::format("{:x}", std::stoull(to_string(sha1.result()).substr(0, 16), nullptr, 16));
}

constexpr std::string_view word_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// Vespa takes the order of the arguments from a Java HashMap of the inputs. Its buckets are
/// visited in turn, and the names in one bucket in the order in which they were declared.
void sort_as_java_hash_map(Names& names) {
  std::uint32_t buckets = 16;
  while (names.size() > buckets / 4 * std::size_t{3}) buckets *= 2;
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    std::uint32_t hash = 0;
    for (const char c : name) hash = (31 * hash) + static_cast<unsigned char>(c);
    return (hash ^ (hash >> 16U)) % buckets;
  });
}

class CallRewriter {
 public:
  explicit CallRewriter(const Program& program) {
    for (const Feature& feature : program.features) {
      if (!feature.type.is_scalar()) inputs_.push_back(feature.name);
    }
    sort_as_java_hash_map(inputs_);
    if (!inputs_.empty()) arguments_ = fmt::format("({})", fmt::join(inputs_, ", "));
  }

  Function rewrite(Function function, bool is_public) {
    Callee& self = callees_[function.name];
    self.type = function.type;
    function.expression = rewrite_calls(function.expression, self.inputs);
    for (const std::string& input : inputs_) {
      if (!is_public || !self.inputs.insert(input).second) continue;
      // Not a factor of 1, which deployment drops from a function that is 0.
      function.expression =
          fmt::format("({}) + min(reduce({}, count), 0)", function.expression, input);
      function.is_forest = false;
    }
    return function;
  }

 private:
  struct Callee {
    Type type;
    std::set<std::string> inputs;
  };

  std::string rewrite_calls(std::string_view text, std::set<std::string>& inputs_read) const {
    std::string result;
    // A generator states its type, so the calls in its body need no ones.
    int depth_in_generator = 0;
    while (!text.empty()) {
      const std::string word(
          text.substr(0, std::max<std::size_t>(text.find_first_not_of(word_characters), 1)));
      text.remove_prefix(word.size());
      if (word == "(" && (depth_in_generator > 0 || result.ends_with("])"))) ++depth_in_generator;
      if (word == ")" && depth_in_generator > 0) --depth_in_generator;
      if (std::ranges::count(inputs_, word) > 0) inputs_read.insert(word);
      const auto callee = callees_.find(word);
      if (callee == callees_.end()) {
        result += word;
        continue;
      }
      const auto& [type, inputs] = callee->second;
      inputs_read.insert(inputs.begin(), inputs.end());
      const bool needs_type = !type.is_scalar() && type.is_dense() && depth_in_generator == 0;
      result += needs_type ? fmt::format("({}{} * {}(1))", word, arguments_, type.to_string())
                           : word + arguments_;
    }
    return result;
  }

  Names inputs_;
  std::string arguments_;
  std::map<std::string, Callee> callees_;
};

}  // namespace

bool can_name_model_input(std::string_view name) {
  // Vespa names a call after the hashes of its arguments, with dots between them. It then misreads
  // a hash that has no letter as the start of a number.
  const std::string hash = short_hash(fmt::format("{0}={0}", name));
  return is_identifier(name) && hash.find_first_of("abcdef") != std::string::npos;
}

std::vector<Function> functions_for_model_file(const Program& program) {
  CallRewriter rewriter(program);
  std::vector<Function> functions;
  for (const Function& function : program.functions) {
    const bool is_public =
        function.name == program.score_function ||
        std::ranges::any_of(program.outputs, [&](const Output& output) {
          return output.function == function.name || output.length_function == function.name;
        });
    functions.push_back(rewriter.rewrite(function, is_public));
  }
  return functions;
}

}  // namespace onnx2expr::expr
