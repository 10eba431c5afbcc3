#include <corobook/offload.hpp>

#include <corobook/cancel.hpp>
#include <corobook/detail/error.hpp>
#include <corobook/detail/runtime.hpp>

#include <stdexcept>

namespace corobook::detail {
namespace {

void do_job(OffloadJob& job) {
  try {
    job.call();
  } catch (...) {
    job.failure = std::current_exception();
  }
}

}  // namespace

OffloadPool::OffloadPool(Workers& workers, std::size_t limit) : workers_(workers), limit_(limit) {
  if (limit == 0) throw std::invalid_argument("corobook: offload_threads must be at least 1");
}

void OffloadPool::perform(OffloadJob& job) {
  const CancelShield shield;  // The job may refer to the fiber's variables.
  {
    const std::lock_guard lock(mutex_);
    ensure_thread();
    ++unfinished_;
    workers_.hold();  // A fiber that waits for a job is not stuck.
    job.fiber->begin_wait(WaitReason::offload, &job);
    jobs_.push_back(job);
  }
  changed_.notify_one();
  job.fiber->park();
}

void OffloadPool::ensure_thread() {
  if (unfinished_ < threads_.size() || threads_.size() == limit_) return;
  try {
    threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    if (!threads_.empty()) return;  // Those that there are will get to it.
    throw_error(error.code(), "cannot start a thread for offload() (see the limit, ulimit -u)");
  }
}

void OffloadPool::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return ending_ || !jobs_.empty(); });
    OffloadJob* job = jobs_.pop_front();
    if (job == nullptr) return;
    lock.unlock();
    do_job(*job);
    lock.lock();
    --unfinished_;  // Before the wake-up, or the fiber's next job would start a needless thread.
    job->fiber->wake(Outcome::ready);
    workers_.release();
  }
}

void OffloadPool::join() noexcept {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void offload_job(OffloadJob& job) {
  job.fiber = &current_fiber("offload()");
  job.fiber->throw_if_cancelled();
  Runtime& runtime = current_worker_state("offload()").runtime;
  if (runtime.simulated()) {
    do_job(job);  // A real thread would make the run depend on more than the seed.
  } else {
    runtime.offload_pool().perform(job);
  }
  job.fiber->throw_if_cancelled();
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace corobook::detail
