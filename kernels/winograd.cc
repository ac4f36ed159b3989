// Weights are transformed on every call, a cache-sized part at a time. Transformed
// they are up to 4 times as large, so reading them from memory would cost more.

#include "kernels/winograd.h"

#include <algorithm>

#include "kernels/gemm.h"
#include "kernels/parallel.h"

namespace vmexe {
namespace {

// Transformed weights up to this size are made once, and stay in L2 for all tiles.
constexpr int64_t kMaxResidentFloats = 150 * 1024;
// Otherwise this much is made at a time, for so many output channels, and serves up to
// so many tiles.
constexpr int64_t kPartFloats = 72 * 1024;
constexpr int64_t kPartColumns = 64;
constexpr int64_t kMaxBlockTiles = 96;

// How an image is cut into tiles. With dilation, neighbouring tiles interleave.
struct Tiling {
  Tiling(WinogradForm form, const WindowGeometry& g)
      : per_row(DivideRoundingUp(g.x.output, form.outputs * g.x.dilation) * g.x.dilation),
        rows(DivideRoundingUp(g.y.output, form.output_rows())),
        count(g.planes * rows * per_row) {}

  int64_t per_row;
  int64_t rows;
  int64_t count;
};

bool Fits(WinogradForm form, const WindowGeometry& g) {
  const bool rows_fit = form.is_square
                            ? g.y.kernel == form.taps && g.y.stride == 1 && g.y.dilation == 1
                            : g.y.IsIdentity();
  return rows_fit && g.z.IsIdentity() && g.x.kernel == form.taps && g.x.stride == 1 &&
         g.x.dilation <= g.x.output;
}

bool StaysResident(WinogradForm form, const WindowGeometry& g) {
  return form.points() * g.input_channels * RoundUp(g.output_channels, kPanelWidth) <=
         kMaxResidentFloats;
}

double CyclesOf(WinogradForm form, const WindowGeometry& g) {
  const int64_t tiles = Tiling(form, g).count;
  const int64_t inputs = DivideRoundingUp(g.input_channels, kPanelWidth);
  const int64_t outputs = DivideRoundingUp(g.output_channels, kPanelWidth);
  const int64_t weight_passes =
      StaysResident(form, g) ? 1 : DivideRoundingUp(tiles, kMaxBlockTiles);
  const double per_tile = CyclesPerRow(g.input_channels, g.output_channels) +
                          static_cast<double>(3 * (inputs + outputs) + 2);
  return form.points() *
         (per_tile * static_cast<double>(tiles) +
          static_cast<double>(weight_passes * g.input_channels * outputs * 3 + 100));
}

class Winograd {
 public:
  Winograd(WinogradForm form, const Convolution& conv, const Epilogue& epilogue)
      : form_(form),
        transforms_(TransformsOf(form)),
        conv_(conv),
        g_(conv.g),
        epilogue_(epilogue),
        tiling_(form, g_),
        is_resident_(StaysResident(form, g_)),
        depth_(RoundUp(g_.input_channels, kPanelWidth)),
        part_columns_(is_resident_ ? RoundUp(g_.output_channels, kPanelWidth) : kPartColumns),
        part_depth_(is_resident_ ? g_.input_channels
                                 : std::min(g_.input_channels,
                                            kPartFloats / (form.points() * kPartColumns))) {}

  absl::Status Run(const KernelContext& k) {
    const int workers = WorkersFor(k.threads, CyclesOf(form_, g_));
    const int64_t parts = DivideRoundingUp(g_.output_channels, part_columns_);
    // With few tiles, threads share the weights rather than each transforming them all.
    const bool splits_columns =
        workers > 1 && parts >= workers && tiling_.count <= 2 * kMaxBlockTiles;
    block_tiles_ = std::min(tiling_.count, is_resident_ ? kRowGrain : kMaxBlockTiles);
    // The odd panel keeps the points out of each other's cache sets.
    input_stride_ = block_tiles_ * depth_ + kPanelWidth;
    product_stride_ = block_tiles_ * part_columns_ + kPanelWidth;
    weight_stride_ = part_depth_ * part_columns_ + kPanelWidth;
    const int64_t room = form_.points() * (input_stride_ + product_stride_ + weight_stride_);
    VMEXE_ASSIGN_OR_RETURN(const PerWorker<float> scratch,
                           k.ScratchPerWorker<float>(room, workers));
    VMEXE_ASSIGN_OR_RETURN(zeros_, k.Scratch<float>(depth_));
    std::fill_n(zeros_, depth_, 0.0f);

    // The rest of an epilogue can follow a block at once only if that leaves no gaps.
    const bool finishes_blocks = !splits_columns && g_.x.dilation == 1;
    ShareOut(workers, splits_columns ? parts : tiling_.count,
             [&](int64_t begin, int64_t end, int worker) {
               const Share share = splits_columns
                                       ? Share{0, tiling_.count, begin * part_columns_,
                                               std::min(end * part_columns_, g_.output_channels)}
                                       : Share{begin, end, 0, g_.output_channels};
               RunShare(share, finishes_blocks, scratch[worker]);
             });
    if (epilogue_.has_rest() && !finishes_blocks) {
      const int64_t channels = g_.output_channels;
      ParallelFor(workers, g_.num_pixels(),
                  epilogue_.cycles_per_element() * static_cast<double>(channels),
                  [&](int64_t begin, int64_t end, int /*worker*/) {
                    epilogue_.RunRest(begin * channels, end * channels);
                  });
    }
    return absl::OkStatus();
  }

 private:
  struct Share {
    int64_t first_tile;
    int64_t end_tile;
    int64_t first_column;
    int64_t end_column;
  };

  // A tile's first output.
  struct Corner {
    int64_t plane;
    int64_t y;
    int64_t x;
  };

  void RunShare(const Share& share, bool finishes_blocks, float* scratch) const {
    float* const inputs = scratch;
    float* const products = inputs + form_.points() * input_stride_;
    float* const weights = products + form_.points() * product_stride_;
    if (is_resident_) TransformWeights(0, g_.output_channels, 0, g_.input_channels, weights);
    Corner corners[kMaxBlockTiles];
    Lookout lookout;
    for (int64_t first = share.first_tile, tiles = 0; first < share.end_tile; first += tiles) {
      tiles = is_resident_ ? std::min(share.end_tile - first, block_tiles_)
                           : EvenPart(share.end_tile - first, block_tiles_);
      for (int64_t i = 0; i < tiles; ++i) {
        corners[i] = CornerOf(first + i);
        TransformInput(corners[i], inputs + i * depth_);
      }
      for (int64_t column = share.first_column; column < share.end_column;
           column += part_columns_) {
        const int64_t columns = std::min(part_columns_, share.end_column - column);
        MultiplyPart(corners[0], inputs, tiles, column, columns, weights, products);
        for (int64_t i = 0; i < tiles; ++i)
          TransformOutput(corners[i], products + i * part_columns_, column, columns);
        if (lookout.MustStopAfter(static_cast<double>(tiles * form_.points()) *
                                  CyclesPerRow(depth_, columns)))
          return;
      }
      if (finishes_blocks && epilogue_.has_rest())
        FinishBlock({corners, static_cast<size_t>(tiles)});
    }
  }

  Corner CornerOf(int64_t tile) const {
    const int64_t row = tile / tiling_.per_row;
    const int64_t along = tile - row * tiling_.per_row;
    const int64_t phase = g_.x.dilation == 1 ? 0 : along % g_.x.dilation;
    const int64_t plane = row < tiling_.rows ? 0 : row / tiling_.rows;
    return {plane, (row - plane * tiling_.rows) * form_.output_rows(),
            (along - phase) * form_.outputs + phase};
  }

  void TransformInput(const Corner& corner, float* out) const {
    const float* pixels[kMaxWinogradPoints];
    const float** pixel = pixels;
    for (int row = 0; row < form_.rows(); ++row) {
      const int64_t y = g_.y.Source(corner.y, row);
      const float* line = conv_.input + (corner.plane * g_.y.input + std::max<int64_t>(y, 0)) *
                                            g_.x.input * g_.input_channels;
      for (int column = 0; column < form_.columns(); ++column) {
        const int64_t x = g_.x.Source(corner.x, column);
        *pixel++ = (x | y) >= 0 ? line + x * g_.input_channels : zeros_;
      }
    }
    transforms_.input(pixels, g_.input_channels, out, input_stride_);
  }

  void TransformWeights(int64_t column, int64_t columns, int64_t channel, int64_t channels,
                        float* out) const {
    const Panels all = conv_.weights[0];
    for (int64_t first = 0; first < columns; first += kPanelWidth) {
      transforms_.weights(all.data + (column + first) * all.depth + channel * kPanelWidth,
                          g_.input_channels * kPanelWidth, channels * kPanelWidth,
                          out + first * channels, weight_stride_);
    }
  }

  void MultiplyPart(const Corner& first, const float* inputs, int64_t tiles, int64_t column,
                    int64_t columns, float* weights, float* products) const {
    for (int64_t channel = 0; channel < g_.input_channels; channel += part_depth_) {
      const int64_t channels = std::min(part_depth_, g_.input_channels - channel);
      if (!is_resident_) TransformWeights(column, columns, channel, channels, weights);
      for (int point = 0; point < form_.points(); ++point) {
        is_resident_ ? FetchPixels(point, first, tiles)
                     : FetchNextWeights(point, column, channel + channels);
        float* out = products + point * product_stride_;
        MultiplyRows(inputs + point * input_stride_ + channel, depth_,
                     {.rows = tiles,
                      .b = {weights + point * weight_stride_, channels},
                      .end_column = columns,
                      .out = out,
                      .out_stride = part_columns_,
                      .finish = {.residual = channel > 0 ? out : nullptr}});
      }
    }
  }

  // Each point fetches its share, so that memory works while the multipliers do.
  void FetchNextWeights(int point, int64_t column, int64_t channel) const {
    if (channel == g_.input_channels) {
      column += part_columns_;
      channel = 0;
    }
    const Panels all = conv_.weights[0];
    const int taps = form_.is_square ? form_.taps * form_.taps : form_.taps;
    for (int piece = point; piece < taps * kPartColumns / kPanelWidth; piece += form_.points()) {
      const float* first = all.data + (column + piece / taps * kPanelWidth) * all.depth +
                           (piece % taps * g_.input_channels + channel) * kPanelWidth;
      for (int64_t i = 0; i < part_depth_; ++i) __builtin_prefetch(first + i * kPanelWidth, 0, 2);
    }
  }

  // Likewise, roughly the outputs of this block and the inputs that the next one adds.
  void FetchPixels(int point, const Corner& first, int64_t tiles) const {
    const int64_t pixels = tiles * form_.outputs;
    const auto fetch = [&](const float* image, int64_t pixel, int64_t channels) {
      const int64_t share =
          DivideRoundingUp(pixels * channels, form_.points() * kPanelWidth) * kPanelWidth;
      const float* from = image + pixel * channels + point * share;
      for (int64_t i = 0; i < share; i += kPanelWidth) __builtin_prefetch(from + i, 0, 2);
    };
    const float* residual = epilogue_.At(0).residual;
    for (int row = 0; row < form_.output_rows(); ++row) {
      const int64_t y = first.plane * g_.y.input + g_.y.Origin(first.y) + form_.rows() - 1 - row;
      fetch(conv_.input,
            y * g_.x.input + first.x + pixels + (form_.taps - 1) * g_.x.dilation + g_.x.start,
            g_.input_channels);
      fetch(conv_.output, PixelAt(first, row), g_.output_channels);
      if (residual != nullptr && residual != conv_.output)
        fetch(residual, PixelAt(first, row), g_.output_channels);
    }
  }

  int64_t PixelAt(const Corner& corner, int row) const {
    return (corner.plane * g_.y.output + corner.y + row) * g_.x.output + corner.x;
  }

  void TransformOutput(const Corner& corner, const float* products, int64_t column,
                       int64_t columns) const {
    int64_t places[kMaxWinogradPoints];
    int64_t* place = places;
    for (int row = 0; row < form_.output_rows(); ++row) {
      for (int64_t x = 0; x < form_.outputs * g_.x.dilation; x += g_.x.dilation) {
        const bool exists = corner.y + row < g_.y.output && corner.x + x < g_.x.output;
        *place++ = exists ? (PixelAt(corner, row) + x) * g_.output_channels : -1;
      }
    }
    transforms_.output(products, product_stride_, columns,
                       conv_.bias != nullptr ? conv_.bias + column : nullptr, epilogue_.At(column),
                       places, conv_.output + column);
  }

  // Tiles that follow each other in a row have their outputs in a few unbroken runs.
  void FinishBlock(absl::Span<const Corner> corners) const {
    for (size_t first = 0, last = 0; first < corners.size(); first = ++last) {
      while (last + 1 < corners.size() && corners[last + 1].x > 0) ++last;
      const int64_t pixels =
          std::min(corners[last].x + form_.outputs, g_.x.output) - corners[first].x;
      for (int row = 0; row < form_.output_rows() && corners[first].y + row < g_.y.output; ++row) {
        const int64_t pixel = PixelAt(corners[first], row);
        epilogue_.RunRest(pixel * g_.output_channels, (pixel + pixels) * g_.output_channels);
      }
    }
  }

  WinogradForm form_;
  WinogradTransforms transforms_;
  const Convolution& conv_;
  const WindowGeometry& g_;
  const Epilogue& epilogue_;
  Tiling tiling_;
  bool is_resident_;
  int64_t depth_;  // The input channels, padded.
  int64_t part_columns_;
  int64_t part_depth_;
  int64_t block_tiles_ = 0;
  // Between the points of each of a worker's three arrays.
  int64_t input_stride_ = 0;
  int64_t product_stride_ = 0;
  int64_t weight_stride_ = 0;
  float* zeros_ = nullptr;
};

}  // namespace

std::optional<WinogradForm> ChooseWinograd(const Convolution& conv) {
  const WindowGeometry& g = conv.g;
  if (g.x.kernel < 3 || conv.weights.stack.count != 1 || conv.is_depthwise ||
      g.input_channels < kPanelWidth)
    return std::nullopt;
  double least = static_cast<double>(g.num_pixels()) *
                 CyclesPerRow(conv.weights.stack.rows, g.output_channels);
  std::optional<WinogradForm> best;
  for (const WinogradForm form : kWinogradForms) {
    if (!Fits(form, g) || CyclesOf(form, g) >= least) continue;
    least = CyclesOf(form, g);
    best = form;
  }
  return best;
}

absl::Status RunWinograd(WinogradForm form, const Convolution& conv, const Epilogue& epilogue,
                         const KernelContext& k) {
  return Winograd(form, conv, epilogue).Run(k);
}

}  // namespace vmexe
