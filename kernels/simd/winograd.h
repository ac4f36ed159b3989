// The transforms of Winograd's minimal filtering, over all the channels of one tile.
//
// F(m, k) gives m outputs of a kernel of k taps from m + k - 1 products, one at each
// of as many points. A tile is that along x, times the same along y or a single row.

#ifndef VMEXE_KERNELS_SIMD_WINOGRAD_H_
#define VMEXE_KERNELS_SIMD_WINOGRAD_H_

#include <cstdint>

#include "kernels/finish.h"

namespace vmexe {

struct WinogradForm {
  bool operator==(const WinogradForm&) const = default;
  constexpr int columns() const { return outputs + taps - 1; }
  constexpr int rows() const { return is_square ? columns() : 1; }
  constexpr int points() const { return rows() * columns(); }
  constexpr int output_rows() const { return is_square ? outputs : 1; }

  int outputs;
  int taps;
  bool is_square;
};

inline constexpr WinogradForm kWinogradForms[] = {
    {4, 3, true}, {2, 3, true}, {6, 3, false}, {4, 5, false}, {4, 7, false}};
inline constexpr int kMaxWinogradPoints = 36;

// In each, the values at one point lie `point_stride` after those at the one before.
struct WinogradTransforms {
  // `pixels` has an address for each point, row by row.
  void (*input)(const float* const* pixels, int64_t channels, float* out, int64_t point_stride);
  // For `count` floats of a panel, whose taps lie `tap_stride` apart.
  void (*weights)(const float* panel, int64_t tap_stride, int64_t count, float* out,
                  int64_t point_stride);
  // `places` has an offset into `out` for each output, row by row, or -1 to drop it.
  void (*output)(const float* products, int64_t point_stride, int64_t channels, const float* bias,
                 const Finish& finish, const int64_t* places, float* out);
};

// `form` must be one of kWinogradForms.
WinogradTransforms TransformsOf(WinogradForm form);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_WINOGRAD_H_
