// The team of threads, and runs that share it or are stopped. scripts/test.sh threads runs these
// under ThreadSanitizer.

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstring>
#include <thread>

#include "kernels/parallel.h"
#include "tests/support/assembly.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

// Calls it from so many threads at once.
void FromThreads(int count, const std::function<void()>& body) {
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) thread = std::jthread(body);
}

TEST(Concurrency, EachItemIsDoneOnceWhoeverIsFree) {
  for (const int callers : {1, 4}) {
    FromThreads(callers, [] {
      std::vector<int> times(100);
      for (int round = 1; round <= 3000; ++round) {
        const int workers = 2 + round % 7;
        std::vector<int> ranges(workers);
        ShareOut(workers, std::ssize(times), [&](int64_t begin, int64_t end, int worker) {
          ++ranges[worker];
          for (; begin < end; ++begin) ++times[begin];
        });
        ASSERT_THAT(ranges, testing::Each(1));
        ASSERT_EQ(std::ranges::count(times, round), times.size());
        if (round % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
  }
}

TEST(Concurrency, AHelperWorksBesideTheCallerAndRoundsAsItDoes) {
  if (DefaultThreadCount() == 1) GTEST_SKIP() << "there is one core";
  std::fesetround(FE_UPWARD);
  std::atomic<int> helpers_mode = -1;
  const std::thread::id caller = std::this_thread::get_id();
  for (int attempt = 0; attempt < 5000 && helpers_mode == -1; ++attempt) {
    ShareOut(2, 2, [&](int64_t /*begin*/, int64_t /*end*/, int /*worker*/) {
      if (std::this_thread::get_id() != caller) helpers_mode = std::fegetround();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(helpers_mode, FE_UPWARD);
}

TEST(Concurrency, RunsShareTheCores) {
  const int cores = DefaultThreadCount();
  const CoreClaim first;
  {
    const std::vector<CoreClaim> others(kMaxThreads);
    EXPECT_EQ(CoreClaim::Share(cores), 1);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_EQ(CoreClaim::Share(cores), cores);
}

TEST(Concurrency, AStoppedRunGetsNoMoreSlices) {
  std::atomic<int64_t> done = 0;
  const Watch watch({.is_cancelled = [](void* /*data*/) { return 1; }});
  ParallelFor(2, 10'000, Lookout::kCyclesBetweenLooks,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                done += end - begin;
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
              });
  EXPECT_TRUE(watch.has_stopped());
  EXPECT_LT(done, 2000);
}

TEST(Concurrency, ContextsGiveTheBitsOfALoneRunWhileOthersAreCancelled) {
  const Executable::Ptr executable = Must(Executable::FromProgram(
      FloatProgram({Op(ops::kMatMul, {Last(0), C(0)}, {T(1)}), Op(Fn::kTanh, {Last(1)}, T(2)),
                    Op(ops::kSoftmax, {Last(2)}, {T(3)}), Return({Last(3)})},
                   {Noise({200, 300})})));
  const HostTensor x = Noise({150, 200});
  Context alone(executable);
  const HostTensor expected = Must(RunOn(alone, {x}))[0];
  std::vector<Output> handed_over(200);
  std::atomic<size_t> next = 0;
  FromThreads(4, [&] {
    Context context(executable);
    ASSERT_TRUE(context.SetThreads(3).ok());
    for (size_t i = next++; i < handed_over.size(); i = next++) {
      context.set_limits({std::chrono::microseconds(1)});
      const absl::Status hurried = RunOn(context, {x}).status();
      ASSERT_TRUE(hurried.ok() || Fails(hurried, ErrorKind::kCancelled));
      context.set_limits({});
      ASSERT_TRUE(context.Run({x}, {&handed_over[i], 1}).ok());
    }
  });
  next = 0;
  FromThreads(2, [&] {
    for (size_t i = next++; i < handed_over.size(); i = next++) {
      const Output output = std::move(handed_over[i]);
      ASSERT_EQ(std::memcmp(output->tensor.data, expected.data, expected.byte_size()), 0);
    }
  });
}

}  // namespace
}  // namespace vmexe
