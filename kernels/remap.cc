#include "kernels/remap.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/parallel.h"

namespace vmexe {

void Remap::AddUnchangedAxis(int64_t size) {
  if (size == 1) return;
  if (rank_ > 0 && axes_[rank_ - 1].sources == nullptr) size *= axes_[--rank_].size;
  axes_[rank_++] = {size, size, nullptr};
}

void Remap::AddAxis(int64_t input_size, int64_t size, int64_t* sources) {
  bool unchanged = input_size == size;
  for (int64_t i = 0; unchanged && i < size; ++i) unchanged = sources[i] == i;
  if (unchanged) return AddUnchangedAxis(size);
  axes_[rank_++] = {input_size, size, sources};
}

absl::Status Remap::Run(const KernelContext& k, const std::byte* fill) {
  const std::byte* in = k.input(0).data;
  const int element_size = k.input(0).element_size();
  // A block is what the innermost table moves as a whole.
  const int64_t block = rank_ > 0 && axes_[rank_ - 1].sources == nullptr ? axes_[--rank_].size : 1;
  const int64_t block_bytes = block * element_size;
  if (rank_ == 0) {
    CopyBytes(in, block_bytes, k.output().data);
    return absl::OkStatus();
  }

  // Neighbouring blocks that are also neighbours in the input move together.
  const Axis inner = axes_[--rank_];
  VMEXE_ASSIGN_OR_RETURN(int64_t * run_lengths, k.Scratch<int64_t>(inner.size));
  int64_t runs = 0;
  for (int64_t i = 0; i < inner.size; ++i) {
    const int64_t source = inner.sources[i];
    if (runs == 0 || source != (inner.sources[runs - 1] == kFill
                                    ? kFill
                                    : inner.sources[runs - 1] + run_lengths[runs - 1])) {
      inner.sources[runs] = source;
      run_lengths[runs++] = 0;
    }
    ++run_lengths[runs - 1];
  }

  const int64_t row_bytes = inner.size * block_bytes;
  const int outer_axes = rank_;
  const auto copy_rows = [&](int64_t row, int64_t end, int /*worker*/) {
    int64_t position[kMaxRank];
    int64_t rest = row;
    for (int axis = outer_axes - 1; axis >= 0; rest /= axes_[axis--].size) {
      position[axis] = rest % axes_[axis].size;
    }
    for (std::byte* out = k.output().data + row * row_bytes; row < end; ++row) {
      int64_t source_row = 0;
      bool outside = false;
      for (int axis = 0; axis < outer_axes; ++axis) {
        const int64_t source = axes_[axis].Source(position[axis]);
        outside |= source == kFill;
        source_row = source_row * axes_[axis].input_size + source;
      }
      for (int64_t run = 0; run < runs; out += run_lengths[run++] * block_bytes) {
        if (outside || inner.sources[run] == kFill) {
          CopyElements(fill, 0, run_lengths[run] * block, element_size, out);
        } else {
          CopyBytes(in + (source_row * inner.input_size + inner.sources[run]) * block_bytes,
                    run_lengths[run] * block_bytes, out);
        }
      }
      for (int axis = outer_axes - 1; axis >= 0 && ++position[axis] == axes_[axis].size; --axis) {
        position[axis] = 0;
      }
    }
  };
  ParallelFor(k.threads, k.output().byte_size() / row_bytes,
              8 * static_cast<double>(runs) + CyclesToMove(row_bytes), copy_rows);
  return absl::OkStatus();
}

}  // namespace vmexe
