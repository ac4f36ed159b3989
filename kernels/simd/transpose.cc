#include "kernels/simd/transpose.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/transpose.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <typename T>
struct Matrix {
  const T* in;
  int64_t in_stride;
  int64_t rows;
  int64_t columns;
  T* out;
  int64_t out_stride;
};

template <typename T>
void TransposeSingly(const Matrix<T> m) {
  if (m.rows < m.columns) {
    for (int64_t row = 0; row < m.rows; ++row) {
      for (int64_t column = 0; column < m.columns; ++column)
        std::memcpy(m.out + column * m.out_stride + row, m.in + row * m.in_stride + column,
                    sizeof(T));
    }
    return;
  }
  for (int64_t column = 0; column < m.columns; ++column) {
    for (int64_t row = 0; row < m.rows; ++row)
      std::memcpy(m.out + column * m.out_stride + row, m.in + row * m.in_stride + column,
                  sizeof(T));
  }
}

#if HWY_TARGET != HWY_SCALAR

constexpr size_t kBlockBytes = 16;  // Interleaving works within blocks of this size.

template <typename D>
constexpr size_t kBytesOf = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>);

// Calls body(first) for pieces of `size` that cover `count`. The last overlaps the one before.
template <typename Body>
HWY_INLINE void ForEachPiece(int64_t count, int64_t size, const Body& body) {
  for (int64_t next = 0; next < count; next += size) body(std::min(next, count - size));
}

template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const T* from, int64_t step) {
  if constexpr (kBytesOf<D> == kBlockBytes) {
    return hn::LoadU(d, from);
  } else {
    constexpr hn::Half<D> kHalf;
    constexpr int64_t kBlocks = kBytesOf<D> / kBlockBytes / 2;
    return hn::Combine(d, LoadBlocks(kHalf, from + kBlocks * step, step),
                       LoadBlocks(kHalf, from, step));
  }
}

// A tile has as many rows as a vector has lanes, and as many columns as a block has. Each block
// of the vectors holds a square, which rounds of perfect shuffles transpose.
template <typename D, typename T>
HWY_INLINE void TransposeTile(D d, const T* in, int64_t in_stride, T* out, int64_t out_stride) {
  constexpr int kSide = kBlockBytes / sizeof(T);
  hn::Vec<D> lines[2][kSide];
  Unrolled<kSide>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
    lines[0][kRow] = LoadBlocks(d, in, kSide * in_stride);
    in = Opaque(in + in_stride);
  });
  constexpr int kRounds = std::countr_zero(unsigned{kSide});
  Unrolled<kRounds>([&]<int kRound>() VMEXE_SIMD_LAMBDA {
    const auto& from = lines[kRound % 2];
    auto& to = lines[1 - kRound % 2];
    Unrolled<kSide / 2>([&]<int kPair>() VMEXE_SIMD_LAMBDA {
      to[2 * kPair] = hn::InterleaveLower(d, from[kPair], from[kPair + kSide / 2]);
      to[2 * kPair + 1] = hn::InterleaveUpper(d, from[kPair], from[kPair + kSide / 2]);
    });
  });
  Unrolled<kSide>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
    hn::StoreU(lines[kRounds % 2][kRow], d, out);
    out = Opaque(out + out_stride);
  });
}

template <typename D, typename T>
void TransposeTiles(D d, const Matrix<T> m) {
  constexpr auto kRows = static_cast<int64_t>(hn::MaxLanes(D()));
  if constexpr (kBytesOf < D >> kBlockBytes) {
    if (m.rows < kRows) return TransposeTiles(hn::Half<D>(), m);
  }
  ForEachPiece(m.rows, kRows, [&](int64_t row) VMEXE_SIMD_LAMBDA {
    ForEachPiece(m.columns, kBlockBytes / sizeof(T), [&](int64_t column) VMEXE_SIMD_LAMBDA {
      TransposeTile(d, m.in + row * m.in_stride + column, m.in_stride,
                    m.out + column * m.out_stride + row, m.out_stride);
    });
  });
}

// From 2 to 4 planes into pixels.
template <typename D, typename T>
void Interleave(D d, const Matrix<T> m) {
  ForEachPiece(m.columns, hn::MaxLanes(d), [&](int64_t column) VMEXE_SIMD_LAMBDA {
    const auto plane = [&](int row) VMEXE_SIMD_LAMBDA {
      return hn::LoadU(d, m.in + row * m.in_stride + column);
    };
    T* out = m.out + column * m.rows;
    if (m.rows == 2) return hn::StoreInterleaved2(plane(0), plane(1), d, out);
    if (m.rows == 3) return hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, out);
    hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, out);
  });
}

template <typename D, typename T>
void Deinterleave(D d, const Matrix<T> m) {
  ForEachPiece(m.rows, hn::MaxLanes(d), [&](int64_t row) VMEXE_SIMD_LAMBDA {
    const T* in = m.in + row * m.columns;
    const auto store = [&](auto... planes) VMEXE_SIMD_LAMBDA {
      int64_t column = 0;
      (hn::StoreU(planes, d, m.out + column++ * m.out_stride + row), ...);
    };
    hn::Vec<D> v[4];
    if (m.columns == 2) return hn::LoadInterleaved2(d, in, v[0], v[1]), store(v[0], v[1]);
    if (m.columns == 3)
      return hn::LoadInterleaved3(d, in, v[0], v[1], v[2]), store(v[0], v[1], v[2]);
    hn::LoadInterleaved4(d, in, v[0], v[1], v[2], v[3]);
    store(v[0], v[1], v[2], v[3]);
  });
}

template <typename T>
void TransposeAs(const Matrix<T>& m) {
  constexpr hn::ScalableTag<T> kAll;
  constexpr auto kMany = static_cast<int64_t>(hn::MaxLanes(kAll));
  const auto is_thin = [](int64_t side, int64_t stride) {
    return side == stride && side >= 2 && side <= 4;
  };
  if (is_thin(m.rows, m.out_stride) && m.columns >= kMany) return Interleave(kAll, m);
  if (is_thin(m.columns, m.in_stride) && m.rows >= kMany) return Deinterleave(kAll, m);
  if (std::min(m.rows, m.columns) * sizeof(T) < kBlockBytes) return TransposeSingly(m);
  TransposeTiles(kAll, m);
}

#else

template <typename T>
void TransposeAs(const Matrix<T>& m) {
  TransposeSingly(m);
}

#endif

void Transpose(const Transposition& m, int element_size) {
  VisitBits(element_size, [&]<typename T>(T) HWY_ATTR {
    TransposeAs<T>({reinterpret_cast<const T*>(m.in), m.in_stride, m.rows, m.columns,
                    reinterpret_cast<T*>(m.out), m.out_stride});
  });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Transpose);
void TransposeElements(const Transposition& matrix, int element_size) {
  HWY_DYNAMIC_DISPATCH(Transpose)(matrix, element_size);
}

}  // namespace vmexe
#endif
