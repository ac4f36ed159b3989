// The fast Fourier transform, in double precision and of any length.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <tuple>
#include <utility>

#include "kernels/numerics.h"
#include "kernels/parallel.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

// A complex number for each of several lines, which are transformed side by side.
template <int kLines>
struct Bundle {
  template <typename Element>
  static Bundle Of(const Element& element) {
    Bundle result;
#pragma GCC unroll 1  // Or it would be unrolled before it is vectorized.
    for (int i = 0; i < kLines; ++i) std::tie(result.re[i], result.im[i]) = element(i);
    return result;
  }

  Bundle operator+(const Bundle& b) const {
    return Of([&](int i) { return std::pair{re[i] + b.re[i], im[i] + b.im[i]}; });
  }
  Bundle operator-(const Bundle& b) const {
    return Of([&](int i) { return std::pair{re[i] - b.re[i], im[i] - b.im[i]}; });
  }
  Bundle operator*(const Bundle<1>& b) const {
    return Of([&, x = b.re[0], y = b.im[0]](int i) {
      return std::pair{re[i] * x - im[i] * y, re[i] * y + im[i] * x};
    });
  }
  Bundle TimesI() const {
    return Of([&](int i) { return std::pair{-im[i], re[i]}; });
  }
  Bundle Conjugate() const {
    return Of([&](int i) { return std::pair{re[i], -im[i]}; });
  }

  double re[kLines];
  double im[kLines];
};
using Complex = Bundle<1>;

// exp(-2 pi i k / n)
Complex Root(int64_t k, int64_t n) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
  return {{std::cos(angle)}, {std::sin(angle)}};
}

// Most are the product of two others, which is far cheaper and loses a bit or two.
void ListRoots(int64_t n, Complex* roots) {
  const auto step = static_cast<int64_t>(std::sqrt(n)) + 1;
  for (int64_t first = 0; first < n; first += step) {
    roots[first] = Root(first, n);
    for (int64_t i = 1; i < std::min(step, n - first); ++i)
      roots[first + i] = first == 0 ? Root(i, n) : roots[first] * roots[i];
  }
}

constexpr std::array<int64_t, 7> kRadices = {4, 2, 3, 5, 7, 11, 13};

bool IsSmooth(int64_t n) {
  for (int64_t radix : kRadices) {
    while (n % radix == 0) n /= radix;
  }
  return n == 1;
}

// Stockham's algorithm, for a length whose factors are all among kRadices.
struct SmoothTransform {
  // Both arrays are overwritten. Returns the one that holds the result.
  template <typename Number>
  Number* Run(Number* from, Number* to) const {
    int64_t left = length;
    for (int64_t radix : kRadices) {
      for (; left % radix == 0; left /= radix, std::swap(from, to)) {
        radix == 4 ? Vectorized<PassOfFour<Number>>(roots, left / 4, length / left, from, to)
                   : Vectorized<Pass<Number>>(roots, radix, left / radix, length / left, from, to);
      }
    }
    return from;
  }

  template <typename Number>
  static void Pass(const Complex* roots, int64_t radix, int64_t groups, int64_t stride,
                   const Number* from, Number* to) {
    const int64_t distance = groups * stride;
    for (int64_t group = 0; group < groups; ++group, from += stride) {
      for (int64_t k = 0; k < radix; ++k, to += stride) {
        for (int64_t i = 0; i < stride; ++i) {
          Number sum = from[i];
          for (int64_t j = 1, power = k; j < radix; ++j, power += k - (power + k >= radix) * radix)
            sum = sum + from[i + j * distance] * roots[power * distance];
          to[i] = sum * roots[group * k * stride];
        }
      }
    }
  }

  template <typename Number>
  static void PassOfFour(const Complex* __restrict roots, int64_t groups, int64_t stride,
                         const Number* __restrict from, Number* __restrict to) {
    const int64_t distance = groups * stride;
    for (int64_t first = 0; first < distance; first += stride, to += 4 * stride) {
      for (int64_t i = 0; i < stride; ++i, ++from) {
        const Number even_sum = from[0] + from[2 * distance];
        const Number even_difference = from[0] - from[2 * distance];
        const Number odd_sum = from[distance] + from[3 * distance];
        const Number odd_difference = (from[distance] - from[3 * distance]).TimesI();
        to[i] = even_sum + odd_sum;
        to[i + stride] = (even_difference - odd_difference) * roots[first];
        to[i + 2 * stride] = (even_sum - odd_sum) * roots[2 * first];
        to[i + 3 * stride] = (even_difference + odd_difference) * roots[3 * first];
      }
    }
  }

  int64_t length;
  Complex* roots;
};

// Other lengths become a convolution of a smooth length, after Bluestein.
class Transform {
 public:
  explicit Transform(int64_t length)
      : length_(length),
        smooth_{
            IsSmooth(length) ? length : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length)),
            nullptr} {}

  // Of the array that Run takes.
  int64_t room() const { return 2 * smooth_.length; }

  absl::Status Prepare(const KernelContext& k) {
    const int64_t padded = smooth_.length;
    VMEXE_ASSIGN_OR_RETURN(smooth_.roots, k.Scratch<Complex>(padded));
    ListRoots(padded, smooth_.roots);
    if (padded == length_) return absl::OkStatus();

    VMEXE_ASSIGN_OR_RETURN(chirp_, k.Scratch<Complex>(length_));
    VMEXE_ASSIGN_OR_RETURN(Complex * filter, k.Scratch<Complex>(room()));
    std::fill_n(filter, padded, Complex());
    const Complex scale = {{1 / static_cast<double>(padded)}, {0}};
    for (int64_t i = 0, square = 0; i < length_; square = (square + 2 * i++ + 1) % (2 * length_)) {
      chirp_[i] = Root(square, 2 * length_);
      filter[i] = filter[(padded - i) % padded] = chirp_[i].Conjugate() * scale;
    }
    filter_ = smooth_.Run(filter, filter + padded);
    return absl::OkStatus();
  }

  template <typename Number>
  const Number* Run(Number* signal) const {
    const int64_t padded = smooth_.length;
    if (padded == length_) return smooth_.Run(signal, signal + padded);
    for (int64_t i = 0; i < length_; ++i) signal[i] = signal[i] * chirp_[i];
    std::fill(signal + length_, signal + padded, Number());
    const Number* spectrum = smooth_.Run(signal, signal + padded);
    // Conjugating before and after inverts the transform.
    for (int64_t i = 0; i < padded; ++i) signal[i] = (spectrum[i] * filter_[i]).Conjugate();
    const Number* convolved = smooth_.Run(signal, signal + padded);
    for (int64_t i = 0; i < length_; ++i) signal[i] = convolved[i].Conjugate() * chirp_[i];
    return signal;
  }

 private:
  int64_t length_;
  SmoothTransform smooth_;
  Complex* chirp_ = nullptr;
  const Complex* filter_ = nullptr;
};

template <int kLines, typename T>
absl::Status TransformLines(const Transform& transform, bool inverse, const KernelContext& k) {
  const Shape& shape = k.input(0).shape;
  const int64_t length = shape[1];
  const int64_t stride = 2 * shape[2];
  const int64_t lines = shape[0] * shape[2];
  const int64_t bundles = DivideRoundingUp(lines, kLines);
  const int workers = static_cast<int>(std::min<int64_t>(k.threads, bundles));
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<Bundle<kLines>> signals,
                         k.ScratchPerWorker<Bundle<kLines>>(transform.room(), workers));
  const double sign = inverse ? -1 : 1;
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  const T* in = k.input(0).as<T>();
  T* out = k.output().as<T>();
  const auto transform_bundles = [&](int64_t bundle, int64_t end, int worker) {
    for (Bundle<kLines>* signal = signals[worker]; bundle < end; ++bundle) {
      int64_t starts[kLines];
      for (int lane = 0; lane < kLines; ++lane) {
        const int64_t line = std::min(bundle * kLines + lane, lines - 1);
        starts[lane] = line / shape[2] * length * stride + line % shape[2] * 2;
      }
      for (int64_t i = 0; i < length; ++i) {
        for (int lane = 0; lane < kLines; ++lane) {
          signal[i].re[lane] = in[starts[lane] + i * stride];
          signal[i].im[lane] = sign * in[starts[lane] + i * stride + 1];
        }
      }
      const Bundle<kLines>* result = transform.Run(signal);
      for (int64_t i = 0; i < length; ++i) {
        for (int lane = 0; lane < kLines; ++lane) {
          out[starts[lane] + i * stride] = static_cast<T>(scale * result[i].re[lane]);
          out[starts[lane] + i * stride + 1] = static_cast<T>(scale * sign * result[i].im[lane]);
        }
      }
    }
  };
  ParallelFor(workers, bundles, 5.0 * kLines * static_cast<double>(transform.room()),
              transform_bundles);
  return absl::OkStatus();
}

}  // namespace

absl::Status FourierKernel(const FourierAttrs& attrs, const KernelContext& k) {
  const Shape& shape = k.input(0).shape;
  Transform transform(shape[1]);
  VMEXE_RETURN_IF_ERROR(transform.Prepare(k));
  return VisitReal(k.input(0).dtype, [&]<typename T>(T) {
    return shape[0] * shape[2] < 4 ? TransformLines<1, T>(transform, attrs.inverse, k)
                                   : TransformLines<8, T>(transform, attrs.inverse, k);
  });
}

}  // namespace vmexe
