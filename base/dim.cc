#include "base/dim.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace vmexe {
namespace {

class Absorbing final : public Dim::Expression {
 public:
  constexpr explicit Absorbing(const char* text) : text_(text) {}
  Dim Apply(DimOp /*op*/, Dim /*a*/, Dim /*b*/) const override { return Dim::Of(this); }
  std::string ToString() const override { return text_; }

 private:
  const char* text_;
};

constexpr Absorbing kUnknown("?");
constexpr Absorbing kOverflow("overflow");

}  // namespace

const char* Name(DimOp op) {
  constexpr const char* kNames[kNumDimOps] = {"add",       "subtract", "multiply", "floor_divide",
                                              "min",       "max",      "less",     "equal",
                                              "broadcast", "wrap",     "or_else"};
  return kNames[static_cast<int>(op)];
}

Dim Dim::Unknown() { return Of(&kUnknown); }
bool Dim::unknown() const { return expression_ == &kUnknown; }
bool Dim::overflowed() const { return expression_ == &kOverflow; }

Dim Dim::ApplySlowly(DimOp op, Dim a, Dim b) {
  if ((a.known() && b.known()) || a.overflowed() || b.overflowed()) return Of(&kOverflow);
  if (a.unknown() || b.unknown()) return Unknown();
  return (a.known() ? b : a).expression_->Apply(op, a, b);
}

bool AllKnown(const Dims& dims) {
  return std::ranges::all_of(dims, [](Dim dim) { return dim.known(); });
}

bool Same(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return x.SameAs(y); });
}

std::string ToString(Dim dim) {
  return dim.known() ? absl::StrCat(dim.value()) : dim.expression()->ToString();
}

std::string ToString(const Dims& dims) {
  const auto format = [](std::string* out, Dim dim) { out->append(ToString(dim)); };
  return absl::StrCat("[", absl::StrJoin(dims, ", ", format), "]");
}

}  // namespace vmexe
