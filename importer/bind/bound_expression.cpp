#include "importer/bind/bound_expression.h"

#include "expr/base/error.h"
#include "expr/syntax/lowering.h"
#include "expr/syntax/parser.h"
#include "expr/syntax/respelling.h"
#include "importer/request/binding_syntax.h"

namespace onnx2expr::importer {
namespace {

using expr::Ast;

// The stages after the parser recurse over it.
constexpr std::size_t max_terms = 2000;

class FeatureEnvironment final : public expr::Environment {
 public:
  FeatureEnvironment(const Host& host, const FeatureReader& read) : host_(host), read_(read) {}

  /// A query input that is compared with text must be declared as text.
  void find_texts(const Ast& whole) {
    const auto name_of = [](const Ast& part) { return expr::to_feature(part).to_string(); };
    const auto is_text = [&](const Ast& part) {
      const expr::FeatureRef feature = expr::to_feature(part);
      return part.kind == Ast::Kind::text ||
             (feature.kind() == expr::FeatureRef::Kind::attribute && host_.is_text(feature));
    };
    const auto compare = [&](const Ast& one, const Ast& other) {
      if (is_text(one)) texts_.insert(name_of(other));
      if (is_text(other)) texts_.insert(name_of(one));
    };
    expr::visit_parts(whole, [&](const Ast& part) {
      for (std::size_t i = 1; i < part.operands.size(); ++i) {
        const expr::Builtin joiner = part.operands[i].joined_by;
        const bool is_case =
            part.kind == Ast::Kind::cases && i % 2 == 1 && i + 1 < part.operands.size();
        if (is_case) compare(part.operands[0], part.operands[i]);
        if (part.operands[i].kind == Ast::Kind::set) {
          for (const Ast& member : part.operands[i].operands) compare(part.operands[i - 1], member);
        }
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
  expr::MaybeId feature(const expr::FeatureRef& reference) override {
    const bool is_text = texts_.contains(reference.to_string());
    return *known.insert(read_({checked(reference), {}, is_text}).term.id()).first;
  }
  void rejected_by(expr::Engine engine, const std::string& why) override {
    if (engine == expr::Engine::backend) reason = why;
  }

  std::set<expr::Id> known;
  std::string reason;

 private:
  const Host& host_;
  const FeatureReader& read_;
  std::set<std::string> texts_;
};

}  // namespace

expr::Term lower_expression(expr::Graph& graph, const std::string& text, const Host& host,
                            const FeatureReader& read) {
  try {
    const Ast ast = expr::parse(text);
    std::size_t terms = 0;
    expr::visit_parts(ast, [&](const Ast& /*part*/) { return ++terms <= max_terms; });
    if (terms > max_terms)
      throw wrong_usage("an expression is past the limit of {} terms", max_terms)
          .with_hint("put it in a function, and bind that");
    FeatureEnvironment environment(host, read);
    environment.find_texts(ast);
    const expr::Term root(graph, lower(graph, ast, environment).value());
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
