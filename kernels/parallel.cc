#include "kernels/parallel.h"

#include <cmath>

namespace vmexe {

void ShareOutInSlices(int workers, int64_t count, double cycles_per_item, RangeBody body) {
  const auto slice =
      static_cast<int64_t>(std::ceil(Lookout::kCyclesBetweenLooks / cycles_per_item));
  ShareOut(workers, count, [=](int64_t begin, int64_t end, int worker) {
    for (Lookout lookout; begin < end && !lookout.MustStopAfter(Lookout::kCyclesBetweenLooks);
         begin += slice) {
      body(begin, std::min(begin + slice, end), worker);
    }
  });
}

}  // namespace vmexe
