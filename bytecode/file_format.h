// A .vmexe file is a FileHeader, the program as a FlatBuffer (vmexe.fbs), zeros
// up to a multiple of 64 bytes, and the weights. Numbers are little-endian.
#ifndef VMEXE_BYTECODE_FILE_FORMAT_H_
#define VMEXE_BYTECODE_FILE_FORMAT_H_

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/status.h"
#include "bytecode/program.h"

namespace vmexe {

static_assert(std::endian::native == std::endian::little);

// The high bit and the line ending show up damage from a text-mode transfer.
inline constexpr absl::string_view kFileMagic("\x89VMEXE\r\n", 8);
inline constexpr uint64_t kFormatVersion = 1;

// Checksums are XXH3-64.
struct FileHeader {
  char magic[8];
  uint64_t version;
  uint64_t program_bytes;  // With the zeros after it.
  uint64_t program_checksum;
  uint64_t weight_bytes;
  uint64_t weight_checksum;
  uint64_t reserved[2];  // Zero.
};
static_assert(sizeof(FileHeader) == kAlignment);

inline constexpr const char* kLayoutNames[] = {"row_major", "panels16"};
inline constexpr const char* kIntegerTypeName = "integer";

// A file as consecutive pieces, so that writing it copies no weights. The
// program must outlive it.
class SerializedProgram {
 public:
  explicit SerializedProgram(const Program& program);
  SerializedProgram(const SerializedProgram&) = delete;
  SerializedProgram& operator=(const SerializedProgram&) = delete;

  const std::vector<absl::string_view>& pieces() const { return pieces_; }

 private:
  FileHeader header_ = {};
  std::string program_section_;
  std::vector<absl::string_view> pieces_;
};

// Checks the header and the checksums.
absl::Status CheckSums(absl::string_view file);

// Checks those too, and decodes. Constants point into `file`, which must be
// aligned to kAlignment and which `owner` keeps alive. The result still has to
// be verified.
absl::StatusOr<Program> ParseProgram(absl::string_view file,
                                     const std::shared_ptr<const void>& owner);

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_FILE_FORMAT_H_
