#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

namespace onnx2expr::importer {

/// Finds the items of a list by their `name`. The list must outlive it.
template <typename Item>
class ByName {
 public:
  explicit ByName(const std::vector<Item>& items) {
    for (const Item& item : items) items_.emplace(item.name, &item);
  }

  /// Null if there is none.
  const Item* operator[](std::string_view name) const {
    const auto found = items_.find(name);
    return found == items_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, const Item*> items_;
};

}  // namespace onnx2expr::importer
