/// @file
/// Threads for work that would block a worker.
#pragma once

#include <corobook/detail/fiber.hpp>
#include <corobook/detail/list.hpp>

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace corobook::detail {

class Workers;

/// One call to make on another thread. It is on the heap, as its fiber's stack may be copied away.
struct OffloadJob : Link {
  virtual ~OffloadJob() = default;
  /// Makes the call.
  virtual void call() = 0;

  Fiber* fiber = nullptr;      ///< Who waits for it.
  std::exception_ptr failure;  ///< What the call threw.
};

/// Starts threads as they are needed, up to a limit. Past that, jobs wait their turn.
class OffloadPool {
 public:
  /// A pool for the fibers of `workers`, with no thread yet.
  /// @throws std::invalid_argument if `limit` is 0.
  OffloadPool(Workers& workers, std::size_t limit);
  ~OffloadPool() { join(); }

  /// Suspends the running fiber until a thread has done `job`. Cancellation does not end the wait.
  /// @throws std::system_error if there is no thread and none can be started.
  void perform(OffloadJob& job);
  /// Ends the threads. There must be no job.
  void join() noexcept;

 private:
  void ensure_thread();
  void serve();

  Workers& workers_;
  const std::size_t limit_;
  std::mutex mutex_;  // Guards the members below.
  std::condition_variable changed_;
  List<OffloadJob> jobs_;
  std::size_t unfinished_ = 0;  // Jobs that are queued or being done.
  bool ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace corobook::detail
