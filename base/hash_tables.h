// Hash tables that stay whole when an allocation fails, which Abseil's own do not.
#ifndef VMEXE_BASE_HASH_TABLES_H_
#define VMEXE_BASE_HASH_TABLES_H_

#include <cstdint>  // Debian's abseil uses it without including it.
#include <unordered_map>
#include <unordered_set>

#include "absl/container/flat_hash_set.h"

namespace vmexe {

// Abseil's hashing covers pairs and tuples, and finds a string by a view of it.
template <typename Key>
using HashSet = std::unordered_set<Key, typename absl::flat_hash_set<Key>::hasher,
                                   typename absl::flat_hash_set<Key>::key_equal>;

template <typename Key, typename Value>
using HashMap =
    std::unordered_map<Key, Value, typename HashSet<Key>::hasher, typename HashSet<Key>::key_equal>;

}  // namespace vmexe

#endif  // VMEXE_BASE_HASH_TABLES_H_
