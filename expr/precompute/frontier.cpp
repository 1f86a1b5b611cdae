#include "expr/precompute/frontier.h"

#include <cmath>
#include <limits>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

// GCC takes Boost's edge iterators for uninitialised.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#pragma GCC diagnostic pop

#include "expr/cost/steps.h"
#include "expr/optimize/rewrite_context.h"
#include "expr/precompute/packing.h"
#include "expr/syntax/forms.h"

// Each value is needed or not, and computed or not; one that is needed but not computed is stored.
// The best choice is a minimum cut, with all that holds on the side of the source.
namespace onnx2expr::expr {
namespace {

// Nanoseconds: a branch and a view, for each float that a cell takes.
constexpr double time_of_reading = 50;

class Network {
 public:
  using Vertex = std::size_t;
  static constexpr Vertex source = 0;
  static constexpr Vertex sink = 1;
  static constexpr double never_cut = 1e12;

  Vertex add_vertex() { return boost::add_vertex(network_); }

  void connect(Vertex from, Vertex to, double cost) {
    constexpr double steps_in_one = 16;
    const auto there = boost::add_edge(from, to, network_).first;
    const auto back = boost::add_edge(to, from, network_).first;
    network_[there] = {std::llround(cost * steps_in_one), 0, back};
    network_[back] = {0, 0, there};
  }

  /// For each vertex, whether it stays with the source.
  std::vector<bool> cut() {
    std::vector<boost::default_color_type> colours(boost::num_vertices(network_));
    boost::boykov_kolmogorov_max_flow(network_, boost::get(&Arc::capacity, network_),
                                      boost::get(&Arc::residual, network_),
                                      boost::get(&Arc::reverse, network_), colours.data(),
                                      boost::get(boost::vertex_index, network_), source, sink);
    std::vector<bool> holds;
    for (const auto colour : colours) holds.push_back(colour == boost::black_color);
    return holds;
  }

 private:
  struct Arc {
    std::int64_t capacity = 0;
    std::int64_t residual = 0;
    boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor
        reverse = {};
  };

  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc>
      network_{2};
};

}  // namespace

Ids values_to_store(const Graph& graph, const Ids& roots, double price_of_byte,
                    std::int64_t max_bytes) {
  struct States {
    Network::Vertex needed;
    Network::Vertex computed;
  };
  Network network;
  std::map<Id, States> states;
  const auto require = [&](Network::Vertex cause, Id id) {
    if (!graph[id].dependencies.is_fed()) return;
    if (!states.contains(id)) states[id] = {network.add_vertex(), network.add_vertex()};
    network.connect(cause, states[id].needed, Network::never_cut);
  };
  for (const Id root : roots) require(Network::source, root);

  std::unordered_set<Id> absorbed;
  for (const Ids nodes = usually_computed(graph, roots); const Id id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    const bool is_fed = node.dependencies.is_fed();
    for (const Id operand : usual_operands(graph, node))
      require(is_fed ? states.at(id).computed : Network::source, operand);
    const bool is_step = !node.open && !absorbed.contains(id);
    const Step step = is_step ? step_of(graph, id) : Step();
    if (step.absorbs_operand) absorbed.insert(node.operand());
    if (!is_fed) continue;

    const std::int64_t cells = stored_cells(*node.type);
    const auto bytes = cells * static_cast<std::int64_t>(sizeof(float));
    const std::int64_t views = cells / node.type->size();
    const bool can_store = is_step && node.type->is_dense() && bytes <= max_bytes;
    network.connect(states.at(id).needed, states.at(id).computed,
                    can_store ? (time_of_reading * static_cast<double>(views)) +
                                    (price_of_byte * static_cast<double>(bytes))
                              : Network::never_cut);
    network.connect(states.at(id).computed, Network::sink, step.nanoseconds);
  }

  const std::vector<bool> holds = network.cut();
  Ids stored;
  for (const auto& [id, state] : states) {
    if (holds[state.needed] && !holds[state.computed]) stored.push_back(id);
  }
  return stored;
}

}  // namespace onnx2expr::expr
