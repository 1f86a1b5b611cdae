#include "expr/precompute/precompute.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>

#include "expr/cost/saving.h"
#include "expr/emit/emit.h"
#include "expr/optimize/container.h"
#include "expr/precompute/frontier.h"
#include "expr/precompute/packing.h"
#include "expr/syntax/forms.h"

namespace onnx2expr::expr {
namespace {

// Nanoseconds, in which memory delivers it.
constexpr double time_of_byte = 0.1;
// A field must save this share of the time, and as many nanoseconds.
constexpr double min_share_of_time = 0.15;
constexpr double min_nanoseconds = 100;
// A document that has no stored values may take this much longer, for either of two causes.
constexpr double max_share_lost = 0.08;

/// Differs for two programs unless they are the same in all but their constants' names.
std::uint64_t digest_of(const Program& program) {
  std::string digests;
  const auto add = [&](std::string_view bytes) {
    digests += fmt::format("{:x} ", std::bit_cast<std::uint64_t>(hash_of(bytes)));
  };
  for (const Feature& feature : program.features) add(feature.name + feature.type_text());
  for (const Function& function : program.functions) add(function.expression);
  for (const Constant& constant : program.constants) {
    const std::span<const std::byte> bytes = constant.cells.bytes();
    add({reinterpret_cast<const char*>(bytes.data()), bytes.size()});  // NOLINT(*-reinterpret-cast)
    for (const std::string& label : constant.labels) add(label);
  }
  return std::bit_cast<std::uint64_t>(hash_of(digests));
}

class Divider {
 public:
  Divider(Graph& graph, const Ids& lowered, const Optimized& whole, const Target& target,
          const StorageRequest& request)
      : graph_(graph),
        whole_(whole),
        target_(target),
        request_(request),
        inputs_(graph, served(lowered), request.inputs),
        whole_time_(time_of(served(whole.roots))) {
    // The second is rewritten to leave more to the feed, which may be more than can be stored.
    forms_.push_back(whole);
    forms_[0].roots = inputs_.with_copies(whole.roots);
    forms_.push_back(optimize(graph, inputs_.with_copies(lowered), target));
  }

  Storage run() {
    Storage storage{{{0, whole_time_}}, {}};
    const std::vector<Plan> plans = best_plans();
    const Plan* chosen = nullptr;
    for (const Plan& plan : plans) {
      storage.choices.push_back(plan.choice);
      if (plan.choice.bytes <= request_.max_bytes) chosen = &plan;
    }
    storage.choices[chosen == nullptr ? 0 : chosen - plans.data() + 1].is_chosen = true;
    if (chosen != nullptr) storage.chosen = carry_out(*chosen);
    return storage;
  }

 private:
  struct Plan {
    const Optimized* form;
    Ids stored;
    StorageChoice choice = {};
  };

  /// How ranking reads what a plan stores. The terms have copies in them.
  struct Reading {
    FedInputs::Evidence evidence;
    Checksums checksums;
    Term field;
    Term guard;
    std::map<Id, Id> values;
  };

  Ids served(const Ids& roots) const { return served_among(roots, target_); }

  double time_of(const Ids& roots) const {
    return saving_of(graph_, {usually_computed(graph_, inputs_.as_served(roots)), {}})
        .for_one_of(target_.documents);
  }

  /// Those that gain enough over all smaller ones, by rising size.
  std::vector<Plan> best_plans() {
    std::vector<Plan> plans;
    for (const Optimized& form : forms_) {
      for (const Ids& stored : frontiers_of(served(form.roots))) {
        plans.push_back({&form, stored});
        plans.back().choice = choice_of(plans.back());
      }
    }
    std::ranges::stable_sort(plans, {}, [](const Plan& plan) {
      return std::pair(plan.choice.bytes, plan.choice.nanoseconds);
    });
    double to_beat = whole_time_ - std::max(whole_time_ * min_share_of_time, min_nanoseconds);
    std::erase_if(plans, [&](const Plan& plan) {
      const double time =
          plan.choice.nanoseconds + (time_of_byte * static_cast<double>(plan.choice.bytes));
      return time >= std::exchange(to_beat, std::min(to_beat, time));
    });
    return plans;
  }

  /// At rising prices, until nothing is worth its bytes.
  std::set<Ids> frontiers_of(const Ids& roots) const {
    const std::int64_t room = request_.max_bytes - (Checksums::cells_each * 4);
    std::set<Ids> all;
    for (const std::int64_t max_bytes : {room, std::numeric_limits<std::int64_t>::max()}) {
      for (double price = time_of_byte;; price *= 1.5) {  // NOLINT(*-float-loop-counter, cert-*)
        const Ids stored = values_to_store(graph_, roots, price, max_bytes);
        if (stored.empty()) break;
        all.insert(stored);
      }
    }
    return all;
  }

  StorageChoice choice_of(const Plan& plan) {
    const Reading reading = reading_of(plan.stored, 0);
    Ids roots = substituted(graph_, served(plan.form->roots), reading.values);
    roots.push_back(reading.guard.id());
    StorageChoice choice{reading.field.type().size() * 4, time_of(roots)};
    for (const Id id : plan.stored) choice.values.push_back(graph_.label(id));
    return choice;
  }

  Reading reading_of(const Ids& stored, std::uint64_t version) {
    const ScopedLabel label(graph_, "checksum");
    FedInputs::Evidence evidence = inputs_.evidence_for(stored);
    Checksums checksums(evidence.witnesses, version);
    std::int64_t cells = checksums.cells();
    for (const Id id : stored) cells += stored_cells(graph_.type(id));
    const std::string name = Precomputation::field_name(request_.model, cells);
    const Term field(graph_, graph_.reference(FeatureRef::attribute(name).to_string(),
                                              stored_type(cells), Dependency::field));

    Term guard = checksums.agree_with(field);
    if (time_of({guard.id()}) > max_share_lost * whole_time_) {
      const Term is_set = field.at(cell_at(graph_, field.id(), Checksums::tolerance_cell)) > 0;
      guard = field.at(graph_.branch(is_set.id(), guard.id(), graph_.number(0)));
    }
    std::map<Id, Id> values;
    std::int64_t offset = checksums.cells();
    for (const Id id : stored) {
      const ScopedLabel own_label(graph_, graph_.label(id) + "_stored");
      values[id] = unpacked(field, offset, graph_.type(id)).id();
      offset += stored_cells(graph_.type(id));
    }
    return {std::move(evidence), std::move(checksums), field, guard, std::move(values)};
  }

  /// The program that computes the stored cells of `values` after `parts`.
  Program for_the_feed(std::vector<Term> parts, const Ids& values) {
    for (const Id id : values) parts.push_back(packed({graph_, id}));
    return program_of(graph_, inputs_.as_fed({packed_together(parts).id()}), {"cells"});
  }

  /// A branch for each stored value, unless computing those would be slower than the whole model.
  Ids guarded_roots(const Plan& plan, const Reading& reading) {
    const Id guard = reading.guard.id();
    std::map<Id, Id> stored = reading.values;
    Ids roots = plan.form->roots;
    if (time_of(served(roots)) > (1 + max_share_lost) * whole_time_) {
      const Ids fast = substituted(graph_, served(roots), reading.values);
      const Ids slow = served(roots = whole_.roots);
      stored.clear();
      for (std::size_t i = 0; i < slow.size(); ++i) {
        if (inputs_.as_served({fast[i]})[0] != slow[i]) stored[slow[i]] = fast[i];
      }
    }
    Walk walk(graph_, roots);
    roots = walk.run([&](Term term) {
      const auto found = stored.find(walk.original());
      return found == stored.end() ? term : term.at(graph_.branch(guard, found->second, term.id()));
    });
    roots.push_back(guard);
    return protect_shared_doubles({graph_, inputs_.as_served(roots)});
  }

  Precomputed carry_out(const Plan& plan) {
    const Reading reading = reading_of(plan.stored, digest_of(for_the_feed({}, plan.stored)));
    const Type& type = reading.field.type();
    Precomputation precomputation{Precomputation::field_name(request_.model, type.size()), type};
    precomputation.guard_features = reading.evidence.attributes;
    precomputation.guard_features.push_back({precomputation.feature(), type});
    precomputation.values = for_the_feed(reading.checksums.stored(), plan.stored);
    precomputation.checksum_cells = reading.checksums.cells();
    precomputation.resolution = Checksums::tolerance_cell;
    precomputation.summed = reading.evidence.summed;

    Optimized optimized = *plan.form;
    optimized.is_backend_only |= whole_.is_backend_only;
    optimized.roots = guarded_roots(plan, reading);
    const Id guard = optimized.roots.back();
    optimized.roots.pop_back();
    return {std::move(optimized), guard, std::move(precomputation)};
  }

  Graph& graph_;
  const Optimized& whole_;
  const Target& target_;
  const StorageRequest& request_;
  FedInputs inputs_;
  double whole_time_;
  std::vector<Optimized> forms_;
};

}  // namespace

Storage precompute(Graph& graph, const Ids& lowered, const Optimized& whole, const Target& target,
                   const StorageRequest& request) {
  return Divider(graph, lowered, whole, target, request).run();
}

}  // namespace onnx2expr::expr
