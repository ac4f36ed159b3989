// The team's members stay in one parallel region and take work from mailboxes. A region for each
// operator would cost two system calls, give each calling thread a team of its own, wait for
// members that the system has put aside, and hang in a forked child.

#include "kernels/team.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include "base/container.h"
#include "hwy/cache_control.h"
#include "kernels/watch.h"

namespace vmexe {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kLineBytes = 64;

alignas(kLineBytes) std::atomic<int> runs_in_progress = 0;

// With places, OpenMP has bound this thread to one of them, and alone knows the count. Without,
// libgomp would read the affinity into a set that all threads share.
int AllowedCores() {
  if (omp_get_num_places() > 0) return omp_get_num_procs();
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

int UsableCores() {
  return static_cast<int>(std::min<int64_t>({AllowedCores(), CpuQuota(), kMaxThreads}));
}

// False if it is not done before `gives_up(time waited)`.
template <typename IsDone, typename GivesUp>
bool SpinUntil(const IsDone& is_done, const GivesUp& gives_up) {
  constexpr int kPollsPerClockRead = 128;
  constexpr std::chrono::microseconds kBeforeYielding(50);
  for (Clock::time_point start;;) {
    for (int i = 0; i < kPollsPerClockRead; ++i) {
      if (is_done()) return true;
      hwy::Pause();
    }
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    if (now - start < kBeforeYielding) continue;
    if (gives_up(now - start)) return false;
    std::this_thread::yield();
  }
}

void DoNothing(int64_t /*begin*/, int64_t /*end*/, int /*worker*/) {}

struct Job {
  // Equal, ordered ranges keep each part of a tensor in one core's cache from one operator to
  // the next.
  void Run() const noexcept {
    for (int worker = first_worker; worker < end_worker; ++worker) {
      body(count * worker / workers, count * (worker + 1) / workers, worker);
    }
  }

  RangeBody body;
  int64_t count;
  int16_t workers;
  int16_t first_worker;
  int16_t end_worker;
};

// One member of the team. A caller hires it, posts a job and collects it.
class Helper {
 public:
  bool TryHire() {
    return !is_hired_.load(std::memory_order_relaxed) &&
           !is_hired_.exchange(true, std::memory_order_acquire);
  }

  void Post(const Job& job, const femode_t& mode, const Watch* watch) {
    std::construct_at(&job_, job);  // A FunctionRef cannot be assigned.
    mode_ = mode;
    watch_ = watch;
    state_.store((ticket_ += kNumPhases) + kPosted, std::memory_order_release);
    // If this misses a helper that is just falling asleep, the caller does the job.
    if (is_asleep_.load(std::memory_order_relaxed) && is_asleep_.exchange(false)) Wake();
  }

  // Does the job itself if the helper has not begun, and lets the helper go.
  void Collect(Watch* watch) {
    const auto is_done = [&] { return state_.load(std::memory_order_acquire) == ticket_ + kIdle; };
    const auto gives_up = [](Clock::duration waited) { return waited > kSpinningTime / 2; };
    if (uint32_t posted = ticket_ + kPosted;
        state_.load(std::memory_order_relaxed) == posted &&
        state_.compare_exchange_strong(posted, ticket_ + kIdle)) {
      job_.Run();
    } else if (!SpinUntil(is_done, gives_up)) {
      // The helper may be waiting for a core, and can have ours.
      while (!is_done()) {
        if (watch != nullptr) watch->MustStop();
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
    is_hired_.store(false, std::memory_order_release);
  }

  // It stays awake only while at most `max_runs` runs need the cores.
  [[noreturn]] void Serve(int max_runs) {
    const auto gives_up = [&](Clock::duration waited) {
      return waited > kSpinningTime || runs_in_progress.load(std::memory_order_relaxed) > max_runs;
    };
    thread_ = pthread_self();
    for (uint32_t seen = kIdle;;) {
      const auto has_news = [&] { return state_.load(std::memory_order_relaxed) != seen; };
      if (!SpinUntil(has_news, gives_up)) {
        is_asleep_ = true;
        state_.wait(seen);
      }
      seen = state_.load(std::memory_order_relaxed);
      const uint32_t ticket = seen - seen % kNumPhases;
      if (seen != ticket + kPosted || !state_.compare_exchange_strong(seen, ticket + kBegun)) {
        seen = ticket + kIdle;
        continue;
      }
      fesetmode(&mode_);
      const Watch watch(watch_);
      job_.Run();
      state_.store(seen = ticket + kIdle, std::memory_order_release);
    }
  }

 private:
  enum Phase : uint32_t { kIdle, kPosted, kBegun, kNumPhases = 4 };

  static constexpr std::chrono::microseconds kSpinningTime{2000};

  // Linux tends to wake a thread on the core of its waker, and takes milliseconds to move it to an
  // idle one. So that core is barred for the moment.
  void Wake() {
    cpu_set_t allowed;
    if (pthread_getaffinity_np(thread_, sizeof(allowed), &allowed) != 0) return state_.notify_one();
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    pthread_setaffinity_np(thread_, sizeof(others), &others);  // It refuses an empty set.
    state_.notify_one();
    pthread_setaffinity_np(thread_, sizeof(allowed), &allowed);
  }

  // All that passes between the two cores is in one cache line.
  alignas(kLineBytes) std::atomic<uint32_t> state_ = kIdle;  // A job's ticket plus its phase.
  Job job_ = {DoNothing};
  femode_t mode_ = {};  // Rounding and denormals are as the caller has them.
  const Watch* watch_ = nullptr;

  alignas(kLineBytes) std::atomic<bool> is_hired_ = false;
  std::atomic<bool> is_asleep_ = false;
  uint32_t ticket_ = 0;
  pthread_t thread_ = {};
};

using Team = std::vector<Helper>;

// It is never freed, as its members never end.
std::atomic<Team*> the_team = nullptr;

// A child has none of its parent's threads.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  the_team = nullptr;
  runs_in_progress = 0;
});

// On a thread of its own, so that the host's OpenMP state is left alone.
void Lead(Team* team) {
  const int cores = static_cast<int>(team->size()) + 1;
  pthread_setname_np(pthread_self(), "vmexe");
#pragma omp parallel num_threads(cores)
  {
    const int member = omp_get_thread_num();
    // The first member's place, as OMP_PLACES sees it, is the caller's.
    if (member > 0) (*team)[member - 1].Serve(omp_get_num_threads() - member);
    for (;;) pause();
  }
}

Team& TheTeam() {
  Team* team = the_team.load(std::memory_order_acquire);
  if (team != nullptr) return *team;
  auto made = std::make_unique<Team>(UsableCores() - 1);
  if (!the_team.compare_exchange_strong(team, made.get())) return *team;
  team = made.release();
  if (!team->empty()) std::thread(Lead, team).detach();
  return *team;
}

}  // namespace

int DefaultThreadCount() { return std::min(omp_get_max_threads(), UsableCores()); }

CoreClaim::CoreClaim() { runs_in_progress.fetch_add(1, std::memory_order_relaxed); }

CoreClaim::~CoreClaim() { runs_in_progress.fetch_sub(1, std::memory_order_relaxed); }

int CoreClaim::Share(int threads) {
  // Other callers count for a moment longer, as they are usually just between two runs.
  constexpr std::chrono::milliseconds kMoment(1);
  static thread_local int runs = 1;
  static thread_local Clock::time_point counted;
  const int current = std::max(runs_in_progress.load(std::memory_order_relaxed), 1);
  if (current == 1 && runs == 1) return threads;
  if (const Clock::time_point now = Clock::now(); current >= runs || now - counted > kMoment) {
    runs = current;
    counted = now;
  }
  return runs == 1 ? threads
                   : std::clamp((static_cast<int>(TheTeam().size()) + 1) / runs, 1, threads);
}

void RunOnTeam(int workers, int64_t count, RangeBody body) {
  // A caller looks first for the helpers it had last, whose caches hold its data.
  static thread_local size_t first_choice = 0;
  Team& team = TheTeam();
  Helper* hired[kMaxThreads];
  int members = 1;
  for (size_t i = 0, next = first_choice; i < team.size() && members < workers; ++i, ++next) {
    if (next >= team.size()) next = 0;
    if (!team[next].TryHire()) continue;
    if (members == 1) first_choice = next;
    hired[members++] = &team[next];
  }
  const auto job_of = [&](int member) {
    return Job{body, count, static_cast<int16_t>(workers),
               static_cast<int16_t>(workers * member / members),
               static_cast<int16_t>(workers * (member + 1) / members)};
  };
  Watch* const watch = Watch::Current();
  femode_t mode;
  fegetmode(&mode);
  for (int member = 1; member < members; ++member) hired[member]->Post(job_of(member), mode, watch);
  job_of(0).Run();
  for (int member = 1; member < members; ++member) hired[member]->Collect(watch);
}

}  // namespace vmexe
