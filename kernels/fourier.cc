// The fast Fourier transform, in double precision and of any length.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "kernels/numerics.h"
#include "kernels/parallel.h"

namespace vmexe {
namespace {

using Complex = std::complex<double>;

// Without the care for infinities that makes std::complex's own slow.
Complex Times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2 pi i k / n)
Complex Root(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

constexpr std::array<int64_t, 6> kRadices = {2, 3, 5, 7, 11, 13};

bool IsSmooth(int64_t n) {
  for (int64_t radix : kRadices) {
    while (n % radix == 0) n /= radix;
  }
  return n == 1;
}

// Stockham's algorithm, for a length whose factors are all among kRadices.
struct SmoothTransform {
  // Both arrays are overwritten. Returns the one that holds the result.
  Complex* Run(Complex* from, Complex* to) const {
    int64_t left = length;
    for (int64_t radix : kRadices) {
      for (; left % radix == 0; left /= radix, std::swap(from, to)) {
        Pass(radix, left / radix, length / left, from, to);
      }
    }
    return from;
  }

  void Pass(int64_t radix, int64_t groups, int64_t stride, const Complex* from, Complex* to) const {
    const int64_t distance = groups * stride;
    for (int64_t group = 0; group < groups; ++group, from += stride) {
      for (int64_t k = 0; k < radix; ++k, to += stride) {
        const Complex twiddle = roots[group * k * stride];
        for (int64_t i = 0; i < stride; ++i) {
          Complex sum = from[i];
          if (radix == 2) {
            sum += k == 0 ? from[i + distance] : -from[i + distance];
          } else {
            for (int64_t j = 1, power = k; j < radix;
                 ++j, power += k - (power + k >= radix) * radix) {
              sum += Times(from[i + j * distance], roots[power * distance]);
            }
          }
          to[i] = Times(sum, twiddle);
        }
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
    for (int64_t i = 0; i < padded; ++i) smooth_.roots[i] = Root(i, padded);
    if (padded == length_) return absl::OkStatus();

    VMEXE_ASSIGN_OR_RETURN(chirp_, k.Scratch<Complex>(length_));
    VMEXE_ASSIGN_OR_RETURN(Complex * filter, k.Scratch<Complex>(room()));
    std::fill_n(filter, padded, 0);
    for (int64_t i = 0, square = 0; i < length_; square = (square + 2 * i++ + 1) % (2 * length_)) {
      chirp_[i] = Root(square, 2 * length_);
      filter[i] = filter[(padded - i) % padded] =
          std::conj(chirp_[i]) / static_cast<double>(padded);
    }
    filter_ = smooth_.Run(filter, filter + padded);
    return absl::OkStatus();
  }

  const Complex* Run(Complex* signal) const {
    const int64_t padded = smooth_.length;
    if (padded == length_) return smooth_.Run(signal, signal + padded);
    std::transform(signal, signal + length_, chirp_, signal, Times);
    std::fill(signal + length_, signal + padded, 0);
    const Complex* spectrum = smooth_.Run(signal, signal + padded);
    // Conjugating before and after inverts the transform.
    for (int64_t i = 0; i < padded; ++i) signal[i] = std::conj(Times(spectrum[i], filter_[i]));
    const Complex* convolved = smooth_.Run(signal, signal + padded);
    for (int64_t i = 0; i < length_; ++i) signal[i] = Times(std::conj(convolved[i]), chirp_[i]);
    return signal;
  }

 private:
  int64_t length_;
  SmoothTransform smooth_;
  Complex* chirp_ = nullptr;
  const Complex* filter_ = nullptr;
};

}  // namespace

absl::Status FourierKernel(const FourierAttrs& attrs, const KernelContext& k) {
  const Shape& shape = k.input(0).shape;
  const int64_t length = shape[1];
  const int64_t stride = 2 * shape[2];
  Transform transform(length);
  VMEXE_RETURN_IF_ERROR(transform.Prepare(k));
  VMEXE_ASSIGN_OR_RETURN(Complex * signals, k.Scratch<Complex>(transform.room(), k.threads));
  const double sign = attrs.inverse ? -1 : 1;
  const double scale = attrs.inverse ? 1 / static_cast<double>(length) : 1;
  const auto transform_lines = [&](int64_t line, int64_t end, int worker) {
    Complex* signal = signals + worker * transform.room();
    VisitReal(k.input(0).dtype, [&]<typename T>(T) {
      for (; line < end; ++line) {
        const int64_t first = line / shape[2] * length * stride + line % shape[2] * 2;
        const T* in = k.input(0).as<T>() + first;
        for (int64_t i = 0; i < length; ++i)
          signal[i] = {in[i * stride], sign * in[i * stride + 1]};
        const Complex* result = transform.Run(signal);
        T* out = k.output().as<T>() + first;
        for (int64_t i = 0; i < length; ++i) {
          out[i * stride] = static_cast<T>(scale * result[i].real());
          out[i * stride + 1] = static_cast<T>(scale * sign * result[i].imag());
        }
      }
    });
  };
  ParallelFor(k.threads, shape[0] * shape[2], 20 * static_cast<double>(transform.room()),
              transform_lines);
  return absl::OkStatus();
}

}  // namespace vmexe
