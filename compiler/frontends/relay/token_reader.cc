#include "compiler/frontends/relay/token_reader.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/half.h"

namespace vmexe {
namespace relay {
namespace {

using Kind = Token::Kind;

// Such as "1", "-2i64", "1e-05f", "0.5f16" and "-inff".
absl::StatusOr<HostTensor> ParseNumber(absl::string_view text) {
  const size_t suffix_at = text.find_last_of("fiu");
  const absl::string_view digits = text.substr(0, suffix_at);
  const absl::string_view suffix = text.substr(digits.size());
  int64_t integer = 0;
  double real = 0;
  const bool is_integer = absl::SimpleAtoi(digits, &integer);
  const bool looks_real = digits.find_first_not_of("-0123456789") != absl::string_view::npos;
  std::optional<DType> dtype = looks_real                                 ? DType::kFloat32
                               : integer == static_cast<int32_t>(integer) ? DType::kInt32
                                                                          : DType::kInt64;
  if (!suffix.empty()) {
    dtype = DTypeNamed(absl::StrCat(suffix[0] == 'f'   ? "float"
                                    : suffix[0] == 'i' ? "int"
                                                       : "uint",
                                    suffix.size() > 1 ? suffix.substr(1) : "32"));
  }
  if (!dtype || !absl::SimpleAtod(digits, &real) || absl::StrContains(digits, 'x')) {
    return TypeError("'", text, "' is not a number");
  }
  if (*dtype == DType::kFloat16) {
    HostTensor half = HostTensor::Allocate(*dtype, {});
    *half.as<uint16_t>() = FloatToFloat16(static_cast<float>(real));
    return half;
  }
  if (IsFloat(*dtype)) return HostTensor::Of<double>(*dtype, {}, {real});
  if (uint64_t wide = 0; *dtype == DType::kUint64 && absl::SimpleAtoi(digits, &wide)) {
    return HostTensor::Of<uint64_t>(*dtype, {}, {wide});
  }
  if (!is_integer || integer < RangeOf(*dtype).min || integer > RangeOf(*dtype).max) {
    return TypeError(digits, " is not a value of ", Name(*dtype));
  }
  return HostTensor::Of<int64_t>(*dtype, {}, {integer});
}

}  // namespace

void TokenReader::Fail(size_t offset, const absl::Status& error) {
  if (status_.ok()) status_ = source_.At(offset, error);
}

void TokenReader::FailExpecting(absl::string_view what) {
  for (const char* keyword :
       {"match", "type", "extern", "free_var", "ref", "ref_read", "ref_write"}) {
    if (Sees(keyword)) {
      Fail(Peek().offset, Unsupported("'", keyword, "' is outside the supported part of Relay"));
    }
  }
  Fail(Peek().offset, TypeError("expected ", what, ", but found ",
                                Sees(Kind::kEnd) ? "the end of the program"
                                                 : absl::StrCat("'", Peek().text, "'")));
}

const Token& TokenReader::Peek(size_t ahead) const {
  return status_.ok() && next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : tokens_.back();
}

const Token& TokenReader::Take() {
  const Token& token = Peek();
  ++next_;
  return token;
}

const Token& TokenReader::Take(Kind kind, absl::string_view what) {
  if (!Sees(kind)) FailExpecting(what);
  return Take();
}

bool TokenReader::Accept(absl::string_view text) {
  if (!Sees(text)) return false;
  ++next_;
  return true;
}

void TokenReader::Expect(absl::string_view text) {
  if (!Accept(text)) FailExpecting(absl::StrCat("'", text, "'"));
}

bool TokenReader::List(absl::string_view closer, absl::FunctionRef<void()> item) {
  bool had_comma = false;
  while (status_.ok() && !Accept(closer)) {
    item();
    if (Accept(",")) {
      had_comma = true;
    } else if (!Sees(closer)) {
      FailExpecting(absl::StrCat("',' or '", closer, "'"));
    }
  }
  return had_comma;
}

void TokenReader::Nested(absl::FunctionRef<void()> parse) {
  if (depth_ == kMaxNesting) {
    return Fail(Peek().offset, Unsupported("this nests deeper than the limit of ", kMaxNesting));
  }
  ++depth_;
  parse();
  --depth_;
}

DType TokenReader::ReadDType() {
  const std::optional<DType> dtype = DTypeNamed(Peek().text);
  if (!dtype) FailExpecting("a type");
  Take();
  return dtype.value_or(DType::kFloat32);
}

TypePtr TokenReader::ReadTensorType() {
  const size_t offset = Peek().offset;
  std::vector<int64_t> sizes;
  Expect("[");
  Expect("(");
  List(")", [&] { sizes.push_back(Accept("?") ? Port::kDynamic : ReadCount()); });
  Expect(",");
  TypePtr type = Type::Tensor(ReadDType(), sizes);
  Expect("]");
  Fail(offset, CheckSizes(*type->AsPort().shape));
  return type;
}

TypePtr TokenReader::ReadType() {
  if (Accept("Tensor")) return ReadTensorType();
  const bool is_function = Accept("fn");
  if (!is_function && !Sees("(")) return Type::Tensor(ReadDType(), {});
  std::vector<TypePtr> fields;
  Nested([&] {
    Expect("(");
    List(")", [&] { fields.push_back(ReadType()); });
    if (!is_function) return;
    Expect("->");
    fields.push_back(ReadType());
  });
  return Type::Compound(is_function ? Type::Kind::kFunction : Type::Kind::kTuple,
                        std::move(fields));
}

HostTensor TokenReader::ReadNumber() {
  const Token& token = Take(Kind::kNumber, "a number");
  const absl::StatusOr<HostTensor> number = ParseNumber(token.text);
  Fail(token.offset, number.status());
  return number.ok() ? *number : HostTensor::Of<int>(DType::kInt32, {}, {0});
}

int64_t TokenReader::ReadCount() {
  const Token& token = Peek();
  const HostTensor number = ReadNumber();
  if (IsInteger(number.dtype) && number.IntegerAt(0) >= 0) return number.IntegerAt(0);
  Fail(token.offset,
       TypeError("expected a whole number that is not negative, but found '", token.text, "'"));
  return 0;
}

TokenReader::MetaReference TokenReader::ReadMeta() {
  MetaReference reference = {};
  Expect("meta");
  Expect("[");
  reference.table = Take(Kind::kName, "the name of a table").text;
  Expect("]");
  Expect("[");
  reference.index = ReadCount();
  Expect("]");
  return reference;
}

AttributeValue TokenReader::ReadValue() {
  using enum AttributeValue::Kind;
  if (Accept("None") || Accept("nullptr")) return {kNone};
  if (Accept("True")) return {kInteger, 1, 1};
  if (Accept("False")) return {kInteger, 0, 0};
  if (Sees("meta")) return {.kind = kMeta, .text = std::string(ReadMeta().table)};
  if (Sees(Kind::kString)) {
    const absl::string_view quoted = Take().text;
    return {.kind = kText, .text = std::string(quoted.substr(1, quoted.size() - 2))};
  }
  if (Accept("[")) {
    AttributeValue value = {kList};
    Nested([&] { List("]", [&] { value.list.push_back(ReadValue()); }); });
    return value;
  }
  if (!Sees(Kind::kNumber)) FailExpecting("an attribute's value");
  // TVM marks attributes that it holds as doubles with an f too.
  const absl::string_view text = Peek().text;
  const HostTensor number = ReadNumber();
  if (IsInteger(number.dtype)) {
    return {kInteger, number.IntegerAt(0), static_cast<double>(number.IntegerAt(0))};
  }
  AttributeValue value = {kReal};
  return absl::SimpleAtod(text.substr(0, text.rfind('f')), &value.real) ? value : AttributeValue();
}

}  // namespace relay
}  // namespace vmexe
