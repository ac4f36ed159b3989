// The input of a product of bytes or bfloat16s, as the words that DotProduct reads.
#ifndef VMEXE_KERNELS_WORD_IMAGE_H_
#define VMEXE_KERNELS_WORD_IMAGE_H_

#include "kernels/gemm.h"
#include "kernels/kernel_context.h"
#include "kernels/simd/dot_products.h"
#include "kernels/simd/words.h"
#include "kernels/window_geometry.h"

namespace vmexe {

// Unsigned bytes are read where they lie, if they can be. Otherwise each worker converts a band of
// the input just before it needs it, with the padding around it.
class WordImage {
 public:
  // Without a geometry, the rows of A are those of the input.
  WordImage(const WindowGeometry* g, const MatrixStack& weights, int64_t groups,
            const KernelContext& k);

  // `padding` is the word that lies outside the image.
  absl::Status Prepare(const GemmTiling& tiling, float padding);

  // Fills in A for the first group. Each further one starts `words_per_run` later.
  void Locate(int64_t first_row, int64_t rows, int worker, DotProduct& product) const;
  void NextGroup(int64_t rows, int worker) const;

 private:
  // The rows of the padded image that a worker holds.
  struct Band {
    int64_t begin;
    int64_t end;
  };

  absl::Status PrepareWindows(int64_t block_rows);
  // The row of the padded image under the first tap of a row of outputs.
  int64_t TopRow(int64_t plane, int64_t y) const;
  // `band` is where row `top` lies.
  static void ListWindows(const WordImage* image, const float* band, int64_t top, int64_t first_row,
                          int64_t rows, const float** starts);
  // Returns where row `begin` lies.
  const float* Hold(int64_t begin, int64_t end, int worker) const;
  // Returns how many rows from `row` on it has converted: some that are alike, before `end`.
  int64_t ConvertRows(int64_t row, int64_t end, float* to) const;
  void Convert(int64_t first_pixel, const WordRows& rows, float* to) const;

  const KernelContext& k_;
  const WindowGeometry* g_;
  const MatrixStack& weights_;
  int64_t groups_;
  int64_t pixel_words_;
  bool in_place_;
  float padding_ = 0;

  // Of the padded image.
  int64_t depth_ = 1;
  int64_t height_ = 1;
  int64_t width_ = 1;
  int64_t window_rows_ = 1;
  int64_t band_rows_ = 0;

  static constexpr int64_t kNoOffset = 0;
  DotProduct segments_;
  PerWorker<const float*> starts_;
  PerWorker<Band> bands_;
  PerWorker<float> words_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WORD_IMAGE_H_
