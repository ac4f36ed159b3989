#include "kernels/word_image.h"

#include <algorithm>
#include <bit>

#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

// Where a band starts anew, the rows that its windows share with the last are converted again.
constexpr int64_t kUsualBandWords = 32 * 1024;

int64_t Span(const WindowAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }
int64_t Reach(const WindowAxis& axis) { return (axis.output - 1) * axis.stride + Span(axis); }
bool IsPadded(const WindowAxis& axis) { return axis.start < 0 || Reach(axis) > axis.input; }

constexpr int64_t kAddressGrain = 8;

// Writes whole grains, which may run over the end.
void ListAddresses(const float* first, int64_t step, int64_t count, const float** to) {
  // As integers, which the compiler vectorizes.
  auto address = reinterpret_cast<uintptr_t>(first);
  for (int64_t i = 0, end = (count + kAddressGrain - 1) & -kAddressGrain; i < end;
       ++i, address += step * sizeof(float))
    to[i] = std::bit_cast<const float*>(address);
}

}  // namespace

WordImage::WordImage(const WindowGeometry* g, const MatrixStack& weights, int64_t groups,
                     const KernelContext& k)
    : k_(k),
      g_(g != nullptr && !g->IsPointwise() ? g : nullptr),
      weights_(weights),
      groups_(groups),
      pixel_words_(groups * weights.words_per_run()),
      in_place_(k.input(0).dtype == DType::kUint8 && weights.run % 4 == 0 &&
                reinterpret_cast<uintptr_t>(k.input(0).data) % 4 == 0 &&
                (g_ == nullptr || !(IsPadded(g->z) || IsPadded(g->y) || IsPadded(g->x)))),
      segments_{.offsets = &kNoOffset, .segment_length = weights.words_per_run()} {}

absl::Status WordImage::Prepare(const GemmTiling& tiling, float padding) {
  padding_ = padding;
  band_rows_ = tiling.block_rows();
  VMEXE_ASSIGN_OR_RETURN(starts_, k_.ScratchPerWorker<const float*>(
                                      tiling.block_rows() + kAddressGrain, tiling.workers()));
  if (g_ != nullptr) VMEXE_RETURN_IF_ERROR(PrepareWindows(tiling.block_rows()));
  if (in_place_) return absl::OkStatus();
  VMEXE_ASSIGN_OR_RETURN(
      words_, k_.ScratchPerWorker<float>(band_rows_ * width_ * pixel_words_, tiling.workers()));
  if (g_ == nullptr) return absl::OkStatus();
  VMEXE_ASSIGN_OR_RETURN(bands_, k_.ScratchPerWorker<Band>(1, tiling.workers()));
  for (int worker = 0; worker < tiling.workers(); ++worker) *bands_[worker] = {0, 0};
  return absl::OkStatus();
}

absl::Status WordImage::PrepareWindows(int64_t block_rows) {
  const WindowGeometry& g = *g_;
  depth_ = in_place_ ? g.z.input : Reach(g.z);
  height_ = in_place_ ? g.y.input : Reach(g.y);
  width_ = in_place_ ? g.x.input : Reach(g.x);
  const int64_t images = g.planes / g.z.output;
  VMEXE_RETURN_IF_ERROR(Shape::FromSizes({images, depth_, height_, width_, pixel_words_}).status());
  window_rows_ = (Span(g.z) - 1) * height_ + Span(g.y);
  const int64_t output_rows = block_rows / g.x.output + 1;
  const int64_t to_next_plane = window_rows_ + (g.z.output > 1 ? g.z.stride * height_ : 0);
  const int64_t needed =
      output_rows * g.y.stride + (output_rows / g.y.output + 1) * to_next_plane + window_rows_;
  band_rows_ =
      std::min(images * depth_ * height_,
               std::max(needed, kUsualBandWords / std::max<int64_t>(width_ * pixel_words_, 1)));

  // The taps of a row of the window are one segment if they lie side by side.
  const int64_t taps = groups_ == 1 && g.x.dilation == 1 ? g.x.kernel : 1;
  segments_.segments = g.z.kernel * g.y.kernel * g.x.kernel / taps;
  segments_.segment_length *= taps;
  VMEXE_ASSIGN_OR_RETURN(int64_t* offset, k_.Scratch<int64_t>(segments_.segments));
  segments_.offsets = offset;
  for (int64_t z = 0; z < Span(g.z); z += g.z.dilation) {
    for (int64_t y = 0; y < Span(g.y); y += g.y.dilation) {
      for (int64_t x = 0; x < Span(g.x); x += taps * g.x.dilation)
        *offset++ = ((z * height_ + y) * width_ + x) * pixel_words_;
    }
  }
  return absl::OkStatus();
}

void WordImage::Locate(int64_t first_row, int64_t rows, int worker, DotProduct& product) const {
  const float** starts = starts_[worker];
  product = segments_;
  product.starts = starts;
  product.rows = rows;
  if (g_ == nullptr) {
    if (!in_place_)
      Convert(first_row, {.runs = rows * groups_, .run_length = weights_.run}, words_[worker]);
    return Vectorized<ListAddresses>(
        in_place_ ? k_.input(0).floats() + first_row * pixel_words_ : words_[worker], pixel_words_,
        rows, starts);
  }
  const auto top_of = [&](int64_t pixel) {
    const int64_t row = pixel / g_->x.output;
    return TopRow(row / g_->y.output, row % g_->y.output);
  };
  const int64_t top = top_of(first_row);
  const float* band = Hold(top, top_of(first_row + rows - 1) + window_rows_, worker);
  Vectorized<ListWindows>(this, band, top, first_row, rows, starts);
}

void WordImage::ListWindows(const WordImage* image, const float* band, int64_t top,
                            int64_t first_row, int64_t rows, const float** starts) {
  const int64_t step = image->g_->x.stride * image->pixel_words_;
  const int64_t row_words = image->width_ * image->pixel_words_;
  ForEachPixelRun(
      *image->g_, first_row, first_row + rows, rows, [&](const PixelRun& run, int64_t pixel) {
        ListAddresses(
            band + (image->TopRow(run.plane, run.y) - top) * row_words + run.first_x * step, step,
            run.end_x - run.first_x, starts + (pixel - first_row));
      });
}

void WordImage::NextGroup(int64_t rows, int worker) const {
  for (const float*& start : absl::Span(starts_[worker], rows)) start += weights_.words_per_run();
}

int64_t WordImage::TopRow(int64_t plane, int64_t y) const {
  const int64_t image = depth_ == 1 ? plane : plane / g_->z.output;
  return (image * depth_ + (plane - image * g_->z.output) * g_->z.stride) * height_ +
         y * g_->y.stride;
}

const float* WordImage::Hold(int64_t begin, int64_t end, int worker) const {
  const int64_t row_words = width_ * pixel_words_;
  if (in_place_) return k_.input(0).floats() + begin * row_words;
  Band& band = *bands_[worker];
  if (begin < band.begin || begin >= band.end || end > band.begin + band_rows_)
    band = {begin, begin};
  while (band.end < end)
    band.end += ConvertRows(band.end, end, words_[worker] + (band.end - band.begin) * row_words);
  return words_[worker] + (begin - band.begin) * row_words;
}

int64_t WordImage::ConvertRows(int64_t row, int64_t end, float* to) const {
  const WindowGeometry& g = *g_;
  const int64_t plane = row < height_ ? 0 : row / height_;
  const int64_t image = depth_ == 1 ? plane : plane / depth_;
  const int64_t y = row - plane * height_ + g.y.start;
  const int64_t z = plane - image * depth_ + g.z.start;
  const int64_t step = g.y.kernel == 1 ? g.y.stride : 1;  // No window reads the rows between.
  if (step > 1 && (y - g.y.start) % step != 0) return 1;
  const bool is_real = y >= 0 && y < g.y.input && z >= 0 && z < g.z.input;
  const int64_t count =
      is_real ? std::min({end - row, g.y.input - y, (plane + 1) * height_ - row}) : 1;
  const int64_t head = is_real ? std::min(-g.x.start, width_) : width_;
  const int64_t real = std::min(g.x.input, width_ - head);
  Convert(is_real ? ((image * g.z.input + z) * g.y.input + y) * g.x.input : 0,
          {.rows = step == 1 ? count : DivideRoundingUp(count, step),
           .from_stride = step * g.x.input * g.input_channels,
           .to_stride = step * width_ * pixel_words_,
           .runs = real * groups_,
           .run_length = weights_.run,
           .head = head * pixel_words_,
           .tail = (width_ - head - real) * pixel_words_,
           .padding = padding_},
          to);
  return count;
}

void WordImage::Convert(int64_t first_pixel, const WordRows& rows, float* to) const {
  const TensorView& x = k_.input(0);
  const int64_t first = first_pixel * x.shape.back();
  if (x.dtype == DType::kFloat32) return RoundToWords(x.floats() + first, rows, to);
  CopyToWords(x.as<uint8_t>() + first, rows, x.dtype == DType::kInt8 ? 0x80 : 0, to);
}

}  // namespace vmexe
