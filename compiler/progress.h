// How a long compilation tells its caller where it is.

#ifndef VMEXE_COMPILER_PROGRESS_H_
#define VMEXE_COMPILER_PROGRESS_H_

#include <functional>

namespace vmexe {

// Takes the stage's name, and the share of it that is done.
using Progress = std::function<void(const char*, double)>;

inline void IgnoreProgress(const char* /*stage*/, double /*done*/) {}

}  // namespace vmexe

#endif  // VMEXE_COMPILER_PROGRESS_H_
