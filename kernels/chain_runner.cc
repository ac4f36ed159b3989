#include "kernels/chain_runner.h"

#include <algorithm>
#include <bit>

#include "kernels/parallel.h"
#include "kernels/scalar_steps.h"
#include "kernels/simd/float_steps.h"
#include "kernels/simd/integer_steps.h"

namespace vmexe {
namespace {

// Together with the operands' tiles, the temporaries fit a 32 KiB L1 cache.
constexpr int64_t kTemporaryBytes = 16 * 1024;
constexpr int64_t kMaxTileSize = 2048;

double CyclesPerElement(Fn fn, bool vectorized) {
  if (fn == Fn::kPower) return vectorized ? 3 : 15;
  if (TakesOnlyFloats(fn) && fn != Fn::kIsNan) return vectorized ? 0.6 : 15;
  return vectorized ? 0.08 : fn >= Fn::kDivide && fn <= Fn::kModulo ? 1.5 : 0.3;
}

}  // namespace

ChainRunner::ChainRunner(const Chain& chain, absl::Span<const TensorView* const> operands,
                         const TensorView& out)
    : chain_(chain) {
  Bind(operands, out);
}

ChainRunner::ChainRunner(const Chain& epilogue, const KernelContext& k, int first_operand)
    : chain_(epilogue) {
  if (epilogue.empty()) return;
  const TensorView* operands[Chain::kMaxOperands];
  size_t count = 0;
  operands[count++] = &k.output();
  for (size_t i = first_operand; i < k.inputs.size(); ++i) operands[count++] = k.inputs[i];
  Bind({operands, count}, k.output());
}

void ChainRunner::Bind(absl::Span<const TensorView* const> operands, const TensorView& out) {
  DType types[Chain::kMaxRefs];
  num_operands_ = static_cast<int>(operands.size());
  for (int i = 0; i < num_operands_; ++i) {
    types[i] = operands[i]->dtype;
    operands_[i].data = operands[i]->data;
    operands_[i].element_size = operands[i]->element_size();
    operands_[i].is_pattern = false;
  }
  out_ = out.data;
  out_element_size_ = out.element_size();
  cycles_per_element_ = CyclesToMove(out_element_size_);
  for (size_t s = 0; s < chain_.steps().size(); ++s) {
    const Chain::Step& step = chain_.steps()[s];
    const DType dtype = types[step.typed_argument()];
    StepFn vectorized = dtype == DType::kFloat32 ? FloatStep(step.fn) : nullptr;
    if (vectorized == nullptr) vectorized = IntegerStep(step, dtype);
    if (vectorized == nullptr) vectorized = Float16Step(step, dtype);
    steps_[s] = vectorized != nullptr ? vectorized : ScalarStep(step, dtype);
    cycles_per_element_ += CyclesPerElement(step.fn, vectorized != nullptr);
    types[Chain::StepRef(s)] = step.ResultType(dtype);
    temporary_element_size_ = std::max(temporary_element_size_, SizeOf(step.ResultType(dtype)));
  }
  const unsigned bytes_per_element = chain_.num_temporaries() * temporary_element_size_;
  tile_size_ =
      chain_.steps().size() == 1
          ? kMaxElements
          : std::min(kMaxTileSize, kTemporaryBytes >> std::bit_width(bytes_per_element - 1));
  MergeAxes(operands, out.shape);
  if (sizes_[0] % kPatternRows != 0 && sizes_[1] >= 4 * kPatternRows) MakePatterns();
}

void ChainRunner::MakePatterns() {
  int64_t used = 0;
  for (Operand& operand : absl::MakeSpan(operands_, num_operands_)) {
    const int64_t bytes = sizes_[0] * operand.element_size;
    const bool is_one_row =
        operand.strides[0] != 0 && std::all_of(operand.strides + 1, operand.strides + num_axes_,
                                               [](int64_t stride) { return stride == 0; });
    if (!is_one_row || used + bytes * kPatternRows > std::ssize(patterns_)) continue;
    std::byte* const pattern = patterns_ + used;
    for (int row = 0; row < kPatternRows; ++row, used += bytes)
      std::copy_n(operand.data, bytes, patterns_ + used);
    operand.data = pattern;
    operand.is_pattern = has_patterns_ = true;
  }
}

void ChainRunner::MergeAxes(absl::Span<const TensorView* const> operands, const Shape& shape) {
  uint32_t present[kMaxRank];  // For each merged axis, the operands that vary along it.
  for (int from_back = 1; from_back <= shape.rank(); ++from_back) {
    const int64_t size = shape[shape.rank() - from_back];
    if (size == 1) continue;
    uint32_t varying = 0;
    for (int i = 0; i < num_operands_; ++i) {
      const Shape& own = operands[i]->shape;
      if (from_back <= own.rank() && own[own.rank() - from_back] != 1) varying |= 1u << i;
    }
    if (num_axes_ > 0 && present[num_axes_ - 1] == varying) {
      sizes_[num_axes_ - 1] *= size;
    } else {
      present[num_axes_] = varying;
      sizes_[num_axes_++] = size;
    }
  }
  // A tile always has rows and columns.
  for (; num_axes_ < 2; ++num_axes_) {
    present[num_axes_] = 0;
    sizes_[num_axes_] = 1;
  }
  for (int i = 0; i < num_operands_; ++i) {
    int64_t stride = 1;
    for (int axis = 0; axis < num_axes_; ++axis) {
      const bool varies = (present[axis] >> i & 1) != 0;
      operands_[i].strides[axis] = varies ? stride : 0;
      if (varies) stride *= sizes_[axis];
    }
  }
}

void ChainRunner::Run(int64_t begin, int64_t end) const {
  if (chain_.empty()) return;
  const int64_t width = sizes_[0];
  int64_t row = begin < width ? 0 : begin / width;
  int64_t column = begin - row * width;
  for (int64_t left = end - begin; left > 0;) {
    const int64_t budget = std::min(left, tile_size_);
    const int64_t columns = std::min(width - column, budget);
    const bool many_rows = columns == width && budget >= 2 * width;
    int64_t rows = many_rows ? std::min(budget / width, sizes_[1] - row % sizes_[1]) : 1;
    if (has_patterns_ && rows > kPatternRows) rows -= rows % kPatternRows;
    RunTile(row, column, rows, columns);
    left -= rows * columns;
    column += columns;
    if (column == width) {
      column = 0;
      row += rows;
    }
  }
}

void ChainRunner::RunTile(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
  int64_t position[kMaxRank];
  position[0] = column;
  int64_t rest = row;
  for (int axis = 1; axis + 1 < num_axes_; ++axis) {
    position[axis] = rest % sizes_[axis];
    rest /= sizes_[axis];
  }
  position[num_axes_ - 1] = rest;

  Strip strips[Chain::kMaxRefs];
  for (int i = 0; i < num_operands_; ++i) {
    const Operand& operand = operands_[i];
    int64_t offset = 0;
    for (int axis = 0; axis < num_axes_; ++axis) offset += position[axis] * operand.strides[axis];
    strips[i] = {operand.data + offset * operand.element_size, operand.strides[1],
                 operand.strides[0] == 0};
  }

  alignas(kAlignment) std::byte temporaries[kTemporaryBytes];
  const int num_steps = static_cast<int>(chain_.steps().size());
  for (int s = 0; s < num_steps; ++s) {
    Strip& result = strips[Chain::StepRef(s)];
    result = s + 1 == num_steps
                 ? Strip{out_ + (row * sizes_[0] + column) * out_element_size_, columns, false}
                 : Strip{temporaries + chain_.temporary(s) * tile_size_ * temporary_element_size_,
                         columns, false};
    RunStep(s, strips, rows, columns);
  }
}

// Short rows waste lanes, so they are joined as far as no argument tells them apart.
void ChainRunner::RunStep(int index, const Strip* strips, int64_t rows, int64_t columns) const {
  const Chain::Step& step = chain_.steps()[index];
  Strip result = strips[Chain::StepRef(index)];
  Strip arguments[kMaxArity];
  int64_t joined = rows;
  for (int i = 0; i < Arity(step.fn); ++i) {
    const Chain::Ref ref = step.arguments[i];
    arguments[i] = strips[ref];
    if (arguments[i].row_stride != (arguments[i].repeats ? 0 : columns)) {
      joined =
          std::min(joined, ref < num_operands_ && operands_[ref].is_pattern ? kPatternRows : 1);
    }
  }
  for (int i = 0; i < Arity(step.fn); ++i) arguments[i].row_stride *= joined;
  result.row_stride *= joined;
  steps_[index](arguments, result, joined == rows ? 1 : rows / joined, joined * columns);
}

}  // namespace vmexe
