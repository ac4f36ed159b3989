#include "loader/npy.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernels/copy.h"

namespace vmexe {
namespace {

constexpr absl::string_view kMagic("\x93NUMPY", 6);

// Such as "f4". Empty for the types that NumPy lacks.
std::string TypeCode(DType dtype) {
  if (dtype == DType::kBfloat16 || IsNarrow(dtype)) return "";
  return absl::StrCat(dtype == DType::kBool ? "b"
                      : IsFloat(dtype)      ? "f"
                      : IsUnsigned(dtype)   ? "u"
                                            : "i",
                      SizeOf(dtype));
}

// The header is a Python dict. Returns what follows the colon after `key`.
absl::string_view ValueAfter(absl::string_view header, absl::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == absl::string_view::npos
             ? ""
             : absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

struct Description {
  DType dtype = DType::kFloat32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

absl::Status ParseType(absl::string_view text, Description& description) {
  if (absl::StartsWith(text, "[")) return Unsupported("arrays of records are not supported");
  const std::vector<absl::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits(absl::ByAnyChar("'\""), 2));
  if (parts.size() != 3 || parts[1].size() < 2) {
    return InvalidFile("the .npy header names no dtype");
  }
  description.big_endian = parts[1][0] == '>';
  for (int i = 0; i < kNumDTypes; ++i) {
    description.dtype = static_cast<DType>(i);
    if (parts[1].substr(1) == TypeCode(description.dtype)) return absl::OkStatus();
  }
  return Unsupported("the dtype '", parts[1],
                     "' is not a bool, integer or real type of up to 64 bits");
}

absl::StatusOr<Description> ParseHeader(absl::string_view header) {
  Description description;
  VMEXE_RETURN_IF_ERROR(ParseType(ValueAfter(header, "descr"), description));
  const absl::string_view order = ValueAfter(header, "fortran_order");
  description.fortran_order = absl::StartsWith(order, "True");
  absl::string_view tuple = ValueAfter(header, "shape");
  if ((!description.fortran_order && !absl::StartsWith(order, "False")) ||
      !absl::ConsumePrefix(&tuple, "(") || !absl::StrContains(tuple, ')')) {
    return InvalidFile("the .npy header is malformed");
  }
  std::vector<int64_t> sizes;
  for (absl::string_view size :
       absl::StrSplit(tuple.substr(0, tuple.find(')')), ',', absl::SkipWhitespace())) {
    // Python 2 wrote long integers with an L.
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &sizes.emplace_back())) {
      return InvalidFile("the .npy header's shape is malformed");
    }
  }
  VMEXE_ASSIGN_OR_RETURN(description.shape, Shape::FromSizes(sizes));
  return description;
}

HostTensor FromFortranOrder(const HostTensor& stored) {
  HostTensor tensor = HostTensor::Allocate(stored.dtype, stored.shape);
  StridedView view;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    view.AddAxis(stored.shape[axis], stored.shape.Count(0, axis));
  }
  if (tensor.count() > 0) view.Copy(stored.data, stored.element_size(), tensor.data, 1);
  return tensor;
}

}  // namespace

absl::StatusOr<HostTensor> ParseNpy(const FileContents& file) {
  absl::string_view rest = file.bytes;
  if (!absl::ConsumePrefix(&rest, kMagic)) return InvalidFile("this is not a .npy file");
  if (rest.size() < 6) return InvalidFile("the .npy file is cut off in its header");
  if (rest[0] < 1 || rest[0] > 3) {
    return Unsupported(".npy version ", int{rest[0]}, " is not known");
  }
  const size_t length_bytes = rest[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, rest.data() + 2, length_bytes);
  rest.remove_prefix(2 + length_bytes);
  if (rest.size() < length) return InvalidFile("the .npy file is cut off in its header");
  VMEXE_ASSIGN_OR_RETURN(const Description description, ParseHeader(rest.substr(0, length)));
  rest.remove_prefix(length);

  HostTensor tensor;
  tensor.dtype = description.dtype;
  tensor.shape = description.shape;
  tensor.data = reinterpret_cast<std::byte*>(const_cast<char*>(rest.data()));
  tensor.owner = file.owner;
  if (std::ssize(rest) != tensor.byte_size()) {
    return InvalidFile(TypeString(tensor), " takes ", tensor.byte_size(),
                       " bytes, but the .npy file holds ", rest.size());
  }
  const int size = tensor.element_size();
  if (description.big_endian || (file.bytes.size() - rest.size()) % size != 0) {
    tensor = HostTensor::CopyOf(tensor);
  }
  if (description.big_endian) {
    for (std::byte *element = tensor.data, *end = element + rest.size(); element < end;
         element += size) {
      std::reverse(element, element + size);
    }
  }
  return description.fortran_order ? FromFortranOrder(tensor) : tensor;
}

absl::StatusOr<std::string> NpyHeader(const TensorView& tensor) {
  const std::string code = TypeCode(tensor.dtype);
  if (code.empty()) return Unsupported("a .npy file cannot hold ", Name(tensor.dtype));
  std::string text = absl::StrCat("{'descr': '", tensor.element_size() == 1 ? "|" : "<", code,
                                  "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(tensor.shape.begin(), tensor.shape.end(), ", "),
                                  tensor.rank() == 1 ? ",), }" : "), }");
  constexpr int64_t kPreamble = kMagic.size() + 4;
  text.resize(RoundUp(kPreamble + std::ssize(text) + 1, kAlignment) - kPreamble, ' ');
  text.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() & 0xFF),
                                     static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kMagic, absl::string_view(version_and_length, 4), text);
}

}  // namespace vmexe
