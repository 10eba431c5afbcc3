#include <corobook/detail/workers.hpp>

#include <corobook/detail/error.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace corobook::detail {

Workers::Workers(std::size_t count, unsigned quota, std::optional<std::uint64_t> seed) {
  if (count == 0 || count > max_count) {
    throw std::invalid_argument("corobook: workers must be from 1 to " + std::to_string(max_count) +
                                ", not " + std::to_string(count));
  }
  if (quota == 0) throw std::invalid_argument("corobook: a quota of 0 would starve high priority");
  if (seed) {
    if (count != 1) throw std::invalid_argument("corobook: a simulation runs on one worker");
    auto poller = std::make_unique<SimulatedPoller>();
    simulation_ = poller.get();
    workers_.push_back(std::make_unique<Worker>(std::move(poller), simulation_->clock(), quota));
    loop(0).shuffle_with(*seed);
  }
  while (workers_.size() < count) {
    workers_.push_back(std::make_unique<Worker>(std::make_unique<EpollPoller>(), clock_, quota));
  }
}

void Workers::run() {
  std::mutex gate;  // No worker starts until all the threads exist.
  std::vector<std::jthread> threads;
  threads.reserve(size());
  std::unique_lock closed(gate);
  workers_[0]->thread = std::this_thread::get_id();
  try {
    for (std::size_t index = 1; index < size(); ++index) {
      threads.emplace_back([this, &gate, index] {
        { const std::lock_guard passing(gate); }
        work(index);
      });
      workers_[index]->thread = threads.back().get_id();
    }
  } catch (const std::system_error& error) {
    stop();
    throw_error(error.code(), "cannot start a worker (see the thread limit, ulimit -u)");
  }
  closed.unlock();
  work(0);
}

void Workers::stop() noexcept {
  stopping_.store(true);
  for (const auto& worker : workers_) worker->loop.nudge();
}

void Workers::release() noexcept {
  if (holds_.fetch_sub(1) == 1) loop(0).nudge();  // Somebody has to look for a stall again.
}

void Workers::offer(std::size_t from, Task& task) noexcept {
  // The ready queue is what a simulation shuffles, and the order of starting must vary too.
  if (simulated()) return loop(from).schedule(task);
  // While the overflow is in use everything goes there, or the ring would starve it.
  if (!overflow_.empty() || !workers_[from]->offered.push(task)) overflow_.push(task);
  if (idle_count_.load() == 0) return;
  for (const auto& worker : workers_) {
    if (end_idleness(*worker)) return worker->loop.nudge();
  }
}

void Workers::work(std::size_t index) noexcept {
  Worker& worker = *workers_[index];
  const Loop::Scope scope(worker.loop);
  on_start(index);
  while (!stopping_.load()) {
    if (worker.loop.has_ready() || anything_offered()) {
      if (simulated()) simulation_->note_busy_turn();
      worker.loop.poll(false);
    } else {
      rest(worker);
    }
    worker.loop.collect();
    worker.loop.run_ready();
    start_offered(index);
    on_turn(index);
  }
  on_end(index);
}

// As many as fit in a turn, so that neither new tasks nor old ones can starve the others.
void Workers::start_offered(std::size_t index) {
  Worker& worker = *workers_[index];
  for (unsigned left = worker.loop.pace(); left > 0; --left) {
    Task* task = worker.offered.pop();
    if (task == nullptr) task = overflow_.pop();
    if (task == nullptr && !worker.loop.has_ready()) task = steal(index);
    if (task == nullptr) return;
    if (task->priority == Priority::low) return worker.loop.schedule(*task);  // Under the quota.
    worker.loop.run_now(*task);
  }
}

Task* Workers::steal(std::size_t thief) noexcept {
  // Each thief begins with its neighbour, so that they do not all fall on one victim.
  for (std::size_t step = 1; step < size(); ++step) {
    if (Task* task = workers_[(thief + step) % size()]->offered.pop()) return task;
  }
  return nullptr;
}

bool Workers::anything_offered() const noexcept {
  return !overflow_.empty() || std::any_of(workers_.begin(), workers_.end(),
                                           [](const auto& each) { return !each->offered.empty(); });
}

void Workers::rest(Worker& worker) {
  idle_count_.fetch_add(1);
  worker.idle.store(true);
  if (anything_offered()) {
    worker.loop.poll(false);
  } else if (worker.loop.expects_event()) {
    worker.loop.poll(true);
  } else {
    sleep_stuck(worker);
  }
  end_idleness(worker);
}

// The worker and whoever wakes it both try. One succeeds, so two offers wake two workers.
bool Workers::end_idleness(Worker& worker) noexcept {
  if (!worker.idle.load() || !worker.idle.exchange(false)) return false;
  idle_count_.fetch_sub(1);
  return true;
}

// A worker stops counting as stuck before it collects its inbox. So under the mutex, a stuck worker
// to which something has been posted still shows as nudged.
void Workers::sleep_stuck(Worker& worker) {
  std::unique_lock lock(stuck_mutex_);
  // Holds are read first, because a holder posts and then releases.
  if (++stuck_count_ == size() && holds_.load() == 0 &&
      std::none_of(workers_.begin(), workers_.end(),
                   [](const auto& each) { return each->loop.nudged(); })) {
    on_stall();
  }
  lock.unlock();
  worker.loop.poll(true);
  lock.lock();
  --stuck_count_;
}

}  // namespace corobook::detail
