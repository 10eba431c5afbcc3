#include <corobook/detail/supervised_runtime.hpp>

#include <corobook/detail/overflow.hpp>
#include <corobook/detail/protected_stacks.hpp>

namespace corobook::detail {

SupervisedRuntime::SupervisedRuntime(const RunOptions& options)
    : Runtime({.workers = options.workers,
               .stack_size = options.stack_size,
               .allocator = &ProtectedStacks::shared(options.guard, options.sentinel),
               .quota = options.quota,
               .offload_threads = options.offload_threads,
               .simulation_seed = options.simulation_seed}) {
  install_overflow_handler();
  door_->runtime = this;
  if (!options.detect_deadlock) hold();
}

SupervisedRuntime::~SupervisedRuntime() {
  const std::lock_guard lock(door_->mutex);
  door_->runtime = nullptr;
}

}  // namespace corobook::detail
