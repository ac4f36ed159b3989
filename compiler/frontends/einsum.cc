#include "compiler/frontends/einsum.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace vmexe {
namespace {

using ir::Term;

// The axes under an ellipsis get labels of their own, counted from the back.
constexpr absl::string_view kEllipsisLabels = "0123456789:;";
static_assert(kEllipsisLabels.size() == kMaxRank);

template <typename Predicate>
std::string Filter(std::string labels, const Predicate& keeps) {
  std::erase_if(labels, [&](char label) { return !keeps(label); });
  return labels;
}

// A tensor with a letter for each axis.
struct Labelled {
  bool Has(char label) const { return absl::StrContains(labels, label); }

  Term Arranged(const std::string& order) const {
    std::vector<int64_t> permutation;
    for (char label : order) permutation.push_back(static_cast<int64_t>(labels.find(label)));
    return tensor.Transpose(permutation);
  }

  Term Sizes(const std::string& some) const {
    ir::Arguments sizes;
    for (char label : some) sizes.emplace_back(tensor.Size(labels.find(label)));
    return Join(tensor.builder(), sizes);
  }

  // Leaves one axis of each label.
  void TakeDiagonals() {
    for (size_t axis = 0; axis < labels.size();) {
      const char label = labels[axis];
      const size_t twin = labels.rfind(label);
      if (twin == axis) {
        ++axis;
        continue;
      }
      const Term size = tensor.Size(axis).Require(tensor.Size(axis).Equals(tensor.Size(twin)),
                                                  "axes of one label differ in size");
      labels[twin] = '#';
      const std::vector<int64_t> others = AxesBut(axis, twin);
      std::vector<int64_t> order = others;
      order.insert(order.end(), {static_cast<int64_t>(axis), static_cast<int64_t>(twin)});
      const Term moved = tensor.Transpose(order);
      tensor = moved.Reshape({moved.Sizes(0, -2), size * size}).Slice(-1, 0, INT64_MAX, size + 1);
      labels.erase(twin, 1).erase(axis, 1).push_back(label);
    }
  }

  void SumAllBut(const std::string& needed) {
    std::vector<int64_t> axes;
    for (int64_t axis = 0; axis < std::ssize(labels); ++axis) {
      if (!absl::StrContains(needed, labels[axis])) axes.push_back(axis);
    }
    if (!axes.empty()) tensor = tensor.Invoke(ops::kReduce, {List(tensor.builder(), axes)});
    labels = Filter(labels, [&](char label) { return absl::StrContains(needed, label); });
  }

  std::vector<int64_t> AxesBut(size_t first, size_t second) const {
    std::vector<int64_t> axes;
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (axis != first && axis != second) axes.push_back(static_cast<int64_t>(axis));
    }
    return axes;
  }

  Term tensor;
  std::string labels;
};

Labelled Multiply(Labelled a, Labelled b, const std::string& needed) {
  a.SumAllBut(needed + b.labels);
  b.SumAllBut(needed + a.labels);
  const std::string batch =
      Filter(a.labels, [&](char c) { return b.Has(c) && absl::StrContains(needed, c); });
  const std::string inner = Filter(a.labels, [&](char c) { return !absl::StrContains(needed, c); });
  const std::string rows = Filter(a.labels, [&](char c) { return !b.Has(c); });
  const std::string columns = Filter(b.labels, [&](char c) { return !a.Has(c); });
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    return x.Arranged(batch + down + across)
        .Reshape({x.Sizes(batch), x.Sizes(down).Product(), x.Sizes(across).Product()});
  };
  const Term product = matrices(a, rows, inner).MatMul(matrices(b, inner, columns));
  return {product.Reshape({product.Sizes(0, -2), a.Sizes(rows), b.Sizes(columns)}),
          batch + rows + columns};
}

std::string ExpandEllipsis(absl::string_view labels, size_t axes) {
  return absl::StrReplaceAll(labels, {{"...", kEllipsisLabels.substr(kMaxRank - axes)}});
}

struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

absl::StatusOr<Equation> Parse(absl::string_view text, const ir::Values& operands) {
  const auto malformed = [&] {
    return InvalidFile("the equation '", text, "' does not fit its operands");
  };
  const std::vector<std::string> sides =
      absl::StrSplit(absl::StrReplaceAll(text, {{" ", ""}}), "->");
  const auto is_valid = [](absl::string_view labels) {
    const std::vector<std::string> parts = absl::StrSplit(labels, "...");
    const std::string letters = parts.front() + parts.back();
    return parts.size() <= 2 && std::ranges::all_of(letters, absl::ascii_isalpha);
  };
  Equation equation = {absl::StrSplit(sides[0], ',')};
  if (sides.size() > 2 || equation.inputs.size() != operands.size()) return malformed();

  size_t widest = 0;
  std::string all;
  for (size_t i = 0; i < operands.size(); ++i) {
    std::string& labels = equation.inputs[i];
    if (!is_valid(labels)) return malformed();
    if (absl::StrContains(labels, "...")) {
      if (!operands[i]->type.shape)
        return Unsupported("an ellipsis for an input of unknown rank is not supported");
      const int64_t axes = operands[i]->type.rank() + 3 - std::ssize(labels);
      if (axes < 0) return malformed();
      widest = std::max<size_t>(widest, axes);
      labels = ExpandEllipsis(labels, axes);
    }
    all += labels;
  }
  std::string once =
      Filter(all, [&](char c) { return absl::ascii_isalpha(c) && all.find(c) == all.rfind(c); });
  std::ranges::sort(once);
  const std::string output = sides.size() == 2 ? sides[1] : "..." + once;
  if (!is_valid(output)) return malformed();
  const std::string& result = equation.output = ExpandEllipsis(output, widest);
  const auto fits = [&](char c) {
    return absl::StrContains(all, c) && result.find(c) == result.rfind(c);
  };
  if (!std::ranges::all_of(result, fits)) return malformed();
  return equation;
}

}  // namespace

Term Einsum(ir::Builder& b, absl::string_view equation, const ir::Values& operands) {
  const auto [inputs, output] = b.Unwrap(Parse(equation, operands));
  if (!b.status().ok()) return {b, b.Placeholder()};
  const auto operand = [&, &inputs = inputs](size_t i) {
    Labelled x = {Term(b, operands[i]).WithRank(static_cast<int>(inputs[i].size())), inputs[i]};
    x.TakeDiagonals();
    return x;
  };
  Labelled result = operand(0);
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += inputs[later];
    result = Multiply(result, operand(i), needed);
  }
  result.SumAllBut(output);
  return result.Arranged(output);
}

}  // namespace vmexe
