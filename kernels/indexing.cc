#include "kernels/indexing.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "kernels/copy.h"
#include "kernels/parallel.h"
#include "kernels/remap.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

bool ResolveIndex(int64_t& index, int64_t length) {
  index += index < 0 ? length : 0;
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(length)) [[likely]]
    return true;
  index -= index < 0 ? length : 0;
  return false;
}

bool AreWithin(const int64_t* indices, int64_t count, int64_t length) {
  uint64_t largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = std::max<uint64_t>(largest, indices[i]);
  return largest < static_cast<uint64_t>(length);
}

// Operand 1, as int64.
absl::StatusOr<const int64_t*> IndicesOf(const KernelContext& k) {
  const TensorView& given = k.input(1);
  if (given.dtype == DType::kInt64) return given.as<const int64_t>();
  const int64_t count = given.count();
  VMEXE_ASSIGN_OR_RETURN(int64_t* wide, k.Scratch<int64_t>(count));
  if (given.dtype == DType::kInt32) return std::copy_n(given.as<int32_t>(), count, wide) - count;
  for (int64_t i = 0; i < count; ++i) wide[i] = given.IntegerAt(i);
  return wide;
}

absl::Status BadIndex(int64_t index, int64_t length) {
  return OutOfRange("index ", index, " is outside an axis of size ", length);
}

// A walk calls visit(number of the index, block that it addresses) for the indices [begin, end).
// It works on copies, since the visitor's stores could alias the originals. `data` is what the
// blocks lie in.

struct ElementWalk {
  template <typename Visitor>
  absl::Status operator()(const int64_t* indices, const std::byte* data, int64_t begin, int64_t end,
                          const Visitor visit) const {
    const Shape& sizes = k.input(0).shape;
    const Shape& walked = k.input(1).shape;
    const int indexed = WrapAxis(axis, sizes.rank());
    const int last = sizes.rank() - 1;
    const int64_t length = sizes[indexed];
    const int64_t width = walked.back();
    const int64_t indexed_stride = sizes.CountFrom(indexed + 1);
    const int64_t column_stride = indexed == last ? 0 : 1;
    const int64_t element_size = k.input(0).element_size();
    for (int64_t row = begin / width; begin < end; ++row) {
      int64_t start = 0;
      for (int64_t outer = last - 1, rest = row, stride = sizes.back(); outer >= 0;
           stride *= sizes[outer--]) {
        if (outer != indexed) start += (outer == 0 ? rest : rest % walked[outer]) * stride;
        if (outer > 0) rest /= walked[outer];
      }
      if (indexed == last)
        PrefetchForLookups(data + (start + length) * element_size, length * element_size, width);
      start += (begin - row * width) * column_stride;
#pragma GCC unroll 2
      for (const int64_t stop = std::min(end, (row + 1) * width); begin < stop;
           ++begin, start += column_stride) {
        int64_t index = indices[begin];
        if (!ResolveIndex(index, length)) return BadIndex(index, length);
        visit(begin, start + index * indexed_stride);
      }
    }
    return absl::OkStatus();
  }
  int64_t count() const { return k.input(1).count(); }

  int64_t axis;
  const KernelContext& k;
};

struct BlockWalk {
  template <typename Visitor>
  absl::Status operator()(const int64_t* indices, const std::byte* /*data*/, int64_t begin,
                          int64_t end, const Visitor visit) const {
    const Shape sizes = k.input(0).shape;
    const int first = static_cast<int>(batch_rank);
    const int addressed = static_cast<int>(k.input(1).shape.back());
    if (addressed == 1 && first == 0) {
      for (int64_t row = begin, length = sizes[0]; row < end; ++row) {
        int64_t index = indices[row];
        if (!ResolveIndex(index, length)) return BadIndex(index, length);
        visit(row, index);
      }
      return absl::OkStatus();
    }
    const int64_t per_batch = k.input(1).shape.Count(first, k.input(1).rank() - 1);
    for (int64_t row = begin; row < end; ++row) {
      int64_t block = first > 0 ? row / per_batch : 0;
      for (int axis = 0; axis < addressed; ++axis) {
        const int64_t length = sizes[first + axis];
        int64_t index = indices[row * addressed + axis];
        if (!ResolveIndex(index, length)) return BadIndex(index, length);
        block = block * length + index;
      }
      visit(row, block);
    }
    return absl::OkStatus();
  }
  int64_t count() const { return k.input(1).shape.Count(0, k.input(1).rank() - 1); }

  int64_t batch_rank;
  const KernelContext& k;
};

template <typename Walk>
absl::Status GatherBlocks(const Walk& walk, const KernelContext& k) {
  VMEXE_ASSIGN_OR_RETURN(const int64_t* indices, IndicesOf(k));
  const std::byte* in = k.input(0).data;
  std::byte* out = k.output().data;
  const int64_t bytes = k.output().byte_size() / walk.count();
  const auto gather = [&](int64_t begin, int64_t end) {
    return WithCopier(bytes, [&](const auto copy) {
      return walk(indices, in, begin, end,
                  [=](int64_t i, int64_t block) { copy(in + block * bytes, out + i * bytes); });
    });
  };
  std::atomic<bool> failed = false;
  ParallelFor(k.threads, walk.count(), 2 + CyclesToMove(bytes),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                try {
                  if (!gather(begin, end).ok()) failed = true;
                } catch (const std::bad_alloc&) {  // For an error's message.
                  failed = true;
                }
              });
  return failed ? gather(0, walk.count()) : absl::OkStatus();
}

template <typename T>
T Updated(Update update, T old, T value) {
  if (update == Update::kAdd) return ApplyFunction<Fn::kAdd>(old, value);
  if (update == Update::kMultiply) return ApplyFunction<Fn::kMultiply>(old, value);
  return update == Update::kMin ? ApplyFunction<Fn::kMin>(old, value)
                                : ApplyFunction<Fn::kMax>(old, value);
}

template <typename Walk>
absl::Status ScatterBlocks(Update update, const Walk& walk, const KernelContext& k) {
  VMEXE_ASSIGN_OR_RETURN(const int64_t* indices, IndicesOf(k));
  const std::byte* updates = k.input(2).data;
  std::byte* out = k.output().data;
  if (k.input(0).data != out) CopyLongRow(k.input(0).data, k.output().byte_size(), out, k.threads);
  const int64_t count = walk.count();
  if (count == 0) return absl::OkStatus();
  const int64_t bytes = k.input(2).byte_size() / count;
  const auto scatter = [&](const auto& visit) { return walk(indices, out, 0, count, visit); };
  if (update == Update::kReplace) {
    return WithCopier(bytes, [&](const auto copy) {
      return scatter(
          [=](int64_t i, int64_t block) { copy(updates + i * bytes, out + block * bytes); });
    });
  }
  if (update == Update::kAdd && k.output().dtype == DType::kFloat32 && bytes == sizeof(float)) {
    return scatter([to = k.output().floats(), from = k.input(2).floats()](
                       int64_t i, int64_t block) { to[block] += from[i]; });
  }
  return VisitDType(k.output().dtype, [&]<typename T>(T) {
    const int64_t length = bytes / int64_t{sizeof(T)};
    return scatter(
        [=, to = k.output().as<T>(), from = k.input(2).as<T>()](int64_t i, int64_t block) {
          for (int64_t j = 0; j < length; ++j)
            to[block * length + j] = Updated(update, to[block * length + j], from[i * length + j]);
        });
  });
}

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
  const AxisSplit split(k.input(0).shape, WrapAxis(attrs.axis, k.input(0).rank()));
  const int64_t count = k.input(1).count();
  VMEXE_ASSIGN_OR_RETURN(const int64_t* sources, IndicesOf(k));
  if (!Vectorized<AreWithin>(sources, count, split.length)) {
    VMEXE_ASSIGN_OR_RETURN(int64_t* resolved, k.Scratch<int64_t>(count));
    for (int64_t i = 0; i < count; ++i) {
      resolved[i] = sources[i];
      if (!ResolveIndex(resolved[i], split.length)) return BadIndex(sources[i], split.length);
    }
    sources = resolved;
  }
  Remap remap;
  remap.AddUnchangedAxis(split.outer);
  remap.AddAxis(split.length, count, sources);
  remap.AddUnchangedAxis(split.inner);
  remap.Run(k);
  return absl::OkStatus();
}

absl::Status GatherElementsKernel(const AxisAttrs& attrs, const KernelContext& k) {
  return GatherBlocks(ElementWalk{attrs.axis, k}, k);
}

absl::Status GatherNdKernel(const GatherNdAttrs& attrs, const KernelContext& k) {
  return GatherBlocks(BlockWalk{attrs.batch_rank, k}, k);
}

absl::Status ScatterNdKernel(const ScatterAttrs& attrs, const KernelContext& k) {
  return ScatterBlocks(attrs.update, BlockWalk{0, k}, k);
}

absl::Status ScatterElementsKernel(const ScatterElementsAttrs& attrs, const KernelContext& k) {
  return ScatterBlocks(attrs.update, ElementWalk{attrs.axis, k}, k);
}

}  // namespace vmexe
