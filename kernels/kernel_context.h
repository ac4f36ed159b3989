// What a kernel sees: operands that its shape function has accepted, and
// outputs that are already allocated.
#ifndef VMEXE_KERNELS_KERNEL_CONTEXT_H_
#define VMEXE_KERNELS_KERNEL_CONTEXT_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "base/status.h"
#include "base/tensor.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// One use of a series of random numbers.
struct Draw {
  uint64_t seed;
  uint64_t number;
};

// An array for each worker.
template <typename T>
struct PerWorker {
  T* operator[](int worker) const { return reinterpret_cast<T*>(first + worker * stride); }

  std::byte* first = nullptr;
  int64_t stride = 0;
};

// What a kernel may ask of its context.
class Workspace {
 public:
  // Temporary memory, which lasts until the kernel returns.
  virtual absl::StatusOr<std::byte*> Borrow(int64_t bytes) = 0;

  // The same for each worker, in memory that no other worker's cache holds. Null if there is no
  // room.
  virtual PerWorker<std::byte> BorrowPrivate(int64_t bytes) = 0;

  // Counts the uses of each seed. Without one, a new one is made up.
  virtual Draw NextDraw(std::optional<int64_t> seed) = 0;

 protected:
  ~Workspace() = default;
};

// A kernel is not called if all its outputs are empty.
struct KernelContext {
  const TensorView& input(int index) const { return *inputs[index]; }
  const TensorView* optional_input(int index) const {
    return index < std::ssize(inputs) ? inputs[index] : nullptr;
  }
  const float* optional_floats(int index) const {
    const TensorView* tensor = optional_input(index);
    return tensor != nullptr ? tensor->floats() : nullptr;
  }
  TensorView& output(int index = 0) const { return *outputs[index]; }

  // Room for `copies` arrays of `count` elements. Not for parallel regions.
  template <typename T>
  absl::StatusOr<T*> Scratch(int64_t count, int64_t copies = 1) const {
    int64_t total = 0;
    if (__builtin_mul_overflow(count, copies, &total) || total > kMaxElements) {
      return ResourceExhausted("a temporary is above the limit of 2^48 elements");
    }
    VMEXE_ASSIGN_OR_RETURN(std::byte * bytes, workspace.Borrow(total * int64_t{sizeof(T)}));
    return reinterpret_cast<T*>(bytes);
  }

  template <typename T>
  absl::StatusOr<PerWorker<T>> ScratchPerWorker(int64_t count, int workers) const {
    count = RoundUp(count, kAlignment);
    if (workers > 1 && count <= kMaxElements) {
      const PerWorker<std::byte> own = workspace.BorrowPrivate(count * int64_t{sizeof(T)});
      if (own.first != nullptr) return PerWorker<T>{own.first, own.stride};
    }
    VMEXE_ASSIGN_OR_RETURN(T * all, Scratch<T>(count, workers));
    return PerWorker<T>{reinterpret_cast<std::byte*>(all), count * int64_t{sizeof(T)}};
  }

  absl::Span<const TensorView* const> inputs;  // Null where absent.
  absl::Span<TensorView* const> outputs;
  const Mapping& mapping;
  Workspace& workspace;
  int threads;
};

// How an operator's first output may use an operand's memory. It is asked after
// the shape function, before anything is allocated.
struct Reuse {
  enum class Kind : uint8_t {
    kNone,
    kView,       // The output is part of operand 0, and no kernel runs.
    kOverwrite,  // The kernel copes with an output that is one of `operands`.
    kExtend,     // The same for operand 0, which the output is likely to replace again.
  };
  static Reuse View(int64_t byte_offset = 0) { return {Kind::kView, 0, byte_offset}; }
  static Reuse Overwrite(uint32_t operands) { return {Kind::kOverwrite, operands, 0}; }
  static Reuse Extend() { return {Kind::kExtend, 1, 0}; }

  Kind kind = Kind::kNone;
  uint32_t operands = 0;  // A bit for each.
  int64_t byte_offset = 0;
};

inline Reuse NeverReuse(const KernelContext& /*k*/) { return {}; }
inline Reuse AlwaysView(const KernelContext& /*k*/) { return Reuse::View(); }
inline Reuse OverwriteFirst(const KernelContext& /*k*/) { return Reuse::Overwrite(1); }

}  // namespace vmexe

#endif  // VMEXE_KERNELS_KERNEL_CONTEXT_H_
