#include "importer/bind/written_source.h"

#include "expr/base/error.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/respelling.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using expr::Written;

// The stages after the parser recurse over it.
constexpr std::size_t max_terms = 2000;

class FeatureEnvironment final : public expr::Environment {
 public:
  FeatureEnvironment(const Host& host, const FeatureReader& read) : host_(host), read_(read) {}

  /// A query input that is compared with text must be declared as text.
  void find_texts(const Written& whole) {
    const auto name_of = [](const Written& part) { return expr::to_reference(part).to_string(); };
    const auto is_text = [&](const Written& part) {
      const std::string name = name_of(part);
      return part.kind == Written::Kind::text ||
             (name.starts_with("attribute(") && is_feature(name) && host_.is_text(name));
    };
    const auto compare = [&](const Written& one, const Written& other) {
      if (is_text(one)) texts_.insert(name_of(other));
      if (is_text(other)) texts_.insert(name_of(one));
    };
    expr::visit_parts(whole, [&](const Written& part) {
      for (std::size_t i = 1; i < part.operands.size(); ++i) {
        const expr::Builtin joiner = part.operands[i].joined_by;
        const bool is_case =
            part.kind == Written::Kind::cases && i % 2 == 1 && i + 1 < part.operands.size();
        if (part.kind == Written::Kind::member || is_case)
          compare(part.operands[0], part.operands[i]);
        if (joiner == Builtin::equal || joiner == Builtin::not_equal)
          compare(part.operands[i - 1], part.operands[i]);
      }
      return true;
    });
  }

  /// The user's functions are read like features. One must not hide a function that we spell out.
  bool is_function(std::string_view name, std::size_t arity) override {
    if (arity > 0 && expr::is_keyword(name) && host_.has_function(name, arity))
      throw wrong_usage("'{}' is both a function of yours and one of Vespa's", name)
          .with_hint("bind a function of another name that calls yours");
    return false;
  }
  expr::MaybeId call(std::string_view /*function*/,
                     std::vector<expr::Argument> /*arguments*/) override {
    return std::nullopt;
  }
  expr::MaybeId feature(const expr::Reference& reference) override {
    const std::string name = parse_feature(reference.to_string());
    return *known.insert(read_({name, {}, texts_.contains(name)}).term.id()).first;
  }
  void backend_rejects(std::string why) override { reason = std::move(why); }

  std::set<expr::Id> known;
  std::string reason;

 private:
  const Host& host_;
  const FeatureReader& read_;
  std::set<std::string> texts_;
};

}  // namespace

expr::Term lower_written(expr::Graph& graph, const std::string& text, const Host& host,
                         const FeatureReader& read) {
  try {
    const Written written = expr::parse_written(text);
    std::size_t terms = 0;
    expr::visit_parts(written, [&](const Written& /*part*/) { return ++terms <= max_terms; });
    if (terms > max_terms)
      throw wrong_usage("an expression is past the limit of {} terms", max_terms)
          .with_hint("put it in a function, and bind that");
    FeatureEnvironment environment(host, read);
    environment.find_texts(written);
    const expr::Term root(graph, lower(graph, written, environment).value());
    const auto own_operands = [](const expr::Graph& /*graph*/, const expr::Node& node) {
      return node.op == expr::Op::function ? std::span<const expr::Id>() : node.operands();
    };
    for (const expr::Id id : expr::reachable(graph, std::array{root.id()}, own_operands)) {
      if (graph[id].op != expr::Op::reference || environment.known.contains(id)) continue;
      if (!environment.reason.empty()) throw bad_expression("{}", environment.reason);
      throw wrong_usage(
          "'{}' cannot be written so that it means the same in both of Vespa's engines",
          graph[id].names[0])
          .with_hint("put it in a function, and bind that");
    }
    const expr::Term safe = respelled(root);
    return safe->children.empty() ? safe : safe.at(graph.verbatim(safe.id()));
  } catch (const Error& error) {
    if (error.cause() != Cause::expression) throw;
    throw wrong_usage("'{}': {}", text, error.message())
        .with_hint(host.has_application()
                       ? ""
                       : "a feature is a number unless --schema or --type says otherwise");
  }
}

}  // namespace onnx2expr::importer
