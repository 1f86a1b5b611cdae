#include <map>
#include <ranges>

#include "expr/optimize/rule.h"
#include "expr/optimize/siblings.h"
#include "expr/syntax/forms.h"
#include "expr/syntax/view.h"

namespace onnx2expr::expr {
namespace {

/// What stands for a sibling: some outputs of the merged layer.
struct Slot {
  AffineLayer merged;
  std::string output;
  std::string own_output;
  Positions positions;
};

void add_slots(const std::vector<Sibling>& siblings, Site& site, std::map<Id, Slot>& slots) {
  const std::string& output = siblings[0].output;
  std::vector<Term> weights;
  for (const auto& [end, layer, own] : siblings)
    weights.push_back(View::of(layer.weights).renamed({{own, output}}).term());
  AffineLayer merged = siblings[0].layer;
  merged.weights = site.named(concat_all(weights, output), label_of(merged.weights) + "_merged");
  merged.bias = joined_biases(siblings, output, site);
  std::int64_t start = 0;
  for (const auto& [end, layer, own] : siblings) {
    slots.emplace(end,
                  Slot{merged, output, own, evenly_spaced(size_along(layer.weights, own), start)});
    start += size_along(layer.weights, own);
  }
}

/// Only layers over a vector. The outputs of one over a matrix would have to be copied apart.
std::optional<Ids> merge_siblings(Site& site, std::size_t number) {
  std::map<Id, std::vector<Sibling>> families;
  for (const Sibling& sibling : number == 0 ? Sibling::all(site) : std::vector<Sibling>()) {
    if (sibling.layer.input.type().dimensions().size() == 1)
      families[sibling.layer.input.id()].push_back(sibling);
  }
  std::map<Id, Slot> slots;
  for (const std::vector<Sibling>& siblings : std::views::values(families)) {
    if (siblings.size() > 1) add_slots(siblings, site, slots);
  }
  if (slots.empty()) return std::nullopt;
  return with_replaced(site, [&](Id id, const Ids& replaced) -> std::optional<Term> {
    if (!slots.contains(id)) return std::nullopt;
    auto [merged, output, own_output, positions] = slots.at(id);
    merged.input = merged.input.at(replaced[merged.input.id()]);
    return View::whole(merged.term())
        .selected(output, positions)
        .renamed({{output, own_output}})
        .term();
  });
}

}  // namespace

Rules merging_rules() {
  return {{.name = "layers of one input as one",
           .changes = Changes::nothing,
           .ops = {Op::reduce},
           .rebuild = merge_siblings}};
}

}  // namespace onnx2expr::expr
