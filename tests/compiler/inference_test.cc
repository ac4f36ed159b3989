// Symbolic sizes must say what the real ones will be.

#include "compiler/ir/inference.h"
#include "tests/support/graphs.h"
#include "tests/support/samplers.h"

namespace vmexe {
namespace {

TEST(Symbolic, SimplifiesToOneForm) {
  SymbolTable table;
  const Dim h = table.NewSize("h");
  const Dim w = table.NewSize("w");
  EXPECT_TRUE((h + w + 2 - 3 + 1).SameAs(w + h));
  EXPECT_TRUE(FloorDiv(h * 4 * w * 3, 12).SameAs(w * h));
  EXPECT_TRUE(Clamp(INT64_MAX, 0, h).SameAs(h));
  EXPECT_TRUE(Less(h, h + 1).Is(1));
  EXPECT_EQ(ToString(CeilDiv(CeilDiv(h, 2), 2)), "floor((h+3)/4)");
}

TEST(Symbolic, DeepExpressionsBecomeUnknown) {
  SymbolTable table;
  Dim size = table.NewSize();
  for (int i = 0; i < SymbolTable::kMaxWeight; ++i) size = Max(size, table.NewSize());
  EXPECT_TRUE(size.unknown());
}

TEST(Symbolic, SimplificationKeepsValuesAndRanges) {
  for (int round = 0; round < 3000; ++round) {
    SymbolTable table;
    Bindings symbols;
    std::vector<std::pair<Dim, Dim>> known;  // Symbolic, and real.
    for (int i = 0; i < 3; ++i) {
      known.emplace_back(i < 2 ? table.NewSize() : table.NewElement(DType::kInt8),
                         Uniform(i < 2 ? 0 : -9, 9));
      symbols[ExprOf(known.back().first)] = known.back().second.value();
    }
    const auto pick = [&] {
      const Dim constant = Uniform(-4, 6);
      return Uniform(0, 2) == 0 ? std::pair(constant, constant)
                                : known[Uniform(0, std::ssize(known) - 1)];
    };
    for (int step = 0; step < 10; ++step) {
      const auto op = Uniform(0, 8) == 0
                          ? DimOp::kOrElse
                          : static_cast<DimOp>(Uniform(0, static_cast<int>(DimOp::kEqual)));
      const auto [a, real_a] = pick();
      const auto [b, real_b] = pick();
      const Dim result = Dim::Apply(op, a, b);
      const Dim real = Dim::Apply(op, real_a, real_b);
      if (!real.known() || !IsExact(result)) continue;
      ASSERT_TRUE(Substitute(result, symbols).Is(real.value()) &&
                  RangeOf(result).min <= real.value() && real.value() <= RangeOf(result).max)
          << Name(op) << "(" << ToString(a) << ", " << ToString(b) << ") gave " << ToString(result);
      known.emplace_back(result, real);
    }
  }
}

// Hides a random part of what is known of an operand behind symbols.
ir::Value Disguise(const HostTensor& tensor, SymbolTable& table, Bindings& symbols) {
  ir::Value value = {.type = {tensor.dtype, Dims(tensor.shape.begin(), tensor.shape.end())}};
  const auto hide = [&](Dim& dim, Dim symbol) {
    symbols[ExprOf(symbol)] = dim.value();
    dim = symbol;
  };
  if (tensor.dtype == DType::kInt64) {
    value.type.elements.emplace(tensor.as<int64_t>(), tensor.as<int64_t>() + tensor.count());
    for (Dim& element : *value.type.elements) {
      const bool could_be_size = element.value() >= 0 && element.value() <= kMaxElements;
      if (Uniform(0, 2) == 0) {
        hide(element, could_be_size && Coin() ? table.NewSize() : table.NewElement(tensor.dtype));
      }
    }
  } else if (Uniform(0, 3) == 0) {
    value.constant = tensor;
  } else if (Uniform(0, 7) == 0) {
    value.type.shape.reset();
  } else {
    for (Dim& size : *value.type.shape) {
      if (Coin()) hide(size, table.NewSize());
    }
  }
  return value;
}

class EachOperator : public testing::TestWithParam<const Operator*> {};
INSTANTIATE_TEST_SUITE_P(Inference, EachOperator, testing::ValuesIn(AllOperators()),
                         [](const auto& info) { return info.param->name; });

TEST_P(EachOperator, SubstitutionGivesTheRunTimeShape) {
  const Operator& op = *GetParam();
  ASSERT_TRUE(Samplers().contains(op.name)) << "a new operator needs a sampler";
  int compared = 0;
  for (int round = 0; round < 600; ++round) {
    const Sample sample = Samplers().at(op.name)();
    const AttrsPtr attrs = Must(op.read_attrs(sample.attributes));
    const auto real = TryCall(op, attrs.get(), sample.operands, sample.results);
    if (!real.ok()) continue;
    SymbolTable table;
    Bindings symbols;
    std::deque<ir::Value> values;
    ir::Values operands;
    for (const std::optional<HostTensor>& operand : sample.operands) {
      operands.push_back(operand ? &values.emplace_back(Disguise(*operand, table, symbols))
                                 : nullptr);
    }
    const auto inferred =
        Must(ir::InferShapes(op, attrs.get(), operands, static_cast<int>(real->size())));
    for (size_t i = 0; i < real->size(); ++i) {
      if (!inferred[i]) continue;
      const Shape& shape = (*real)[i].shape;
      ASSERT_EQ(inferred[i]->size(), shape.rank());
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const Dim size = (*inferred[i])[axis];
        if (!IsExact(size)) continue;
        ASSERT_TRUE(Substitute(size, symbols).Is(shape[axis]))
            << ToString(*inferred[i]) << " is not " << ToString(shape);
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace vmexe
