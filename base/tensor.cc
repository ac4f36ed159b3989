#include "base/tensor.h"

#include <limits>
#include <new>

#include "absl/strings/str_cat.h"
#include "base/half.h"
#include "base/narrow.h"

namespace vmexe {
namespace {

std::string ElementString(const TensorView& tensor, int64_t index) {
  if (tensor.dtype == DType::kBool) return tensor.IntegerAt(index) != 0 ? "true" : "false";
  if (IsNarrow(tensor.dtype)) {
    return absl::StrCat(NarrowToFloat(tensor.dtype, tensor.as<uint8_t>()[index]));
  }
  if (tensor.dtype == DType::kFloat16) {
    return absl::StrCat(Float16ToFloat(tensor.as<uint16_t>()[index]));
  }
  if (tensor.dtype == DType::kBfloat16) {
    return absl::StrCat(Bfloat16ToFloat(tensor.as<uint16_t>()[index]));
  }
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

HostTensor HostTensor::Allocate(DType dtype, const Shape& shape, Layout layout) {
  static constexpr std::align_val_t kAligned{kAlignment};
  HostTensor tensor;
  tensor.dtype = dtype;
  tensor.shape = shape;
  tensor.layout = layout;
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
