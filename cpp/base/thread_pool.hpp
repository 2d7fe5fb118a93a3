#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "base/views.hpp"

namespace forgecore {

/// Threads that live for one native call, so nothing is left to break a `fork`. The caller is worker 0.
///
/// Idle workers spin briefly before they sleep, which keeps a `parallel_for` near a microsecond: training runs
/// thousands of them a second.
class ThreadPool {
 public:
  using Task = std::function<void(Index index, int worker)>;

  /// `check_interrupt` runs on the calling thread about every 50 ms, and throws to end the call.
  explicit ThreadPool(int n_threads, std::function<void()> check_interrupt = [] {});
  ~ThreadPool();

  int size() const { return static_cast<int>(ranges_.size()); }

  /// Runs `task` for each index below `n`. After a task throws, no other starts and the caller gets the exception.
  void parallel_for(Index n, const Task& task);

  /// `task(begin, end, worker)` for consecutive ranges of `step` indices.
  template <class RangeTask>
  void parallel_ranges(Index n, Index step, const RangeTask& task) {
    parallel_for(ceil_div(n, step),
                 [&](Index i, int worker) { task(i * step, (i + 1) * step < n ? (i + 1) * step : n, worker); });
  }

  /// `parallel_for` for tasks that are mostly under a microsecond, which each worker claims all at once.
  template <class ShortTask>
  void parallel_static(Index n, const ShortTask& task) {
    parallel_ranges(n, ceil_div(n, size()), [&](Index begin, Index end, int worker) {
      for (Index i = begin; i < end; ++i) {
        if ((i - begin) % 16 == 15) poll(worker);
        task(i, worker);
      }
    });
  }

  /// Throws if the call should end. A task that may run for long calls this now and then.
  void poll(int worker);

 private:
  /// A worker starts on its own range, whose data is likely still in its cache, and then helps the others.
  struct alignas(64) WorkRange {
    std::atomic<Index> next;
    Index end;
  };

  void run_worker(int worker);
  void run_tasks(int worker);
  void record_failure();

  std::vector<WorkRange> ranges_;
  std::vector<std::thread> threads_;
  std::function<void()> check_interrupt_;
  std::chrono::steady_clock::time_point next_check_;
  std::exception_ptr failure_;
  std::atomic<const Task*> task_ = nullptr;
  std::atomic<int> round_ = 0, busy_ = 0;
  std::atomic<bool> failed_ = false, stop_requested_ = false;
};

}  // namespace forgecore
