// What the compiler, the verifier and the VM know about an operator.
#ifndef VMEXE_BYTECODE_OPERATOR_H_
#define VMEXE_BYTECODE_OPERATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "kernels/kernel_context.h"
#include "shape_funcs/arithmetic.h"
#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// An operator's attribute struct, with its type erased.
using AttrsPtr = std::shared_ptr<const void>;

struct Operator {
  const char* name;

  // The operands' types, "->", and the results' types:
  //
  //     T  any type, the same for every T      X  any type
  //     N  a number, the same for every N      I  any integer type
  //     R  as N, but float32 or float64        F  float32, and B  bool
  //     W  as N, and packed if float32         J  int32, and L  int64
  //     H  as W, or bfloat16 for float32       E  int8 or uint8, and U  uint8
  //     Q  int8, which may be packed           A  the type that the attributes name
  //     C  the type that the operator's chain gives
  //
  // "?" marks an operand as optional, and "*" repeats the last entry any number
  // of times.
  const char* signature;

  absl::StatusOr<AttrsPtr> (*read_attrs)(const AttributeList&);
  AttributeList (*write_attrs)(const void*);
  AttributeList (*possible_attrs)();
  const Chain* (*chain)(const void*);  // Its program or epilogue, if it has one.

  std::optional<DType> (*named_type)(const void*);
  absl::Status (*shape)(const void*, ShapeContext&);
  Reuse (*reuse)(const void*, const KernelContext&);
  absl::Status (*kernel)(const void*, const KernelContext&);

  // The kernel copies its T operands' elements without looking at them, so the
  // compiler can run it on symbolic ones.
  bool moves_elements() const;

  // The signature's letter for an operand, or 0 if there can be no such operand.
  char OperandLetter(int index) const;
  bool TakesPacked(int index) const;
  // How many operands come before the repeated one.
  int num_fixed_operands() const;
  // For an operator that repeats its last result, the fewest.
  int num_results() const;

  // Checks the operands, of which absent ones are nullopt, and the number of
  // results.
  absl::StatusOr<std::vector<DType>> ResultTypes(const void* attrs,
                                                 absl::Span<const std::optional<DType>> operands,
                                                 int results) const;
};

// Lets the compiler's code name an operator together with its attribute type.
template <typename Attrs>
struct TypedOperator : Operator {};

// For operators whose result is always a view.
inline absl::Status NoKernel(const KernelContext& /*k*/) { return absl::OkStatus(); }

template <typename Attrs>
struct ErasedAttrs {
  static const Attrs& Get(const void* attrs) { return *static_cast<const Attrs*>(attrs); }
  static absl::StatusOr<AttrsPtr> Read(const AttributeList& list) {
    auto attrs = std::make_shared<Attrs>();
    VMEXE_RETURN_IF_ERROR(AttributeVisitor::Read(list, *attrs));
    return AttrsPtr(std::move(attrs));
  }
  static AttributeList Write(const void* attrs) { return AttributeVisitor::Write(Get(attrs)); }
  static const Chain* ChainOf([[maybe_unused]] const void* attrs) {
    if constexpr (std::is_base_of_v<EpilogueAttrs, Attrs>) return &Get(attrs).epilogue;
    if constexpr (std::is_same_v<ElementwiseAttrs, Attrs>) return &Get(attrs).chain;
    return nullptr;
  }
  static std::optional<DType> NamedType([[maybe_unused]] const void* attrs) {
    if constexpr (requires { Get(attrs).result_type(); }) return Get(attrs).result_type();
    return std::nullopt;
  }

  // A function that needs no attributes may leave that parameter out.
  template <auto kFunction, typename Context>
  static auto Call([[maybe_unused]] const void* attrs, Context context) {
    if constexpr (std::is_invocable_v<decltype(kFunction), Context>) {
      return kFunction(context);
    } else {
      return kFunction(Get(attrs), context);
    }
  }
};

template <typename Attrs>
Attrs AttrsOf(absl::Status (*shape)(const Attrs&, ShapeContext&));

// The shape function decides the attribute type.
template <auto kShape, auto kKernel, auto kReuse = NeverReuse>
constexpr auto Define(const char* name, const char* signature) {
  using Attrs = decltype(AttrsOf(kShape));
  using Erased = ErasedAttrs<Attrs>;
  return TypedOperator<Attrs>{{name, signature, Erased::Read, Erased::Write,
                               AttributeVisitor::Possible<Attrs>, Erased::ChainOf,
                               Erased::NamedType, Erased::template Call<kShape, ShapeContext&>,
                               Erased::template Call<kReuse, const KernelContext&>,
                               Erased::template Call<kKernel, const KernelContext&>}};
}

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_OPERATOR_H_
