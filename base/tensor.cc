#include "base/tensor.h"

#include <limits>
#include <new>

#include "absl/strings/str_cat.h"
#include "base/container.h"
#include "base/half.h"
#include "base/narrow.h"

namespace vmexe {
namespace {

std::string ElementString(const TensorView& tensor, int64_t index) {
  if (tensor.dtype == DType::kBool) return tensor.IntegerAt(index) != 0 ? "true" : "false";
  if (IsNarrow(tensor.dtype) || IsHalf(tensor.dtype))
    return absl::StrCat(static_cast<float>(tensor.NumberAt(index)));
  return VisitDType(tensor.dtype,
                    [&]<typename T>(T) { return absl::StrCat(+tensor.as<T>()[index]); });
}

}  // namespace

int64_t TensorView::WidenedAt(int64_t index) const {
  if (dtype == DType::kBool) return as<uint8_t>()[index] != 0;
  if (dtype == DType::kUint64) {
    return static_cast<int64_t>(
        std::min<uint64_t>(as<uint64_t>()[index], std::numeric_limits<int64_t>::max()));
  }
  return VisitDType(dtype, [&]<typename T>(T) { return static_cast<int64_t>(as<T>()[index]); });
}

long double TensorView::NumberAt(int64_t index) const {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  if (dtype == DType::kBool) return WidenedAt(index);
  if (IsNarrow(dtype)) return NarrowToFloat(dtype, as<uint8_t>()[index]);
  if (dtype == DType::kFloat16) return Float16ToFloat(as<uint16_t>()[index]);
  if (dtype == DType::kBfloat16) return Bfloat16ToFloat(as<uint16_t>()[index]);
  return VisitDType(dtype, [&]<typename T>(T) { return static_cast<long double>(as<T>()[index]); });
}

HostTensor HostTensor::Allocate(DType dtype, const Shape& shape, Layout layout) {
  static constexpr std::align_val_t kAligned{kAlignment};
  HostTensor tensor;
  tensor.dtype = dtype;
  tensor.shape = shape;
  tensor.layout = layout;
  // The system would grant it, and kill the process when it is filled.
  if (!FitsMemory(tensor.byte_size())) throw std::bad_alloc();
  tensor.data = static_cast<std::byte*>(::operator new(tensor.byte_size(), kAligned));
  tensor.owner = std::shared_ptr<std::byte>(
      tensor.data, [](std::byte* data) { ::operator delete(data, kAligned); });
  return tensor;
}

HostTensor HostTensor::CopyOf(const TensorView& source) {
  HostTensor copy = Allocate(source.dtype, source.shape, source.layout);
  std::copy_n(source.data, source.byte_size(), copy.data);
  return copy;
}

std::string TypeString(const TensorView& tensor) {
  return absl::StrCat(Name(tensor.dtype), ToString(tensor.shape));
}

std::string ValuesString(const TensorView& tensor, int64_t limit) {
  if (tensor.rank() == 0) return ElementString(tensor, 0);
  std::string text = "[";
  for (int64_t i = 0; i < std::min(limit, tensor.count()); ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "", ElementString(tensor, i));
  }
  return absl::StrCat(text, tensor.count() > limit ? ", ...]" : "]");
}

}  // namespace vmexe
