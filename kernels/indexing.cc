#include "kernels/indexing.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "kernels/copy.h"
#include "kernels/parallel.h"
#include "kernels/remap.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

bool ResolveIndex(int64_t& index, int64_t length) {
  if (index < -length || index >= length) return false;
  if (index < 0) index += length;
  return true;
}

absl::Status BadIndex(int64_t index, int64_t length) {
  return OutOfRange("index ", index, " is outside an axis of size ", length);
}

// These call visit(number of the index, block that it addresses) for the indices
// [begin, end). They take copies of views, which the visitor's stores could alias.

template <typename Visitor>
absl::Status ForEachElement(const Shape data, const TensorView indices, int indexed, int64_t begin,
                            int64_t end, const Visitor& visit) {
  const int last = data.rank() - 1;
  const int64_t width = indices.shape.back();
  const int64_t indexed_stride = data.CountFrom(indexed + 1);
  while (begin < end) {
    int64_t row_start = 0;
    for (int64_t axis = last - 1, rest = begin / width, stride = data.back(); axis >= 0; --axis) {
      if (axis != indexed) row_start += rest % indices.shape[axis] * stride;
      rest /= indices.shape[axis];
      stride *= data[axis];
    }
    for (int64_t column = begin % width; column < width && begin < end; ++column, ++begin) {
      int64_t index = indices.IntegerAt(begin);
      if (!ResolveIndex(index, data[indexed])) return BadIndex(index, data[indexed]);
      visit(begin, row_start + index * indexed_stride + (indexed == last ? 0 : column));
    }
  }
  return absl::OkStatus();
}

template <typename Visitor>
absl::Status ForEachBlock(const Shape data, const TensorView indices, int batch_rank, int64_t begin,
                          int64_t end, const Visitor& visit) {
  const int addressed = static_cast<int>(indices.shape.back());
  if (addressed == 1 && batch_rank == 0 && indices.dtype == DType::kInt64) {
    for (int64_t row = begin, length = data[0]; row < end; ++row) {
      int64_t index = indices.as<int64_t>()[row];
      if (!ResolveIndex(index, length)) return BadIndex(index, length);
      visit(row, index);
    }
    return absl::OkStatus();
  }
  const int64_t per_batch = indices.shape.Count(batch_rank, indices.rank() - 1);
  for (int64_t row = begin; row < end; ++row) {
    int64_t block = batch_rank > 0 ? row / per_batch : 0;
    for (int axis = 0; axis < addressed; ++axis) {
      const int64_t length = data[batch_rank + axis];
      int64_t index = indices.IntegerAt(row * addressed + axis);
      if (!ResolveIndex(index, length)) return BadIndex(index, length);
      block = block * length + index;
    }
    visit(row, block);
  }
  return absl::OkStatus();
}

// `walk` is one of the two above, waiting for its last three arguments.
template <typename Walk>
absl::Status GatherBlocks(int64_t count, const Walk& walk, const KernelContext& k) {
  const std::byte* in = k.input(0).data;
  std::byte* out = k.output().data;
  const int64_t bytes = k.output().byte_size() / count;
  const auto copy = [=](int64_t i, int64_t block) {
    CopyBytes(in + block * bytes, bytes, out + i * bytes);
  };
  std::atomic<bool> failed = false;
  ParallelFor(k.threads, count, 4 + CyclesToMove(bytes),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                try {
                  if (!walk(begin, end, copy).ok()) failed = true;
                } catch (const std::bad_alloc&) {  // For an error's message.
                  failed = true;
                }
              });
  return failed ? walk(0, count, copy) : absl::OkStatus();
}

template <typename T>
T Updated(Update update, T old, T value) {
  if (update == Update::kAdd) return ApplyFunction<Fn::kAdd>(old, value);
  if (update == Update::kMultiply) return ApplyFunction<Fn::kMultiply>(old, value);
  return update == Update::kMin ? ApplyFunction<Fn::kMin>(old, value)
                                : ApplyFunction<Fn::kMax>(old, value);
}

template <typename Walk>
absl::Status ScatterBlocks(Update update, int64_t count, const Walk& walk, const KernelContext& k) {
  const std::byte* updates = k.input(2).data;
  std::byte* out = k.output().data;
  CopyUnlessInPlace(k.input(0).data, k.output().byte_size(), out);
  if (count == 0) return absl::OkStatus();
  const int64_t bytes = k.input(2).byte_size() / count;
  if (update == Update::kReplace) {
    return walk(0, count, [=](int64_t i, int64_t block) {
      CopyBytes(updates + i * bytes, bytes, out + block * bytes);
    });
  }
  return VisitDType(k.output().dtype, [&]<typename T>(T) {
    const int64_t length = bytes / int64_t{sizeof(T)};
    return walk(0, count, [&](int64_t i, int64_t block) {
      T* to = k.output().as<T>() + block * length;
      const T* from = k.input(2).as<T>() + i * length;
      for (int64_t j = 0; j < length; ++j) to[j] = Updated(update, to[j], from[j]);
    });
  });
}

auto ElementWalk(int64_t axis, const KernelContext& k) {
  return [&k, axis](int64_t begin, int64_t end, const auto& visit) {
    return ForEachElement(k.input(0).shape, k.input(1), WrapAxis(axis, k.input(0).rank()), begin,
                          end, visit);
  };
}

auto BlockWalk(int64_t batch_rank, const KernelContext& k) {
  return [&k, batch_rank](int64_t begin, int64_t end, const auto& visit) {
    return ForEachBlock(k.input(0).shape, k.input(1), static_cast<int>(batch_rank), begin, end,
                        visit);
  };
}

int64_t NumRows(const TensorView& indices) { return indices.shape.Count(0, indices.rank() - 1); }

}  // namespace

Reuse GatherReuse(const AxisAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const AxisSplit split(x.shape, WrapAxis(attrs.axis, x.rank()));
  if (split.outer != 1 || k.input(1).count() != 1) return {};
  int64_t index = k.input(1).IntegerAt(0);
  return ResolveIndex(index, split.length) ? Reuse::View(index * split.inner * x.element_size())
                                           : Reuse();
}

absl::Status GatherKernel(const AxisAttrs& attrs, const KernelContext& k) {
  const TensorView& indices = k.input(1);
  const AxisSplit split(k.input(0).shape, WrapAxis(attrs.axis, k.input(0).rank()));
  const int64_t count = indices.count();
  VMEXE_ASSIGN_OR_RETURN(int64_t * sources, k.Scratch<int64_t>(count));
  for (int64_t i = 0; i < count; ++i) {
    sources[i] = indices.IntegerAt(i);
    if (!ResolveIndex(sources[i], split.length)) return BadIndex(sources[i], split.length);
  }
  if (count == 1) {
    StridedView view;
    view.AddAxis(split.outer, split.length * split.inner);
    view.AddAxis(split.inner, 1);
    const int size = k.input(0).element_size();
    view.Copy(k.input(0).data + sources[0] * split.inner * size, size, k.output().data, k.threads);
    return absl::OkStatus();
  }
  Remap remap;
  remap.AddUnchangedAxis(split.outer);
  remap.AddAxis(split.length, count, sources);
  remap.AddUnchangedAxis(split.inner);
  return remap.Run(k);
}

absl::Status GatherElementsKernel(const AxisAttrs& attrs, const KernelContext& k) {
  return GatherBlocks(k.input(1).count(), ElementWalk(attrs.axis, k), k);
}

absl::Status GatherNdKernel(const GatherNdAttrs& attrs, const KernelContext& k) {
  return GatherBlocks(NumRows(k.input(1)), BlockWalk(attrs.batch_rank, k), k);
}

absl::Status ScatterNdKernel(const ScatterAttrs& attrs, const KernelContext& k) {
  return ScatterBlocks(attrs.update, NumRows(k.input(1)), BlockWalk(0, k), k);
}

absl::Status ScatterElementsKernel(const ScatterElementsAttrs& attrs, const KernelContext& k) {
  return ScatterBlocks(attrs.update, k.input(1).count(), ElementWalk(attrs.axis, k), k);
}

}  // namespace vmexe
