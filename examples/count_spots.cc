// Runs the compiled spots.relay from four threads at once, through the C++ wrapper.
//
//     count_spots spots.vmexe

#include <cstdint>
#include <future>
#include <iostream>
#include <vector>
#include <vmexe/vmexe.hpp>

namespace {

// On a picture with so many bright squares below each other.
int64_t CountSpots(const vmexe::Executable& executable, int64_t squares) {
  constexpr int64_t kSide = 40;
  const int64_t shape[] = {squares * kSide, kSide};
  std::vector<uint8_t> pixels(shape[0] * shape[1]);
  for (int64_t i = 0; i < 25 * squares; ++i)
    pixels[(i / 25 * kSide + 8 + i % 25 / 5) * kSide + 8 + i % 5] = 200;
  const float threshold = 100;

  vmexe::Context context(executable);
  return context
      .Run({{VMEXE_UINT8, 2, shape, pixels.data()}, {VMEXE_FLOAT32, 0, nullptr, &threshold}})[0]
      .shape[0];
}

}  // namespace

int main(int argc, char** argv) try {
  const vmexe::Executable executable(argc > 1 ? argv[1] : "spots.vmexe");
  std::vector<std::future<int64_t>> counts;
  for (int64_t squares = 1; squares <= 4; ++squares)
    counts.push_back(std::async(std::launch::async, CountSpots, executable, squares));
  for (std::future<int64_t>& count : counts) std::cout << count.get() << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
