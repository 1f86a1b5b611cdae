#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace onnx2expr::expr {

class Application;

/// What a schema and its rank profiles offer to a model: attributes, query inputs and functions.
struct Schema {
  struct Declaration {
    std::string feature;  ///< `attribute(f)`, `query(q)`, or a function's name.
    std::string type;     ///< `double` for any number. Empty for a function, which declares none.
    std::string profile;  ///< Empty for an attribute.
  };

  std::string name;
  /// A summary of the application. One that is added by hand counts as a stated type.
  std::vector<Declaration> declarations = {};
  /// All that is known of the package; null if nothing has been read.
  std::shared_ptr<const Application> application = {};

  /// Throws Error if the application has no such schema, or if it cannot be read.
  static Schema of(std::shared_ptr<const Application> application, const std::string& name);

  /// Adds what the text of a `.sd` or `.profile` file declares, and returns the names of the
  /// schemas and documents that it inherits. Text that Vespa would not read adds nothing.
  std::vector<std::string> scan(std::string_view text);

  /// Null if nothing outside the profile `except` declares the feature.
  const Declaration* find(std::string_view feature, std::string_view except) const;
  std::vector<std::string> attributes() const;
};

}  // namespace onnx2expr::expr
