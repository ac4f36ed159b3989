#include "base/container.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace vmexe {
namespace {

// Empty if it is missing. A stream would take longer to set up than a small model does to load.
std::string ReadSmallFile(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return "";
  char text[4096];
  const size_t size = std::fread(text, 1, sizeof(text), file);
  std::fclose(file);
  return {text, size};
}

// "No limit" is written as -1 or as "max".
int64_t LimitIn(absl::string_view text) {
  int64_t limit = 0;
  return absl::SimpleAtoi(text, &limit) && limit > 0 ? limit : INT64_MAX;
}

// The least limit of our group and of those above it. Inside a container only the root may exist.
template <typename ReadLimit>
int64_t LeastLimit(absl::string_view controller, const ReadLimit& read_limit) {
  int64_t least = INT64_MAX;
  const std::string groups = ReadSmallFile("/proc/self/cgroup");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && !absl::c_linear_search(absl::StrSplit(fields[1], ','), controller)) continue;
    std::string folder = absl::StrCat("/sys/fs/cgroup/", is_v2 ? "" : controller, "/");
    least = std::min(least, read_limit(folder, is_v2));
    for (const absl::string_view name : absl::StrSplit(fields[2], '/', absl::SkipEmpty())) {
      absl::StrAppend(&folder, name, "/");
      least = std::min(least, read_limit(folder, is_v2));
    }
  }
  return least;
}

int64_t ReadCpuQuota(const std::string& folder, bool is_v2) {
  std::pair<std::string, std::string> text;
  if (is_v2) {
    text = absl::StrSplit(ReadSmallFile(folder + "cpu.max"), ' ');
  } else {
    text = {ReadSmallFile(folder + "cpu.cfs_quota_us"),
            ReadSmallFile(folder + "cpu.cfs_period_us")};
  }
  const int64_t quota = LimitIn(text.first);
  return quota == INT64_MAX ? quota : (quota - 1) / LimitIn(text.second) + 1;
}

int64_t ReadMemoryLimit(const std::string& folder, bool is_v2) {
  return LimitIn(ReadSmallFile(folder + (is_v2 ? "memory.max" : "memory.limit_in_bytes")));
}

}  // namespace

int64_t CpuQuota() {
  static const int64_t cores = LeastLimit("cpu", ReadCpuQuota);
  return cores;
}

int64_t AvailableMemory() {
  static const int64_t bytes = std::min<int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                                                 LeastLimit("memory", ReadMemoryLimit));
  return bytes;
}

}  // namespace vmexe
