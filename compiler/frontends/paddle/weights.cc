// Reads a file of weights: one tensor after another, in the order of their names.

#include <algorithm>
#include <filesystem>

#include "compiler/frontends/paddle/program.h"
#include "compiler/frontends/paddle/program.pb.h"

namespace vmexe {
namespace paddle {
namespace {

class Cursor {
 public:
  explicit Cursor(absl::string_view bytes) : rest_(bytes) {}

  bool is_cut_off() const { return is_cut_off_; }
  bool is_at_end() const { return rest_.empty(); }

  absl::string_view Take(uint64_t count) {
    is_cut_off_ |= count > rest_.size();
    const absl::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  T Number() {
    T number = 0;
    Take(sizeof(T)).copy(reinterpret_cast<char*>(&number), sizeof(T));
    return number;
  }

 private:
  absl::string_view rest_;
  bool is_cut_off_ = false;
};

// A version, the lengths of any sequences, another version, the type, and the elements.
absl::StatusOr<HostTensor> ReadTensor(Cursor& cursor, const Variable& variable) {
  cursor.Number<uint32_t>();
  for (auto levels = cursor.Number<uint64_t>(); levels > 0 && !cursor.is_cut_off(); --levels)
    cursor.Take(cursor.Number<uint64_t>());
  cursor.Number<uint32_t>();
  const absl::string_view header =
      cursor.Take(std::min<uint32_t>(cursor.Number<uint32_t>(), INT32_MAX));
  pb::TensorType type;
  if (cursor.is_cut_off() || !type.ParseFromArray(header.data(), static_cast<int>(header.size())))
    return InvalidFile("the file is cut off or damaged");
  VMEXE_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(type.type()));
  VMEXE_ASSIGN_OR_RETURN(const Shape shape, Shape::FromSizes(type.sizes()));
  const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
  if (!std::ranges::equal(variable.sizes, shape, fits)) {
    return InvalidFile("its shape is ", ToString(shape),
                       " there, so the file is for another model");
  }
  const absl::string_view elements = cursor.Take(shape.count() * SizeOf(dtype));
  if (cursor.is_cut_off()) return InvalidFile("the file is cut off");
  HostTensor tensor = HostTensor::Allocate(dtype, shape);
  elements.copy(tensor.as<char>(), elements.size());
  return tensor;
}

}  // namespace

absl::StatusOr<Weights> ReadWeights(const Program& program, const std::string& model_path) {
  Weights weights;
  if (std::ranges::none_of(program.variables,
                           [](const auto& entry) { return entry.second.is_weight; }))
    return weights;
  if (model_path.empty())
    return Unsupported(
        "a Paddle model has its weights in a second file, so it must be given by its path");
  std::filesystem::path path = model_path;
  path.filename() == "__model__" ? path.replace_filename("__params__")
                                 : path.replace_extension(".pdiparams");
  const absl::StatusOr<FileContents> file = ReadFile(path);
  if (!file.ok()) return WithContext(file.status(), "the model's weights");
  Cursor cursor(file->bytes);
  for (const auto& [name, variable] : program.variables) {
    if (!variable.is_weight) continue;
    absl::StatusOr<HostTensor> tensor = ReadTensor(cursor, variable);
    if (!tensor.ok())
      return WithContext(tensor.status(),
                         absl::StrCat("the weight '", name, "' in '", path.string(), "'"));
    weights[name] = *std::move(tensor);
  }
  if (!cursor.is_at_end())
    return InvalidFile("'", path.string(), "' has more weights than the model");
  return weights;
}

}  // namespace paddle
}  // namespace vmexe
