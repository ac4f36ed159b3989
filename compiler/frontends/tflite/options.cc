#include "compiler/frontends/tflite/options.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "compiler/frontends/tflite/model.h"
#include "flatbuffers/flexbuffers.h"

namespace vmexe {
namespace tflite {
namespace {

using Setting = Operation::Setting;

// Whatever lies outside the file makes it invalid, and reads as 0.
class FieldReader {
 public:
  FieldReader(const flatbuffers::Table* table, flatbuffers::Verifier& verifier)
      : table_(table), verifier_(verifier) {}

  bool is_valid() const { return is_valid_; }

  Setting ReadNext(absl::string_view kind, int32_t fallback) {
    field_ = flatbuffers::FieldIndexToOffset(index_++);
    if (kind == "b") return int64_t{Scalar<int8_t>(fallback)};
    if (kind == "i") return int64_t{Scalar<int32_t>(fallback)};
    if (kind == "f") return double{Scalar<float>(fallback)};
    if (kind == "I") return List<int32_t, std::vector<int64_t>>();
    if (kind == "F") return List<float, std::vector<double>>();
    if (kind == "s") return List<char, std::string>();
    const auto code = Scalar<uint8_t>(fallback);
    if (kind == "t")
      return DTypeOf(code).ok() ? Setting(*DTypeOf(code)) : Setting(absl::StrCat("number ", code));
    const std::vector<std::string> names = absl::StrSplit(kind, '|');
    return code < names.size() ? names[code] : absl::StrCat(code);
  }

 private:
  template <typename T>
  T Scalar(int32_t fallback) {
    is_valid_ &= table_ == nullptr || table_->VerifyField<T>(verifier_, field_, sizeof(T));
    return table_ != nullptr && is_valid_ ? table_->GetField<T>(field_, static_cast<T>(fallback))
                                          : static_cast<T>(fallback);
  }

  template <typename Element, typename Result>
  Result List() {
    is_valid_ &= table_ == nullptr || table_->VerifyOffset(verifier_, field_);
    if (table_ == nullptr || !is_valid_) return {};
    const auto* list = table_->GetPointer<const flatbuffers::Vector<Element>*>(field_);
    is_valid_ = verifier_.VerifyVector(list);
    return list != nullptr && is_valid_ ? Result(list->data(), list->data() + list->size())
                                        : Result();
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier& verifier_;
  flatbuffers::voffset_t index_ = 0;
  flatbuffers::voffset_t field_ = 0;
  bool is_valid_ = true;
};

}  // namespace

absl::StatusOr<Operation::Settings> ReadOptions(const flatbuffers::Table* table,
                                                absl::string_view fields,
                                                flatbuffers::Verifier& verifier) {
  FieldReader reader(table, verifier);
  Operation::Settings settings;
  for (absl::string_view field : absl::StrSplit(fields, ' ', absl::SkipEmpty())) {
    const std::vector<absl::string_view> parts = absl::StrSplit(field, absl::ByAnyChar(":="));
    int32_t fallback = 0;
    if (parts.size() > 2 && !absl::SimpleAtoi(parts[2], &fallback)) fallback = 0;
    settings[std::string(parts[0])] = reader.ReadNext(parts[1], fallback);
  }
  if (!reader.is_valid()) return InvalidFile("its options are damaged");
  return settings;
}

absl::StatusOr<Operation::Settings> ReadCustomOptions(absl::string_view bytes) {
  const std::vector<uint8_t> aligned(bytes.begin(), bytes.end());
  std::vector<uint8_t> visited;
  if (aligned.size() < 3 || !flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &visited))
    return InvalidFile("its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(aligned).AsMap();
  Operation::Settings settings;
  for (size_t i = 0; i < map.size(); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    settings[map.Keys()[i].AsKey()] =
        value.IsFloat() ? Setting(value.AsDouble()) : Setting(value.AsInt64());
  }
  return settings;
}

}  // namespace tflite
}  // namespace vmexe
