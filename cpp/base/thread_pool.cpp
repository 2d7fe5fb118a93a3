#include "base/thread_pool.hpp"

#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/cpu.hpp"

namespace forgecore {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto check_interval = std::chrono::milliseconds(50);
constexpr int max_threads = 1024;
constexpr int spins_before_yield = 256, spins_before_sleep = 2048;

struct Cancelled {};

void back_off(int spins) { spins < spins_before_yield ? spin_pause() : std::this_thread::yield(); }

/// A thread's first exception allocates some bookkeeping, and glibc ends the process if that fails. So it is allocated
/// early, before the exception is `bad_alloc`.
void prepare_to_throw() { [[maybe_unused]] const auto none = std::current_exception(); }

/// Enough that the running threads do not use it up before a new one has called `prepare_to_throw`.
bool has_spare_memory() {
  void* volatile block = std::malloc(1 << 26);  // not `new`, which throws even inside its nothrow form
  const bool found = block != nullptr;
  std::free(block);
  return found;
}

}  // namespace

ThreadPool::ThreadPool(int n_threads, std::function<void()> check_interrupt)
    : ranges_(n_threads < 1             ? 1
              : n_threads < max_threads ? n_threads
                                        : max_threads),
      check_interrupt_(std::move(check_interrupt)),
      next_check_(Clock::now() + check_interval) {
  prepare_to_throw();
  threads_.reserve(ranges_.size());
}

ThreadPool::~ThreadPool() {
  stop_requested_ = true;
  ++round_;
  round_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void ThreadPool::parallel_for(Index n, const Task& task) {
  if (n == 1 || size() == 1) {
    for (Index i = 0; i < n; ++i) {
      poll(0);
      task(i, 0);
    }
    return;
  }
  // Threads start on demand, so a small call pays for none. The others take the range of one that cannot start.
  try {
    for (int worker = static_cast<int>(threads_.size()) + 1; worker < size() && worker < n; ++worker) {
      if (!has_spare_memory()) break;
      threads_.emplace_back(&ThreadPool::run_worker, this, worker);
    }
  } catch (const std::system_error&) {
  }
  for (int worker = 0; worker < size(); ++worker) {
    ranges_[worker].next.store(n * worker / size(), std::memory_order_relaxed);
    ranges_[worker].end = n * (worker + 1) / size();
  }
  task_ = &task;
  ++round_;
  round_.notify_all();
  run_tasks(0);

  // A worker that wakes from here on finds no task, so only those already busy are waited for.
  task_ = nullptr;
  for (int spins = 0; busy_ > 0; spins += spins < spins_before_sleep) {
    spins < spins_before_sleep ? back_off(spins) : std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (spins < spins_before_yield) continue;
    try {  // on a busy machine each yield can last a time slice
      poll(0);
    } catch (...) {
      record_failure();
    }
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::poll(int worker) {
  if (failed_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (worker != 0 || Clock::now() < next_check_) return;
  check_interrupt_();
  next_check_ = Clock::now() + check_interval;
}

void ThreadPool::run_worker(int worker) {
  prepare_to_throw();
  for (int seen = 0;;) {
    for (int spins = 0; round_ == seen && spins < spins_before_sleep; ++spins) back_off(spins);
    round_.wait(seen);
    seen = round_;
    if (stop_requested_) return;
    ++busy_;
    run_tasks(worker);
    --busy_;
  }
}

void ThreadPool::run_tasks(int worker) {
  const Task* task = task_;
  if (!task) return;
  try {
    for (int offset = 0; offset < size(); ++offset) {
      WorkRange& range = ranges_[(worker + offset) % size()];
      for (Index i; (i = range.next.fetch_add(1, std::memory_order_relaxed)) < range.end;) {
        poll(worker);
        (*task)(i, worker);
      }
    }
  } catch (...) {
    record_failure();
  }
}

void ThreadPool::record_failure() {
  if (!failed_.exchange(true)) failure_ = std::current_exception();
}

}  // namespace forgecore
