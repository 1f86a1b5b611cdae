#include "tests/random/ranker.h"

#include <cmath>

#include "tests/random/dice.h"
#include "tests/support/models.h"

namespace onnx2expr::test {
namespace {

class RankerWriter {
 public:
  explicit RankerWriter(unsigned seed) : dice_(seed), seed_(seed) { ranker_.inputs.resize(2); }

  RandomRanker write() && {
    using Architecture = std::string (RankerWriter::*)();
    constexpr std::array<Architecture, 8> all = {
        &RankerWriter::convolutions,     &RankerWriter::transformer,
        &RankerWriter::interest,         &RankerWriter::pairs,
        &RankerWriter::experts,          &RankerWriter::crosses,
        &RankerWriter::late_interaction, &RankerWriter::recurrent};
    const std::string last = (this->*all.at(seed_ % all.size()))();
    ranker_.text = model_text(fmt::format(
        "({}) => (y, s) <{}> {{\n{}y = Identity({})\ns = ReduceSum <keepdims = 0> (y) }}",
        fmt::join(inputs_, ", "), fmt::join(constants_, ",\n"), nodes_, last));
    ranker_.options.score = "s";
    if (!floats_.empty()) {
      Array& spoilt = ranker_.inputs.back().at(dice_.pick(floats_));
      spoilt.set(dice_.below(spoilt.size()), std::array{inf, -inf, nan}.at(dice_.below(3)));
    }
    return std::move(ranker_);
  }

 private:
  using Name = std::string;
  enum class Sender : std::uint8_t { query, document };
  static constexpr std::int64_t vocabulary = 70;

  std::int64_t size(std::int64_t low, std::int64_t high) {
    return low + dice_.below(high - low + 1);
  }
  double noise() { return static_cast<float>((dice_.below(1 << 24) / double{1 << 23}) - 1); }
  Sender either_side() { return dice_.chance(0.5) ? Sender::query : Sender::document; }

  Name op(std::string_view type, const Dice::Words& operands, std::string_view attributes = "") {
    Name name = fmt::format("v{}", ++count_);
    nodes_ += fmt::format("{} = {}{} ({})\n", name, type,
                          attributes.empty() ? "" : fmt::format(" <{}>", attributes),
                          fmt::join(operands, ", "));
    return name;
  }

  Name list(const Shape& numbers) {
    constants_.push_back(
        fmt::format("int64[{}] c{} = {{{}}}", numbers.size(), ++count_, fmt::join(numbers, ",")));
    return fmt::format("c{}", count_);
  }

  Name number(double value) {
    constants_.push_back(fmt::format("float c{} = {{{:.8e}}}", ++count_, value));
    return fmt::format("c{}", count_);
  }

  Name weight(const Shape& shape, double fan_in = 1) {
    std::vector<double> cells(importer::cell_count(shape));
    for (double& cell : cells) cell = noise() * std::sqrt(3 / fan_in);
    constants_.push_back(fmt::format("float[{}] w{} = {{{:.5f}}}", fmt::join(shape, ","), ++count_,
                                     fmt::join(cells, ",")));
    return fmt::format("w{}", count_);
  }

  /// With `ids`, whole numbers below that.
  Name input(Sender sender, const Shape& shape, std::int64_t ids = 0) {
    Name name = fmt::format("x{}", ++count_);
    inputs_.push_back(
        fmt::format("{}[{}] {}", ids > 0 ? "int64" : "float", fmt::join(shape, ","), name));
    if (sender == Sender::document) ranker_.options.bindings[name] = "attribute(" + name + ")";
    if (ids == 0) floats_.push_back(name);
    for (Arrays& row : ranker_.inputs) {
      std::vector<double> cells(importer::cell_count(shape));
      for (double& cell : cells)
        cell = ids > 0 ? static_cast<double>(size(-ids, ids - 1)) : noise();
      row.emplace(name, ids > 0 ? integers(shape, cells) : floats(shape, cells));
    }
    return name;
  }

  Name embedded(Sender sender, std::int64_t count, std::int64_t width,
                std::int64_t rows = vocabulary) {
    const Name table = weight({rows, width});
    return op("Gather", {table, input(sender, {count}, rows)});
  }

  Name vectors(Sender sender, std::int64_t count, std::int64_t width) {
    return dice_.chance(0.7) ? embedded(sender, count, width) : input(sender, {count, width});
  }

  Name reshaped(const Name& x, const Shape& shape) { return op("Reshape", {x, list(shape)}); }

  Name dense(const Name& x, std::int64_t inputs, std::int64_t outputs) {
    const Name product = op("MatMul", {x, weight({inputs, outputs}, inputs)});
    return dice_.chance(0.15) ? product : op("Add", {product, weight({outputs}, 9)});
  }

  Name head(const Name& x, std::int64_t inputs) {
    const std::int64_t hidden = size(8, 40);
    return dense(op("Relu", {dense(x, inputs, hidden)}), hidden, size(1, 3));
  }

  Name convolutions() {
    const std::int64_t tokens = size(6, 20);
    const std::int64_t width = size(40, 64);
    Name words = embedded(Sender::document, tokens, width);
    if (dice_.chance(0.2)) words = op("Mul", {words, number(0.7)});
    const Name x = op("Transpose", {reshaped(words, {1, tokens, width})}, "perm = [0, 2, 1]");
    Dice::Words pooled;
    std::int64_t total = 0;
    for (std::int64_t count = size(1, 3); count > 0; --count) {
      const std::int64_t maps = size(2, 12);
      const std::int64_t taps = size(1, 4);
      const Shape pads = {dice_.chance(0.3) ? size(0, taps) : 0,
                          dice_.chance(0.3) ? size(0, taps) : 0};
      const Name y = op("Conv", {x, weight({maps, width, taps}, width * taps), weight({maps}, 9)},
                        fmt::format("pads = [{}], strides = [{}]", fmt::join(pads, ","),
                                    dice_.chance(0.1) ? 2 : 1));
      pooled.push_back(op(dice_.pick({"ReduceMax", "ReduceMax", "ReduceMin", "ReduceSum"}),
                          {op(dice_.pick({"Relu", "Tanh", "Identity"}), {y}), list({2})},
                          "keepdims = 0"));
      total += maps;
    }
    return head(op("Concat", pooled, "axis = 1"), total);
  }

  Name attention(const Name& x, std::int64_t tokens, std::int64_t heads, std::int64_t width) {
    const std::int64_t all = heads * width;
    const Name fused = dice_.chance(0.5) ? dense(x, all, 3 * all) : "";
    const auto projected = [&](std::int64_t which, std::string_view order) {
      const Name cells =
          fused.empty()
              ? dense(x, all, all)
              : op("Slice", {fused, list({which * all}), list({(which + 1) * all}), list({1})});
      return op("Transpose", {reshaped(cells, {tokens, heads, width})}, order);
    };
    const Name queries = projected(0, "perm = [1, 0, 2]");
    const Name keys = op("Div", {projected(1, "perm = [1, 2, 0]"), number(std::sqrt(width))});
    const Name shares = op("Softmax", {op("MatMul", {queries, keys})});
    const Name mixed = op("MatMul", {shares, projected(2, "perm = [1, 0, 2]")});
    return dense(reshaped(op("Transpose", {mixed}, "perm = [1, 0, 2]"), {tokens, all}), all, all);
  }

  Name transformer() {
    const std::int64_t tokens = size(4, 14);
    const std::int64_t heads = size(1, 3);
    const std::int64_t width = size(4, 12);
    const std::int64_t all = heads * width;
    const auto add_and_normalize = [&](const Name& a, const Name& b) {
      return op("LayerNormalization", {op("Add", {a, b}), weight({all}), weight({all}, 9)});
    };
    Name x = op("Add", {vectors(Sender::document, tokens, all), weight({tokens, all})});
    if (dice_.chance(0.3)) x = op("Add", {x, embedded(Sender::document, tokens, all, 2)});
    for (std::int64_t layers = size(1, 2); layers > 0; --layers) {
      x = add_and_normalize(x, attention(x, tokens, heads, width));
      const Name hidden = dense(x, all, 32);
      const Name gate =
          op("Add", {op("Erf", {op("Div", {hidden, number(std::sqrt(2))})}), number(1)});
      x = add_and_normalize(x, dense(op("Mul", {op("Mul", {hidden, gate}), number(0.5)}), 32, all));
    }
    const Name read = dice_.chance(0.3) ? input(Sender::document, {1}, tokens)
                                        : list(dice_.chance(0.7) ? Shape{size(-tokens, tokens - 1)}
                                                                 : Shape{tokens - 1, 1});
    return head(op("Gather", {x, read}), all);
  }

  Name interest() {
    const std::int64_t length = size(2, 20);
    const std::int64_t width = size(4, 24);
    const Name history = vectors(Sender::query, length, width);
    const Name item = op("Expand", {vectors(Sender::document, 1, width), list({length, width})});
    const Name difference = dice_.chance(0.5) ? op("Sub", {history, item})
                                              : op(dice_.pick({"Sub", "Add"}), {item, history});
    const Name all =
        op("Concat", {item, history, difference, op("Mul", {item, history})}, "axis = 1");
    const Name shares =
        op("Softmax", {dense(op("Sigmoid", {dense(all, 4 * width, 30)}), 30, 1)}, "axis = 0");
    return head(op("MatMul", {op("Transpose", {shares}), history}), width);
  }

  Name pairs() {
    const std::int64_t width = size(2, 16);
    Dice::Words blocks;
    std::int64_t count = 0;
    for (const Sender sender : {either_side(), Sender::query, Sender::document, either_side()}) {
      const std::int64_t rows = size(1, 5);
      blocks.push_back(vectors(sender, rows, width));
      count += rows;
    }
    const Name all = op("Concat", blocks, "axis = 0");
    if (dice_.chance(0.3)) return head(reshaped(all, {-1}), count * width);
    Shape lower;
    for (std::int64_t i = 0; i < count * count; ++i) {
      if (i % count < i / count) lower.push_back(i);
    }
    const Name products = reshaped(op("MatMul", {all, op("Transpose", {all})}), {-1});
    return head(op("Gather", {products, list(lower)}), std::ssize(lower));
  }

  Name experts() {
    const std::int64_t width = size(8, 40);
    const std::int64_t count = size(2, 4);
    const Name x =
        op("Concat", {vectors(Sender::query, 1, width), vectors(Sender::document, 1, width)},
           "axis = 1");
    Dice::Words opinions;
    while (std::ssize(opinions) < count) opinions.push_back(op("Relu", {dense(x, 2 * width, 12)}));
    const Name gate = op("Softmax", {dense(x, 2 * width, count)});
    return head(op("MatMul", {gate, op("Concat", opinions, "axis = 0")}), 12);
  }

  Name crosses() {
    const std::int64_t half = size(30, 50);
    const Name first =
        op("Concat", {vectors(Sender::query, 1, half), vectors(Sender::document, 1, half)},
           "axis = 1");
    if (dice_.chance(0.3))
      return op("MatMul", {dense(first, 2 * half, 64), input(Sender::query, {64, 1})});
    Name x = first;
    for (std::int64_t layers = size(1, 2); layers > 0; --layers)
      x = op("Add", {op("Mul", {first, dense(x, 2 * half, 2 * half)}), x});
    return dense(op("Concat", {x, op("Relu", {dense(first, 2 * half, 8)})}, "axis = 1"),
                 (2 * half) + 8, 1);
  }

  /// The model's maximum over NaN is unspecified, so it reads no floats.
  Name late_interaction() {
    const std::int64_t width = size(8, 24);
    const Name query = embedded(Sender::query, size(2, 8), width);
    const Name document = op("Transpose", {embedded(Sender::document, size(8, 24), width)});
    const Name similarities = op("MatMul", {query, document});
    if (dice_.chance(0.5)) return op("ReduceMax", {similarities, list({1})});
    const Name distances = op("Sub", {op("Unsqueeze", {similarities, list({2})}), weight({5})});
    const Name kernels = op("Exp", {op("Mul", {op("Mul", {distances, distances}), number(-0.05)})});
    return op("Log", {op("ReduceSum", {kernels, list({1})})});
  }

  Name recurrent() {
    const std::int64_t steps = size(1, 4);
    const std::int64_t width = size(8, 40);
    const bool is_lstm = dice_.chance(0.5);
    const std::int64_t hidden = dice_.chance(0.2) ? 86 : size(2, 20);
    const std::int64_t gates = (is_lstm ? 4 : 3) * hidden;
    const Name x = reshaped(embedded(Sender::document, steps, width), {steps, 1, width});
    const Name all =
        op(is_lstm ? "LSTM" : "GRU",
           {x, weight({1, gates, width}, width), weight({1, gates, hidden}, hidden),
            weight({1, 2 * gates}, 9)},
           fmt::format("hidden_size = {}{}", hidden, is_lstm ? "" : ", linear_before_reset = 1"));
    return head(op("Gather", {all, list({size(0, steps - 1)})}), hidden);
  }

  Dice dice_;
  unsigned seed_;
  RandomRanker ranker_;
  Dice::Words inputs_;
  Dice::Words floats_;
  Dice::Words constants_;
  std::string nodes_;
  int count_ = 0;
};

}  // namespace

RandomRanker random_ranker(unsigned seed) { return RankerWriter(seed).write(); }

}  // namespace onnx2expr::test
