#include "kernels/remap.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/parallel.h"

namespace vmexe {
namespace {

bool IsUnchanged(const Remap::Axis& axis) {
  return axis.straight == axis.size && axis.size == axis.input_size;
}

}  // namespace

int64_t Remap::Axis::Source(int64_t position) const {
  if (IsStraight(position)) return first + position - head;
  return sources != nullptr ? sources[position < head ? position : position - straight] : -1;
}

void Remap::Add(const Axis& axis) {
  if (!IsUnchanged(axis)) {
    axes_[rank_++] = axis;
  } else if (axis.size != 1) {
    const int64_t size =
        axis.size * (rank_ > 0 && IsUnchanged(axes_[rank_ - 1]) ? axes_[--rank_].size : 1);
    axes_[rank_++] = {size, size, 0, size};
  }
}

void Remap::Run(const KernelContext& k, const std::byte* fill) {
  const std::byte* in = k.input(0).data;
  std::byte* out = k.output().data;
  fill_ = fill;
  element_size_ = k.input(0).element_size();
  block_bytes_ =
      element_size_ * (rank_ > 0 && IsUnchanged(axes_[rank_ - 1]) ? axes_[--rank_].size : 1);
  if (rank_ == 0) return CopyLongRow(in, block_bytes_, out, k.threads);
  inner_ = axes_[--rank_];
  const double cycles_per_block = 1 + CyclesToMove(block_bytes_);
  if (rank_ == 0 && inner_.straight == 0 && inner_.sources != nullptr) {
    return ParallelFor(
        k.threads, inner_.size, 2 * cycles_per_block,
        [&](int64_t begin, int64_t end, int /*worker*/) {
          CopyBlocks({in, 0, out + begin * block_bytes_, 0, 1, block_bytes_,
                      absl::MakeConstSpan(inner_.sources + begin, end - begin), block_bytes_});
        });
  }
  if (rank_ == 0) return CopyRows(in, 1, out);
  ParallelFor(k.threads, k.output().byte_size() / (inner_.size * block_bytes_),
              cycles_per_block * static_cast<double>(inner_.size - inner_.straight) +
                  CyclesToMove(inner_.straight * block_bytes_),
              [&](int64_t begin, int64_t end, int /*worker*/) { CopyRange(in, begin, end, out); });
}

void Remap::CopyRange(const std::byte* from, int64_t row, int64_t end, std::byte* to) const {
  const int64_t row_bytes = inner_.size * block_bytes_;
  const int last = rank_ - 1;
  const Axis& line = axes_[last];
  // Rows that are written in parts go in bands that stay in L1.
  const int64_t band = inner_.straight > 0 ? DivideRoundingUp(8192, row_bytes) : line.size;
  int64_t position[kMaxRank];
  for (int64_t axis = last, rest = row; axis >= 0; rest /= axes_[axis--].size)
    position[axis] = rest % axes_[axis].size;
  for (int64_t previous = -1; row < end;) {
    const int64_t rows =
        line.IsStraight(position[last])
            ? std::min({end - row, band, line.head + line.straight - position[last]})
            : 1;
    int64_t source = 0;
    for (int axis = 0; axis <= last && source >= 0; ++axis) {
      const int64_t own = axes_[axis].Source(position[axis]);
      source = own < 0 ? own : source * axes_[axis].input_size + own;
    }
    std::byte* out = to + row * row_bytes;
    if (source < 0) {
      FillRows(out, 1, rows * inner_.size);
    } else if (source == previous && rows == 1) {
      std::memcpy(out, out - row_bytes, row_bytes);
    } else {
      CopyRows(from + source * inner_.input_size * block_bytes_, rows, out);
    }
    previous = source < 0 ? source : source + rows - 1;
    row += rows;
    position[last] += rows - 1;
    for (int axis = last; axis >= 0 && ++position[axis] == axes_[axis].size; --axis)
      position[axis] = 0;
  }
}

void Remap::CopyRows(const std::byte* from, int64_t rows, std::byte* to) const {
  const int64_t from_stride = inner_.input_size * block_bytes_;
  const int64_t to_stride = inner_.size * block_bytes_;
  const auto copy_side = [&](int64_t position, int64_t entry, int64_t blocks) {
    std::byte* out = to + position * block_bytes_;
    if (blocks == 0) return;
    if (inner_.sources == nullptr) return FillRows(out, rows, blocks);
    CopyBlocks({from, from_stride, out, to_stride, rows, block_bytes_,
                absl::MakeConstSpan(inner_.sources + entry, blocks), block_bytes_});
  };
  const int64_t tail = inner_.head + inner_.straight;
  copy_side(0, 0, inner_.head);
  if (inner_.straight > 0) {
    CopyBlocks({from + inner_.first * block_bytes_, from_stride, to + inner_.head * block_bytes_,
                to_stride, rows, inner_.straight * block_bytes_});
  }
  copy_side(tail, inner_.head, inner_.size - tail);
}

void Remap::FillRows(std::byte* to, int64_t rows, int64_t blocks) const {
  const int64_t bytes = blocks * block_bytes_;
  const int64_t stride = inner_.size * block_bytes_;
  Fill(fill_, element_size_, bytes / element_size_, to);
  if (rows > 1) CopyBlocks({to, 0, to + stride, stride, rows - 1, bytes});
}

}  // namespace vmexe
