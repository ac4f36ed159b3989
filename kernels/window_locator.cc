#include "kernels/window_locator.h"

#include <algorithm>
#include <utility>

namespace vmexe {

WindowLocator::WindowLocator(const WindowGeometry& g, int64_t groups)
    : g_(g),
      is_pointwise_(g.IsPointwise()),
      group_channels_(groups == 1 ? g.input_channels : g.input_channels / groups),
      taps_(groups == 1 && g.x.dilation == 1 ? g.x.kernel : 1),
      per_row_(taps_ == 1 ? g.x.kernel : 1) {}

absl::Status WindowLocator::Reserve(int64_t block_rows, int workers, const KernelContext& k,
                                    float padding) {
  if (is_pointwise_) return absl::OkStatus();
  const int64_t length = taps_ * group_channels_;
  const int64_t segments = g_.z.kernel * g_.y.kernel * per_row_ * block_rows;
  VMEXE_ASSIGN_OR_RETURN(pointers_, k.ScratchPerWorker<const float*>(segments, workers));
  VMEXE_ASSIGN_OR_RETURN(copies_,
                         k.ScratchPerWorker<float>(taps_ > 1 ? segments * length : 0, workers));
  VMEXE_ASSIGN_OR_RETURN(padding_, k.Scratch<float>(length + 1));
  std::fill_n(padding_, length + 1, padding);
  return absl::OkStatus();
}

void WindowLocator::Locate(const GemmBlock& block, RowRing input, int64_t group,
                           BlockProduct& product) const {
  const float* channels = input.data + group * group_channels_;
  product.rows = block.rows;
  product.segment_length = taps_ * group_channels_;
  if (is_pointwise_) {
    const RowRing pixels = {channels, input.rows * g_.x.input};
    product.a = channels + pixels.PlaceOf(block.first_row) * g_.input_channels;
    product.a_stride = g_.input_channels;
  } else {
    product.table = Tabulate({channels, input.rows}, block);
    product.segments = g_.z.kernel * g_.y.kernel * per_row_;
  }
}

// `input` points at a group's first channel.
const float* const* WindowLocator::Tabulate(RowRing input, const GemmBlock& block) const {
  const float** table = pointers_[block.worker];
  float* copies = copies_[block.worker];
  ForEachPixelRun(g_, block.first_row, block.first_row + block.rows, block.rows,
                  [&](const PixelRun& run, int64_t pixel) {
                    const float** segments = table + (pixel - block.first_row);
                    const int64_t image = g_.z.output == 1 ? run.plane : run.plane / g_.z.output;
                    for (int64_t tap_z = 0; tap_z < g_.z.kernel; ++tap_z) {
                      const int64_t z = g_.z.Source(run.plane - image * g_.z.output, tap_z);
                      for (int64_t tap_y = 0; tap_y < g_.y.kernel; ++tap_y) {
                        const int64_t y = g_.y.Source(run.y, tap_y);
                        const int64_t row = (image * g_.z.input + z) * g_.y.input + y;
                        for (int64_t part = 0; part < per_row_; ++part, segments += block.rows) {
                          if (z < 0 || y < 0) {
                            std::fill_n(segments, run.end_x - run.first_x, padding_);
                          } else {
                            LocateInRow(
                                input.data + input.PlaceOf(row) * g_.x.input * g_.input_channels,
                                run, part, segments, copies);
                          }
                        }
                      }
                    }
                  });
  return table;
}

void WindowLocator::LocateInRow(const float* row, const PixelRun& run, int64_t part,
                                const float** segments, float*& copies) const {
  const int64_t channels = g_.input_channels;
  const int64_t width = g_.x.input;
  const int64_t stride = g_.x.stride;
  const int64_t origin = g_.x.Origin(run.first_x) + part * g_.x.dilation;
  // A segment that straddles an edge is copied beside its padding.
  const auto at_edge = [&](int64_t x) -> const float* {
    if (x + taps_ <= 0 || x >= width) return padding_;
    const int64_t first = std::max<int64_t>(x, 0);
    std::fill_n(copies, taps_ * channels, *padding_);
    std::copy(row + first * channels, row + std::min(x + taps_, width) * channels,
              copies + (first - x) * channels);
    return std::exchange(copies, copies + taps_ * channels);
  };
  int64_t begin = 0;
  int64_t end = run.end_x - run.first_x;
  for (; begin < end && origin + begin * stride < 0; ++begin)
    segments[begin] = at_edge(origin + begin * stride);
  for (; begin < end && origin + (end - 1) * stride + taps_ > width; --end)
    segments[end - 1] = at_edge(origin + (end - 1) * stride);
  for (int64_t offset = (origin + begin * stride) * channels; begin < end;
       offset += stride * channels)
    segments[begin++] = row + offset;
}

}  // namespace vmexe
