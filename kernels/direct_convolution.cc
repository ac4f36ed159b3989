#include "kernels/direct_convolution.h"

#include <algorithm>
#include <utility>

namespace vmexe {

DirectConvolution::DirectConvolution(const Convolution& conv, const Multiplier& multiplier)
    : conv_(conv),
      g_(conv.g),
      multiplier_(multiplier),
      is_pointwise_(g_.IsPointwise() && !conv.is_depthwise),
      group_channels_(conv.weights.stack.count == 1 ? g_.input_channels
                                                    : g_.input_channels / conv.weights.stack.count),
      taps_(conv.weights.stack.count == 1 && g_.x.dilation == 1 && !conv.is_depthwise ? g_.x.kernel
                                                                                      : 1),
      per_row_(taps_ == 1 ? g_.x.kernel : 1) {}

absl::Status DirectConvolution::Reserve(int64_t block_rows, int workers, const KernelContext& k) {
  if (is_pointwise_) return absl::OkStatus();
  const int64_t length = taps_ * group_channels_;
  const int64_t segments = g_.z.kernel * g_.y.kernel * per_row_ * block_rows;
  VMEXE_ASSIGN_OR_RETURN(pointers_, k.ScratchPerWorker<const float*>(segments, workers));
  VMEXE_ASSIGN_OR_RETURN(copies_,
                         k.ScratchPerWorker<float>(taps_ > 1 ? segments * length : 0, workers));
  VMEXE_ASSIGN_OR_RETURN(zeros_, k.Scratch<float>(length));
  std::fill_n(zeros_, length, 0.0f);
  return absl::OkStatus();
}

void DirectConvolution::Run(const GemmBlock& block, RowRing input, const Finish& finish,
                            float* out) const {
  const int64_t columns = conv_.weights.stack.columns;
  for (int64_t group = 0; group < conv_.weights.stack.count; ++group) {
    const float* channels = input.data + group * group_channels_;
    BlockProduct product = {.rows = block.rows,
                            .b = conv_.weights[group],
                            .first_column = block.first_column,
                            .end_column = block.end_column,
                            .bias = conv_.bias != nullptr ? conv_.bias + group * columns : nullptr,
                            .out = out + group * columns,
                            .out_stride = g_.output_channels,
                            .finish = finish.From(group * columns)};
    if (is_pointwise_) {
      const RowRing pixels = {channels, input.rows * g_.x.input};
      product = WithRows(channels + pixels.PlaceOf(block.first_row) * g_.input_channels,
                         g_.input_channels, product);
    } else {
      product.table = Locate({channels, input.rows}, block);
      product.segments = g_.z.kernel * g_.y.kernel * per_row_;
      product.segment_length = taps_ * group_channels_;
    }
    multiplier_(product, block.worker);
  }
}

// `input` points at a group's first channel.
const float* const* DirectConvolution::Locate(RowRing input, const GemmBlock& block) const {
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
                            std::fill_n(segments, run.end_x - run.first_x, zeros_);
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

void DirectConvolution::LocateInRow(const float* row, const PixelRun& run, int64_t part,
                                    const float** segments, float*& copies) const {
  const int64_t channels = g_.input_channels;
  const int64_t width = g_.x.input;
  const int64_t stride = g_.x.stride;
  const int64_t origin = g_.x.Origin(run.first_x) + part * g_.x.dilation;
  // A segment that straddles an edge is copied beside its padding.
  const auto at_edge = [&](int64_t x) -> const float* {
    if (x + taps_ <= 0 || x >= width) return zeros_;
    const int64_t first = std::max<int64_t>(x, 0);
    std::fill_n(copies, taps_ * channels, 0.0f);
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
