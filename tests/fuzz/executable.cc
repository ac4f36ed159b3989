// Loading and running. The header is repaired first, so that the verifier and the shape functions
// are what is tested.

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "bytecode/disassembler.h"
#include "bytecode/file_format.h"
#include "tests/fuzz/fuzzing.h"

namespace vmexe {
namespace {

FileContents Repaired(std::string file) {
  FileHeader header;
  file.resize(RoundUp(std::max<int64_t>(std::ssize(file), sizeof(header)), kAlignment));
  std::memcpy(&header, file.data(), sizeof(header));
  const uint64_t rest = file.size() - sizeof(header);
  const uint64_t program_bytes = std::min(header.program_bytes / kAlignment * kAlignment, rest);
  const char* program = file.data() + sizeof(header);
  header = {.version = kFormatVersion,
            .program_bytes = program_bytes,
            .program_checksum = XXH3_64bits(program, program_bytes),
            .weight_bytes = rest - program_bytes,
            .weight_checksum = XXH3_64bits(program + program_bytes, rest - program_bytes)};
  kFileMagic.copy(header.magic, sizeof(header.magic));
  std::memcpy(file.data(), &header, sizeof(header));
  return FileContents::CopyOf(file);
}

void LoadAndRun(const uint8_t* data, size_t size) {
  const auto executable = Executable::FromContents(Repaired({data, data + size}));
  if (!executable.ok()) return;
  Disassemble((*executable)->program());
  RunBriefly(*executable);
}

}  // namespace
}  // namespace vmexe

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return vmexe::IgnoringLackOfMemory([&] { vmexe::LoadAndRun(data, size); });
}
