#include "loader/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/container.h"
#include "base/tensor.h"

namespace vmexe {
namespace {

// Below this, a copy costs less than asking before each run whether the file has changed.
constexpr int64_t kMinMappedBytes = 256 << 10;

int64_t VersionOf(const struct stat& info) {
  return info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec;
}

absl::Status SystemError(const char* action, const std::string& path, int code = errno) {
  const std::string message =
      absl::StrCat("cannot ", action, " '", path, "': ", std::generic_category().message(code));
  return code == ENOMEM ? ResourceExhausted(message) : IoError(message);
}

// `expected` is only a guess at the size.
absl::StatusOr<FileContents> ReadStream(int descriptor, int64_t expected, const std::string& path) {
  HostTensor room = HostTensor::Allocate(DType::kUint8, {expected + 1});
  int64_t size = 0;
  while (const ssize_t count =
             TEMP_FAILURE_RETRY(read(descriptor, room.data + size, room.count() - size))) {
    if (count < 0) return SystemError("read", path);
    size += count;
    if (size < room.count()) continue;
    if (!FitsMemory(4 * size))
      return ResourceExhausted("'", path, "' is a stream that would fill the memory");
    const HostTensor full = std::exchange(room, HostTensor::Allocate(DType::kUint8, {2 * size}));
    std::copy_n(full.data, size, room.data);
  }
  return FileContents{{room.as<char>(), static_cast<size_t>(size)}, room.owner};
}

}  // namespace

MappedFile::~MappedFile() {
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<int64_t> MappedFile::Version() const {
  struct stat info = {};
  if (fstat(descriptor_, &info) != 0 || info.st_size != std::ssize(bytes_)) return std::nullopt;
  return VersionOf(info);
}

FileContents FileContents::CopyOf(absl::string_view bytes) {
  const HostTensor copy = HostTensor::Allocate(DType::kUint8, {std::ssize(bytes)});
  bytes.copy(copy.as<char>(), bytes.size());
  return {{copy.as<char>(), bytes.size()}, copy.owner};
}

FileContents FileContents::Part(size_t offset, size_t length) const {
  const absl::string_view part = bytes.substr(offset, length);
  if (mapping == nullptr) return {part, owner};
  const auto evict = [whole = owner, length](const char* first) {
    const size_t lead = reinterpret_cast<uintptr_t>(first) % sysconf(_SC_PAGESIZE);
    madvise(const_cast<char*>(first) - lead, lead + length, MADV_DONTNEED);
  };
  return {part, std::shared_ptr<const char>(part.data(), evict), mapping};
}

absl::StatusOr<FileContents> ReadFile(const std::string& path, Paging paging) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError("open", path);
  absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return SystemError("read", path);
  if (!S_ISREG(info.st_mode) || info.st_size < kMinMappedBytes)
    return ReadStream(descriptor, info.st_size, path);
  const auto size = static_cast<size_t>(info.st_size);
  void* data = mmap(nullptr, size, PROT_READ,
                    MAP_PRIVATE | (paging == Paging::kOnDemand ? 0 : MAP_POPULATE), descriptor, 0);
  if (data == MAP_FAILED) return SystemError("map", path);
  absl::Cleanup unmapper = [&] { munmap(data, size); };
  const absl::string_view bytes(static_cast<const char*>(data), size);
  const bool is_watched = paging == Paging::kAtOnceAndWatched;
  const auto mapping =
      std::make_shared<MappedFile>(is_watched ? descriptor : -1, bytes, VersionOf(info));
  std::move(unmapper).Cancel();
  if (is_watched) std::move(closer).Cancel();
  return FileContents{bytes, mapping, mapping.get()};
}

absl::StatusOr<PendingFile> PendingFile::Write(const std::string& path,
                                               absl::Span<const absl::string_view> pieces) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  const bool replaces = fs::is_regular_file(old);
  PendingFile file;
  file.path_ = replaces ? fs::canonical(path, error).string() : path;  // A link stays a link.
  std::string target = path;
  const bool direct = fs::exists(old) && !replaces;
  if (!direct) {
    target = fs::path(file.path_)
                 .replace_filename(absl::StrCat(".vmexe-", absl::Hex(std::random_device()())))
                 .string();
  }

  std::FILE* stream = std::fopen(target.c_str(), direct ? "wbe" : "wbxe");
  if (stream == nullptr) return SystemError("write", path);
  if (!direct) file.temporary_ = target;
  if (replaces) fs::permissions(target, old.permissions(), error);
  int failure = 0;
  for (absl::string_view piece : pieces) {
    if (failure == 0 && !piece.empty() && std::fwrite(piece.data(), piece.size(), 1, stream) != 1) {
      failure = errno;
    }
  }
  if (std::fclose(stream) != 0 && failure == 0) failure = errno;
  if (failure != 0) return SystemError("write", path, failure);
  return file;
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : path_(std::move(other.path_)), temporary_(std::exchange(other.temporary_, {})) {}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status PendingFile::Commit() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    return SystemError("write", path_);
  }
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, absl::Span<const absl::string_view> pieces) {
  VMEXE_ASSIGN_OR_RETURN(PendingFile file, PendingFile::Write(path, pieces));
  return file.Commit();
}

}  // namespace vmexe
