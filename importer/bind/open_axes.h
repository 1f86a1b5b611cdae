#pragma once

#include "expr/mapped/rows.h"
#include "importer/bind/adapt.h"
#include "importer/graph/context.h"

namespace onnx2expr::importer {

/// The inputs that take any number of rows; see expr/mapped/rows.h.
class OpenAxes {
 public:
  /// One such input.
  struct Request {
    std::string input;
    std::string symbol;  ///< Of its open size, if that has one.
    Wanted wanted;       ///< With any size along the open axis.
    expr::Term source;
    expr::Wiring* wiring;
  };

  explicit OpenAxes(Context& context) : context_(context) {}

  /// Whether an open first axis is still taken for rows, and not for a batch of one.
  bool opens_first_axis() const { return opens_first_axis_; }
  /// Nothing if the source does not have the input's other sizes.
  std::optional<Item> make(Request request);
  bool is_used() const { return !inputs_.empty(); }
  /// Whether a first axis has come through to this type, and so was a batch after all.
  bool shows_batch(const expr::Type& output) const;

  /// Forgets the inputs, whose sizes will get other symbols.
  void take_other_ids();
  /// Forgets the inputs, and moves on to the next way of telling which of them share their rows.
  /// Returns whether there is one.
  bool try_another_way();

  /// The roots over mapped dimensions. Throws Error.
  expr::Lifted lift(const expr::Ids& roots);

 private:
  enum class Sharing : std::uint8_t { by_source, by_symbol, all };

  struct RowSet {
    std::string key;  ///< What the inputs that share these rows have in common.
    std::int64_t id;
  };

  struct Made {
    Request request;
    std::int64_t size;
    expr::Id stand_in;
    std::optional<expr::Id> misfit = {};
  };

  std::int64_t size_for(const Request& request);
  expr::Term rows_of(const Made& made, std::int64_t id_count) const;
  std::int64_t id_count_of(std::int64_t size, const expr::Ids& roots) const;
  void forget();

  Context& context_;
  bool opens_first_axis_ = true;
  Sharing sharing_ = Sharing::by_source;

  std::vector<RowSet> sets_;
  std::vector<Made> inputs_;
};

}  // namespace onnx2expr::importer
