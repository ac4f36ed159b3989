#include "loader/npz.h"

#include <zip.h>

#include <deque>
#include <memory>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/container.h"
#include "loader/npy.h"

namespace vmexe {
namespace {

// Deflate cannot do better, so a larger claim is a lie.
constexpr uint64_t kMaxCompressionRatio = 1032;

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

// The archive takes a reference of its own to the source.
Archive Open(const Source& source, int flags) {
  Archive archive(source != nullptr ? zip_open_from_source(source.get(), flags, nullptr) : nullptr,
                  zip_discard);
  if (archive != nullptr) zip_source_keep(source.get());
  return archive;
}

absl::StatusOr<HostTensor> ReadEntry(zip_t* archive, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (file == nullptr) return InvalidFile(zip_strerror(archive));
  // Asking for one byte more makes libzip reach the end and check the CRC.
  const HostTensor bytes =
      HostTensor::Allocate(DType::kUint8, {static_cast<int64_t>(entry.size) + 1});
  if (zip_fread(file.get(), bytes.data, entry.size + 1) != static_cast<int64_t>(entry.size) ||
      zip_fread(file.get(), bytes.data + entry.size, 1) != 0) {
    return InvalidFile("it is damaged: ", zip_file_strerror(file.get()));
  }
  return ParseNpy({{bytes.as<char>(), entry.size}, bytes.owner});
}

}  // namespace

bool IsNpz(absl::string_view bytes) { return absl::StartsWith(bytes, "PK"); }

absl::StatusOr<std::vector<NamedTensor>> ParseNpz(absl::string_view bytes) {
  const Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                      zip_source_free);
  const Archive archive = Open(source, ZIP_RDONLY);
  if (archive == nullptr) return InvalidFile("the .npz archive is cut off or damaged");
  std::vector<NamedTensor> arrays;
  int64_t inflated = 0;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) {
      return InvalidFile(zip_strerror(archive.get()));
    }
    if (entry.size / kMaxCompressionRatio > bytes.size())
      return InvalidFile("the size of entry '", entry.name, "' is impossible");
    inflated += static_cast<int64_t>(entry.size);
    if (!FitsMemory(2 * inflated))
      return ResourceExhausted("it would inflate to more than half of the memory");
    absl::StatusOr<HostTensor> tensor = ReadEntry(archive.get(), entry);
    if (!tensor.ok()) return WithContext(tensor.status(), absl::StrCat("entry '", entry.name, "'"));
    arrays.push_back({std::string(absl::StripSuffix(entry.name, ".npy")), *std::move(tensor)});
  }
  return arrays;
}

absl::StatusOr<std::string> SerializeNpz(absl::Span<const NamedTensor> arrays) {
  const auto failed = [] { return ResourceExhausted("cannot build the .npz archive"); };
  std::deque<std::string> headers;  // libzip reads them when it closes the archive.
  const Source sink(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  Archive archive = Open(sink, ZIP_TRUNCATE);
  if (archive == nullptr) return failed();
  for (const auto& [name, tensor] : arrays) {
    VMEXE_ASSIGN_OR_RETURN(headers.emplace_back(), NpyHeader(tensor));
    const zip_buffer_fragment_t pieces[] = {
        {reinterpret_cast<zip_uint8_t*>(headers.back().data()), headers.back().size()},
        {tensor.as<zip_uint8_t>(), static_cast<zip_uint64_t>(tensor.byte_size())}};
    zip_source_t* source = zip_source_buffer_fragment(archive.get(), pieces, 2, 0);
    const int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source,
                                       ZIP_FL_ENC_UTF_8 | ZIP_FL_OVERWRITE);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) {
      return failed();
    }
  }
  if (zip_close(archive.get()) != 0) return failed();
  std::ignore = archive.release();  // Closing has freed it.

  zip_stat_t written;
  if (zip_source_stat(sink.get(), &written) != 0 || zip_source_open(sink.get()) != 0) {
    return failed();
  }
  std::string bytes(written.size, '\0');
  const int64_t count = zip_source_read(sink.get(), bytes.data(), bytes.size());
  zip_source_close(sink.get());
  if (count != std::ssize(bytes)) return failed();
  return bytes;
}

}  // namespace vmexe
