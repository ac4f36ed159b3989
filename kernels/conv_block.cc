// Runs a block's steps a band of rows at a time, so that the images between them exist
// only as rings of rows in cache. Each step pulls the rows it needs from the one before.

#include <algorithm>
#include <array>

#include "kernels/block_step.h"
#include "kernels/convolution.h"
#include "kernels/parallel.h"

namespace vmexe {
namespace {

using Attrs = ConvBlockAttrs;

// The new rows in all rings together, and in any one.
constexpr int64_t kAllBandFloats = 64 * 1024;
constexpr int64_t kBandFloats = 32 * 1024;
// Threads both compute the rows where their shares meet. At most this share of rows may be so.
constexpr double kMaxOverlap = 1.0 / 6;

// A step, and the image that it makes.
struct Link {
  const WindowGeometry& g() const { return step.geometry(); }
  int64_t rows() const { return g().planes * g().y.output; }
  int64_t row_size() const { return g().x.output * step.output_channels(); }
  int64_t span() const { return (g().y.kernel - 1) * g().y.dilation + 1; }
  float* Place(int64_t row, int worker) const {
    return image[worker] + Ring(worker).PlaceOf(row) * row_size();
  }
  RowRing Ring(int worker) const { return {image[worker], held_rows}; }

  BlockStep step;
  int64_t band = 0;      // The rows that it makes at a time from a ring.
  bool is_whole = true;  // The image is finished before the next step starts, and is shared.
  int64_t held_rows = 0;
  PerWorker<float> image;
};

class ConvBlock {
 public:
  ConvBlock(const Attrs& attrs, const KernelContext& k)
      : attrs_(attrs), k_(k), epilogue_(attrs.epilogue, k, Attrs::kNumOperands) {}

  absl::Status Run() {
    VMEXE_RETURN_IF_ERROR(PrepareSteps());
    VMEXE_RETURN_IF_ERROR(PlanImages());
    for (int first = 0, last = 0; first < count_; first = ++last) {
      while (!links_[last].is_whole) ++last;
      RunLinks(first, last);
    }
    return absl::OkStatus();
  }

 private:
  using RowsMade = std::array<int64_t, Attrs::kMaxStages>;

  absl::Status PrepareSteps() {
    Shape image = k_.input(0).shape;
    if (attrs_.stages[0].kind == Attrs::Stage::Kind::kInterleave)
      image = {image[0], image[2], image[3], image[1]};
    input_ = {k_.input(0).floats(), image[0] * image[1]};
    for (int stage = 0, stages = attrs_.num_stages(); stage < stages;) {
      Link& link = links_[count_++];
      VMEXE_RETURN_IF_ERROR(link.step.Prepare(attrs_, stage, image, k_));
      image = {image[0], link.g().y.output, link.g().x.output, link.step.output_channels()};
      stage += link.step.num_stages();
    }
    Link& last = links_[count_ - 1];
    last.step.set_epilogue(&epilogue_);
    last.held_rows = last.rows();
    last.image = {k_.output().data, 0};
    return absl::OkStatus();
  }

  absl::Status PlanImages() {
    const int64_t band_floats = std::min(kBandFloats, kAllBandFloats / count_);
    double overlap = 0;  // In rows, for each two threads that meet.
    for (int index = count_ - 2; index >= 0; --index) {
      Link& link = links_[index];
      Link& reader = links_[index + 1];
      const int64_t stride = reader.g().y.stride;
      reader.band = std::max(
          band_floats / std::max<int64_t>(link.row_size(), 1) / stride,
          DivideRoundingUp(kMinBlockPixels,
                           std::max<int64_t>(reader.step.multiplies() ? reader.g().x.output
                                                                      : reader.g().x.input * stride,
                                             1)));
      if (stride == 1) reader.band = RoundUp(reader.band, 2);
      const int64_t ring_rows =
          RoundUp((reader.band - 1) * stride + reader.span() + (reader.g().y.start & 1), 2);
      overlap = overlap * static_cast<double>(stride) +
                static_cast<double>(std::max<int64_t>(reader.span() - stride, 0));
      link.is_whole = link.rows() <= ring_rows || link.row_size() == 0 ||
                      overlap * (k_.threads - 1) > kMaxOverlap * static_cast<double>(link.rows());
      link.held_rows = link.is_whole ? link.rows() : ring_rows;
      VMEXE_ASSIGN_OR_RETURN(link.image,
                             k_.ScratchPerWorker<float>(link.held_rows * link.row_size(),
                                                        link.is_whole ? 1 : k_.threads));
      if (link.is_whole) {
        link.image.stride = 0;
        overlap = 0;
      }
    }
    return absl::OkStatus();
  }

  RowRing InputOf(int index, int worker) const {
    return index == 0 ? input_ : links_[index - 1].Ring(worker);
  }

  void RunLinks(int first, int last) const {
    const Link& link = links_[last];
    if (first == last) return link.step.RunAll(InputOf(first, 0), link.image[0], k_.threads);
    if (link.rows() * link.row_size() == 0) return;
    double cycles = 0;
    for (int index = first; index <= last; ++index)
      cycles += links_[index].step.cycles_per_pixel() *
                static_cast<double>(links_[index].g().num_pixels());
    ShareOut(WorkersFor(k_.threads, cycles), link.rows(),
             [&](int64_t row, int64_t end, int worker) {
               RowsMade made = {};
               Lookout lookout;
               MakeRows(last, row, end, made, lookout, worker);
             });
  }

  // Rows are made in pairs where possible, which depthwise steps are faster at.
  void MakeRows(int index, int64_t row, int64_t end, RowsMade& made, Lookout& lookout,
                int worker) const {
    const Link& link = links_[index];
    const WindowGeometry& g = link.g();
    row = std::max(row, made[index]);
    for (int64_t rows = 0; row < end; made[index] = row += rows) {
      rows = std::min(end - row, link.held_rows - link.Ring(worker).PlaceOf(row));
      if (index > 0 && !links_[index - 1].is_whole) {
        const int64_t plane = row / g.y.output;
        const int64_t y = row - plane * g.y.output;
        rows = std::min({rows, g.y.output - y, link.band - (link.band % 2 == 0 ? row % 2 : 0)});
        const auto input_row = [&](int64_t position) {
          return plane * g.y.input + std::clamp<int64_t>(position, 0, g.y.input);
        };
        const Link& source = links_[index - 1];
        const int64_t oldest = input_row(g.y.Origin(y));
        const int64_t needed = input_row(g.y.Origin(y + rows - 1) + link.span());
        MakeRows(index - 1, oldest,
                 std::min({RoundUp(needed, 2), oldest + source.held_rows, source.rows()}), made,
                 lookout, worker);
      }
      link.step.Run(InputOf(index, worker), row * g.x.output, (row + rows) * g.x.output,
                    link.Place(row, worker), worker);
      if (lookout.MustStopAfter(link.step.cycles_per_pixel() *
                                static_cast<double>(rows * g.x.output)))
        return;
    }
  }

  const Attrs& attrs_;
  const KernelContext& k_;
  Epilogue epilogue_;
  RowRing input_ = {};
  int count_ = 0;
  std::array<Link, Attrs::kMaxStages> links_;
};

}  // namespace

Reuse ConvBlockReuse(const ConvBlockAttrs& attrs, const KernelContext& k) {
  return Epilogue::Reusing(attrs.epilogue, k, Attrs::kNumOperands);
}

absl::Status ConvBlockKernel(const ConvBlockAttrs& attrs, const KernelContext& k) {
  return ConvBlock(attrs, k).Run();
}

}  // namespace vmexe
