/// @file
/// One run of fibers: chapter 03's workers, a first fiber, and an orderly end.
///
/// The runtime counts its live fibers. When the first one, the *root*, ends, each worker cancels
/// the fibers that it has and any that reach it later. When the count falls to zero the workers
/// stop. So every stack is unwound, and every destructor has run, before run() returns.
#pragma once

#include <corobook/detail/fiber.hpp>
#include <corobook/detail/offload_pool.hpp>
#include <corobook/detail/workers.hpp>
#include <corobook/spawn_options.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace corobook::detail {

class Runtime;

/// What a Runtime is made with.
struct RuntimeSettings {
  std::size_t workers = 1;                         ///< Threads, the caller's included.
  std::size_t stack_size = default_stack_size;     ///< For fibers that choose none.
  StackAllocator* allocator = nullptr;             ///< Null means default_stack_allocator().
  unsigned quota = ReadyQueue::default_quota;      ///< See ReadyQueue.
  std::size_t offload_threads = 32;                ///< The most that offload() may start.
  std::optional<std::uint64_t> simulation_seed{};  ///< With one, time is virtual.
};

/// The fibers of one worker. Only that worker's thread may use it.
///
/// It is also a task, which the runtime posts once, when the fibers are to be cancelled.
struct WorkerState : Task {
  /// The state of worker `its_index`.
  WorkerState(Runtime& its_runtime, std::size_t its_index) noexcept;

  /// Lists `fiber` as this worker's, and cancels it if the run is ending.
  void enrol(Fiber& fiber) noexcept {
    fibers.push_back(fiber);
    if (closing) fiber.cancel();
  }

  Runtime& runtime;            ///< What it belongs to.
  const std::size_t index;     ///< Its number.
  Loop& loop;                  ///< Its loop.
  List<Enrolment> fibers;      ///< All but those that are on their way from another thread.
  bool closing = false;        ///< Whether it has cancelled them.
  Fiber* leaving = nullptr;    ///< A fiber that has just suspended in move_to().
  StackSharing shared_stacks;  ///< For fibers that ask for any shared stack. Under a lock.
};

/// Runs fibers. Chapter 05 derives from it to add diagnostics.
class Runtime : public Workers {
 public:
  /// Makes the loops, and no thread yet.
  /// @throws std::logic_error inside a fiber.
  explicit Runtime(const RuntimeSettings& settings = {});

  /// Runs `function` as the root fiber, and returns what it returns or throws what it throws. Once.
  template <std::invocable Function>
  ResultOf<Function> run(Function function, SourceSite site = SourceSite::here()) {
    auto root = std::make_unique<FiberCalling<Function>>(std::move(function));
    run_root(*root, site);
    if (root->fate == Fiber::Fate::abandoned) return root.release()->take_result();
    if (stall_) std::rethrow_exception(stall_);
    return root->take_result();
  }

  /// Gives `fiber` a stack and hands it to a worker. `from` is the calling thread's worker, or null
  /// on any other thread, which must see to it that the runtime outlives the call.
  /// @throws std::logic_error if the run has ended.
  void launch(Fiber& fiber, const SpawnOptions& options, SourceSite site, WorkerState* from);
  /// Counts `fiber` as ended.
  void note_end(const Fiber& fiber) noexcept {
    if (&fiber == root_) close();
    if (live_.fetch_sub(1, std::memory_order_acq_rel) == 1) stop();
  }

  /// The state of worker `index`.
  /// @throws std::out_of_range if there is none.
  WorkerState& worker(std::size_t index);
  /// How many fibers have been launched and have not ended. Any thread.
  [[nodiscard]] std::size_t live() const noexcept { return live_.load(); }
  /// The threads for blocking work.
  OffloadPool& offload_pool() noexcept { return offload_pool_; }

  /// Tells the user of trouble in `block` that no caller can be told of. Any thread.
  virtual void warn(const ControlBlock& block, std::string_view message) noexcept;

 protected:
  void on_start(std::size_t index) noexcept override;
  void on_end(std::size_t index) noexcept override;
  /// Cancels every fiber, so that run() can throw describe_stall(). If they stall again, in waits
  /// that cannot be cancelled, it abandons them.
  void on_stall() noexcept final;
  /// What run() throws when nothing can wake the fibers. It may read every worker's state.
  virtual std::exception_ptr describe_stall();

 private:
  void run_root(Fiber& root, SourceSite site);
  Stack& take_stack(const SpawnOptions& options, WorkerState& destination);
  void count_in(const WorkerState* from);
  void close() noexcept;

  StackAllocator& allocator_;
  const std::size_t stack_size_;
  std::deque<WorkerState> states_;
  std::mutex shared_stacks_mutex_;
  const Fiber* root_ = nullptr;
  std::exception_ptr stall_;
  std::atomic<bool> closed_{false};
  ThriftyAtomic<std::size_t> live_{0};
  OffloadPool offload_pool_;
};

/// The worker that the running fiber is on.
/// @throws std::logic_error, which says that `operation` needs a fiber, if there is none.
WorkerState& current_worker_state(const char* operation);

/// Warns that an exception ended `fiber` and nobody collected it, unless that was Cancelled.
void report_failure(const Fiber& fiber) noexcept;

}  // namespace corobook::detail
