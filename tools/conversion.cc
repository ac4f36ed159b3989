#include "tools/conversion.h"

#include <cmath>
#include <vector>

#include "absl/strings/match.h"
#include "bytecode/operators.h"
#include "vm/invoker.h"

namespace vmexe {

absl::StatusOr<HostTensor> ConvertFor(const Port& port, const HostTensor& given) {
  if (given.dtype == port.dtype) return given;
  std::vector<Chain::Step> steps = {{.fn = Fn::kCast, .cast_to = port.dtype}};
  if (IsNarrow(port.dtype))
    steps = {{Fn::kCast, {0}, DType::kFloat32}, {Fn::kCast, {Chain::StepRef(0)}, port.dtype}};
  const ElementwiseAttrs cast = {Chain(steps)};
  Evaluator evaluator(1, Evaluator::Results::kKeepTheirMemory);
  const auto results = evaluator.Run(ops::kElementwise, &cast, {&given}, 1);
  if (!results.ok() && KindOf(results.status()) == ErrorKind::kResourceExhausted)
    return results.status();
  const auto wrong = [&](const auto&... detail) {
    return TypeError("input '", port.name, "' must be ", Name(port.dtype), ", but is ",
                     Name(given.dtype), detail...);
  };
  if (!results.ok()) return wrong();
  const HostTensor& converted = results->front();
  if (given.dtype == DType::kFloat64 && absl::StrContains(Name(port.dtype), "float"))
    return converted;
  for (int64_t i = 0, count = given.count(); i < count; ++i) {
    const long double before = given.NumberAt(i);
    const long double after = converted.NumberAt(i);
    if (before != after && !(std::isnan(before) && std::isnan(after)))
      return wrong(", and its element ", i, " would change");
  }
  return converted;
}

}  // namespace vmexe
