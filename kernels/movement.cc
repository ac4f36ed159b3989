#include "kernels/movement.h"

#include <algorithm>
#include <array>

#include "kernels/copy.h"
#include "kernels/parallel.h"
#include "kernels/remap.h"

namespace vmexe {
namespace {

std::array<int64_t, kMaxRank> StridesOf(const Shape& shape) {
  std::array<int64_t, kMaxRank> strides;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return strides;
}

absl::Status CopyThrough(const StridedView& view, int64_t byte_offset, const KernelContext& k) {
  view.Copy(k.input(0).data + byte_offset, k.input(0).element_size(), k.output().data, k.threads);
  return absl::OkStatus();
}

StridedView TransposedView(const TransposeAttrs& attrs, const Shape& shape) {
  const auto strides = StridesOf(shape);
  StridedView view;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int source = attrs.Source(axis, shape.rank());
    view.AddAxis(shape[source], strides[source]);
  }
  return view;
}

// Copies each row of each part into the whole, or out of it if the parts are the outputs.
template <typename Part>
void CopyParts(const TensorView& whole, absl::Span<Part* const> parts, int64_t signed_axis,
               int threads) {
  const int axis = WrapAxis(signed_axis, whole.rank());
  const AxisSplit split(whole.shape, axis);
  const int64_t entry_bytes = split.inner * whole.element_size();
  const int64_t row_bytes = split.length * entry_bytes;
  // A band of the whole stays in cache while each part passes over it.
  const int64_t band = split.outer == 1 ? 1 : DivideRoundingUp(8192, row_bytes);
  const bool is_long = row_bytes > kLongRowBytes;
  const auto copy_bands = [&](int64_t row, int64_t end, int /*worker*/) {
    for (; row < end; row += band) {
      std::byte* column = whole.data + row * row_bytes;
      for (const TensorView* part : parts) {
        const int64_t bytes = part->shape[axis] * entry_bytes;
        const int64_t rows = std::min(band, end - row);
        std::byte* own = part->data + row * bytes;
        const BlockCopy copy = std::is_const_v<Part>
                                   ? BlockCopy{own, bytes, column, row_bytes, rows, bytes}
                                   : BlockCopy{column, row_bytes, own, bytes, rows, bytes};
        column += bytes;
        if (copy.from == copy.to) continue;
        is_long ? CopyLongRow(copy.from, bytes, copy.to, threads) : CopyBlocks(copy);
      }
    }
  };
  ParallelFor(is_long ? 1 : threads, split.outer,
              static_cast<double>(parts.size()) + CyclesToMove(row_bytes), copy_bands);
}

// Where a position outside [0, length) reads from.
int64_t PadSource(PadMode mode, int64_t position, int64_t length) {
  const auto wrap = [&](int64_t period) { return (position % period + period) % period; };
  if (mode == PadMode::kEdge || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  if (mode == PadMode::kWrap) return wrap(length);
  const int64_t folded = wrap(2 * length - 2);
  return folded < length ? folded : 2 * length - 2 - folded;
}

}  // namespace

absl::Status ShapeOfKernel(const KernelContext& k) {
  std::copy(k.input(0).shape.begin(), k.input(0).shape.end(), k.output().as<int64_t>());
  return absl::OkStatus();
}

Reuse TransposeReuse(const TransposeAttrs& attrs, const KernelContext& k) {
  return TransposedView(attrs, k.input(0).shape).contiguous() ? Reuse::View() : Reuse();
}

absl::Status TransposeKernel(const TransposeAttrs& attrs, const KernelContext& k) {
  return CopyThrough(TransposedView(attrs, k.input(0).shape), 0, k);
}

Reuse SliceReuse(const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const Shape& out = k.output().shape;
  int64_t offset = 0;
  int64_t stride = 1;
  int64_t taken = 1;
  for (int axis = in.rank() - 1; axis >= 0; --axis) {
    if (out[axis] == 0 || (out[axis] > 1 && (k.mapping.step[axis] != 1 || taken != stride))) {
      return {};
    }
    offset += k.mapping.start[axis] * stride;
    stride *= in[axis];
    taken *= out[axis];
  }
  return Reuse::View(offset * k.input(0).element_size());
}

absl::Status SliceKernel(const KernelContext& k) {
  const auto strides = StridesOf(k.input(0).shape);
  StridedView view;
  int64_t offset = 0;
  for (int axis = 0; axis < k.input(0).rank(); ++axis) {
    const int64_t size = k.output().shape[axis];
    offset += k.mapping.start[axis] * strides[axis];
    if (size > 1) view.AddAxis(size, k.mapping.step[axis] * strides[axis]);
  }
  return CopyThrough(view, offset * k.input(0).element_size(), k);
}

Reuse ConcatReuse(const AxisAttrs& attrs, const KernelContext& k) {
  const TensorView& out = k.output();
  if (out.shape.Count(0, WrapAxis(attrs.axis, out.rank())) != 1) return {};
  // A little added to much is likely to happen again.
  return 8 * k.input(0).count() >= 7 * out.count() ? Reuse::Extend() : Reuse::Overwrite(1);
}

absl::Status ConcatKernel(const AxisAttrs& attrs, const KernelContext& k) {
  CopyParts(k.output(), k.inputs, attrs.axis, k.threads);
  return absl::OkStatus();
}

absl::Status SplitKernel(const AxisAttrs& attrs, const KernelContext& k) {
  CopyParts(k.input(0), k.outputs, attrs.axis, k.threads);
  return absl::OkStatus();
}

Reuse AppendReuse(const KernelContext& /*k*/) { return Reuse::Extend(); }

absl::Status AppendKernel(const KernelContext& k) {
  const int64_t kept = k.input(0).byte_size();
  CopyUnlessInPlace(k.input(0).data, kept, k.output().data);
  std::memcpy(k.output().data + kept, k.input(1).data, k.input(1).byte_size());
  return absl::OkStatus();
}

Reuse RepeatReuse(const KernelContext& k) {
  return k.input(0).count() == k.output().count() ? Reuse::View() : Reuse();
}

absl::Status ExpandKernel(const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const Shape& out = k.output().shape;
  const auto strides = StridesOf(in);
  StridedView view;
  for (int axis = 0, own = in.rank() - out.rank(); axis < out.rank(); ++axis, ++own) {
    view.AddAxis(out[axis], own < 0 || in[own] == 1 ? 0 : strides[own]);
  }
  return CopyThrough(view, 0, k);
}

absl::Status TileKernel(const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const auto strides = StridesOf(in);
  StridedView view;
  for (int axis = 0; axis < in.rank(); ++axis) {
    view.AddAxis(k.output().shape[axis] / in[axis], 0);
    view.AddAxis(in[axis], strides[axis]);
  }
  return CopyThrough(view, 0, k);
}

absl::Status PadKernel(const PadAttrs& attrs, const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  Remap remap;
  for (int axis = 0; axis < in.rank(); ++axis) {
    const int64_t size = k.output().shape[axis];
    const int64_t start = k.mapping.start[axis];
    const int64_t limit = k.mapping.limit[axis];
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t head = std::min(first - start, size);
    Remap::Axis padded = {in[axis], size, head, std::clamp<int64_t>(limit - first, 0, size - head),
                          first};
    if (attrs.mode != PadMode::kConstant && padded.straight < size) {
      VMEXE_ASSIGN_OR_RETURN(int64_t* sources, k.Scratch<int64_t>(size - padded.straight));
      for (int64_t i = 0; i < size - padded.straight; ++i) {
        const int64_t position = start + i + (i < head ? 0 : padded.straight);
        sources[i] = first + PadSource(attrs.mode, position - first, limit - first);
      }
      padded.sources = sources;
    }
    remap.Add(padded);
  }
  constexpr std::byte kZero[sizeof(int64_t)] = {};
  const TensorView* value = k.optional_input(PadAttrs::kValue);
  remap.Run(k, value != nullptr ? value->data : kZero);
  return absl::OkStatus();
}

}  // namespace vmexe
