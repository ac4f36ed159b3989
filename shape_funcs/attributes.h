// Attributes by name, as files store them, and their passage to and from each
// operator's plain struct.
#ifndef VMEXE_SHAPE_FUNCS_ATTRIBUTES_H_
#define VMEXE_SHAPE_FUNCS_ATTRIBUTES_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "base/status.h"

namespace vmexe {

class Chain;

struct Attribute {
  bool operator==(const Attribute&) const = default;

  std::string name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>> value;
};
using AttributeList = std::vector<Attribute>;

// Such as "axis=1 mode=edge".
std::string ToString(const AttributeList& attributes);

// An attribute struct lists its fields once, in `Visit(AttributeVisitor&)`.
// That one list both reads and writes them.
class AttributeVisitor {
 public:
  // Fields that `source` leaves out keep their defaults.
  template <typename Attrs>
  static absl::Status Read(const AttributeList& source, Attrs& attrs) {
    AttributeVisitor reader(source, /*reading=*/true);
    attrs.Visit(reader);
    return reader.FinishReading();
  }

  // Leaves out fields that are at their defaults.
  template <typename Attrs>
  static AttributeList Write(Attrs attrs) {
    AttributeVisitor writer({}, /*reading=*/false);
    AttributeVisitor defaults({}, /*reading=*/false);
    attrs.Visit(writer);
    Attrs().Visit(defaults);
    return writer.Without(defaults.list_);
  }

  // Every field at its default, and once more for each choice that it has.
  template <typename Attrs>
  static AttributeList Possible() {
    AttributeVisitor writer({}, /*reading=*/false);
    writer.lists_choices_ = true;
    Attrs().Visit(writer);
    return writer.list_;
  }

  void Field(const char* name, int64_t& field);
  void Field(const char* name, bool& field);
  void Field(const char* name, float& field);
  void Field(const char* name, std::vector<int64_t>& field);
  void Field(const char* name, std::string& field);
  void Field(const char* name, Chain& field);

  // `choices` names the enumerators, in order.
  template <typename Enum>
  void Choice(const char* name, Enum& field, absl::Span<const char* const> choices) {
    field = static_cast<Enum>(TransferChoice(name, static_cast<int>(field), choices));
  }

  // A struct within the struct. Its fields are named "group.field".
  template <typename Attrs>
  void Group(const std::string& name, Attrs& attrs) {
    prefix_ = name + ".";
    if (!reading_ || HasPrefixed()) attrs.Visit(*this);
    prefix_.clear();
  }

 private:
  AttributeVisitor(const AttributeList& list, bool reading);

  template <typename T>
  void Transfer(const char* name, T& field);
  int TransferChoice(const char* name, int index, absl::Span<const char* const> choices);
  bool HasPrefixed() const;
  absl::Status FinishReading() const;
  AttributeList Without(const AttributeList& defaults) const;

  AttributeList list_;  // What is still to be read, or has been written.
  bool reading_;
  bool lists_choices_ = false;
  std::string prefix_;
  absl::Status status_;
};

struct NoAttrs {
  void Visit(AttributeVisitor& /*v*/) {}
};

struct AxisAttrs {
  int64_t axis = 0;
  void Visit(AttributeVisitor& v) { v.Field("axis", axis); }
};

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_ATTRIBUTES_H_
