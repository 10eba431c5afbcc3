#include <corobook/detail/runtime.hpp>

#include <corobook/cancel.hpp>
#include <corobook/detail/environment.hpp>
#include <corobook/detail/run_stack.hpp>
#include <corobook/spawn.hpp>

#include <cstdio>
#include <stdexcept>

namespace corobook::detail {
namespace {

void cancel_all(Task& task) {
  auto& worker = static_cast<WorkerState&>(task);
  worker.closing = true;
  worker.fibers.for_each([](Enrolment& each) { static_cast<Fiber&>(each).cancel(); });
  worker.change_to(State::done);
}

void print_warning(const ControlBlock& block, std::string_view message) {
  std::fprintf(stderr, "corobook: [%s] %.*s\n", block.label().c_str(),
               static_cast<int>(message.size()), message.data());
}

}  // namespace

WorkerState::WorkerState(Runtime& its_runtime, std::size_t its_index) noexcept
    : Task(cancel_all), runtime(its_runtime), index(its_index), loop(runtime.loop(index)) {}

Runtime::Runtime(const RuntimeSettings& settings)
    : Workers(settings.workers, settings.quota, settings.simulation_seed),
      allocator_(settings.allocator != nullptr ? *settings.allocator : default_stack_allocator()),
      stack_size_(round_stack_size(settings.stack_size)),
      offload_pool_(*this, settings.offload_threads) {
  if (this_thread().worker != nullptr) throw_misuse("run() cannot be called inside run()");
  for (std::size_t index = 0; index < size(); ++index) states_.emplace_back(*this, index);
}

void Runtime::run_root(Fiber& root, SourceSite site) {
  root_ = &root;
  launch(root, {.name = "main", .worker = 0}, site, &states_[0]);
  Workers::run();
  offload_pool_.join();
}

WorkerState& Runtime::worker(std::size_t index) {
  if (index >= size()) {
    throw std::out_of_range("corobook: there is no worker " + std::to_string(index) +
                            "; this run() has " + std::to_string(size()) + ", numbered from 0");
  }
  return states_[index];
}

void Runtime::launch(Fiber& fiber, const SpawnOptions& options, SourceSite site,
                     WorkerState* from) {
  WorkerState& destination =
      from != nullptr && !options.worker ? *from : worker(options.worker.value_or(0));
  fiber.set_up(take_stack(options, destination), options.name);
  fiber.priority = options.priority;
  fiber.spawn_file = site.file;
  fiber.spawn_line = site.line;
  count_in(from);
  if (&destination != from) {
    destination.loop.post(fiber);
  } else if (size() > 1 && !options.worker && !options.shared_stacks) {
    offer(from->index, fiber);
  } else {
    destination.loop.schedule(fiber);
    destination.enrol(fiber);
  }
}

Stack& Runtime::take_stack(const SpawnOptions& options, WorkerState& destination) {
  if (!options.shared_stacks) {
    const std::size_t size =
        options.stack_size != 0 ? round_stack_size(options.stack_size) : stack_size_;
    return this_thread().stacks.take(allocator_, size);
  }
  RunStackSet* set = options.shared_stacks.set();
  if (set == nullptr) {
    const std::lock_guard lock(shared_stacks_mutex_);
    StackSharing& own = destination.shared_stacks;
    if (!own) own = SharedStacks(SharedStacks::default_count, stack_size_);
    set = own.set();
  }
  return set->join(thread(destination.index));
}

// A fiber that spawns is live itself. Only an outsider can find the count at zero.
void Runtime::count_in(const WorkerState* from) {
  if (from != nullptr) {
    live_.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  std::size_t count = live_.load();
  do {
    if (count == 0) throw_misuse("the run() that this was meant for has ended");
  } while (!live_.compare_exchange_weak(count, count + 1));
}

void Runtime::close() noexcept {
  if (closed_.exchange(true)) return;
  for (WorkerState& state : states_) state.loop.post(state);
}

void Runtime::on_start(std::size_t index) noexcept {
  Environment& environment = this_thread();
  environment.worker = &states_[index];
  environment.scheduler = environment.current;
  environment.allocator = &allocator_;
}

void Runtime::on_end(std::size_t /*index*/) noexcept {
  Environment& environment = this_thread();
  environment.worker = nullptr;
  environment.allocator = &default_stack_allocator();
  environment.stacks.flush();
}

void Runtime::on_stall() noexcept {
  if (live_.load() == 0) return;  // The run is over, and this worker has yet to hear of it.
  if (!stall_) stall_ = describe_stall();
  if (!closed_.load()) return close();
  for (WorkerState& state : states_) {
    state.fibers.for_each([&](Enrolment& each) { static_cast<Fiber&>(each).abandon(stall_); });
  }
  live_.store(0);
  stop();
}

std::exception_ptr Runtime::describe_stall() {
  return std::make_exception_ptr(
      std::system_error(std::make_error_code(std::errc::resource_deadlock_would_occur),
                        "corobook: deadlock: every fiber waits, and nothing can wake any"));
}

void Runtime::warn(const ControlBlock& block, std::string_view message) noexcept {
  print_warning(block, message);
}

WorkerState& current_worker_state(const char* operation) {
  const Environment& environment = this_thread();
  if (environment.fiber == nullptr) current_fiber(operation);  // It throws.
  return *environment.worker;
}

void launch(Fiber& fiber, const SpawnOptions& options, SourceSite site) {
  WorkerState& here = current_worker_state("spawn()");
  here.runtime.launch(fiber, options, site, &here);
}

void report_failure(const Fiber& fiber) noexcept {
  std::string message = "ended with an uncaught exception: ";
  try {
    std::rethrow_exception(fiber.failure);
  } catch (const Cancelled&) {
    return;
  } catch (const std::exception& error) {
    message += error.what();
  } catch (...) {
    message += "not a std::exception";
  }
  const WorkerState* worker = this_thread().worker;
  if (worker == nullptr) return print_warning(fiber, message);
  worker->runtime.warn(fiber, message);
}

}  // namespace corobook::detail
