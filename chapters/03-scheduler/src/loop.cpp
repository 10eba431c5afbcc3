#include <corobook/detail/loop.hpp>

#include <corobook/detail/io_record.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace corobook::detail {
namespace {

using Milliseconds = std::chrono::milliseconds;

constexpr Duration turn_length = std::chrono::microseconds(100);

[[gnu::tls_model("initial-exec")]] constinit thread_local Loop* current_loop = nullptr;
std::atomic<std::uint64_t> loops_made{0};

// A deadline is rounded up and the time is rounded down, so no timer fires early.
Tick tick_at_or_after(TimePoint time) {
  const auto count = std::chrono::ceil<Milliseconds>(time.time_since_epoch()).count();
  return static_cast<Tick>(std::max<Milliseconds::rep>(count, 0));
}
Tick tick_at_or_before(TimePoint time) {
  return static_cast<Tick>(std::chrono::floor<Milliseconds>(time.time_since_epoch()).count());
}

// SplitMix64. It is spelled out so that a seed means the same run with every standard library.
std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
  return bits ^ (bits >> 31);
}

}  // namespace

Loop::Scope::Scope(Loop& loop) noexcept : outer_(std::exchange(current_loop, &loop)) {}
Loop::Scope::~Scope() { current_loop = outer_; }

// Never inlined, and not pure, so that no caller carries the answer over to another thread.
[[gnu::noinline]] Loop* Loop::current() noexcept {
  asm volatile("");
  return current_loop;
}

Loop::Loop(const Clock& clock, Poller& poller, unsigned quota) noexcept
    : ready_(quota), turn_start_(clock.now()), id_(++loops_made), clock_(clock), poller_(poller) {}

Loop::~Loop() {
  // A posted task can run, and end the loop, before its poster has left post().
  while (visitors_.load(std::memory_order_acquire) != 0) ::sched_yield();
}

[[gnu::noinline]] void Task::make_ready() noexcept {
  if (loop == current_loop) {
    loop->schedule(*this);
  } else {
    loop->post(*this);
  }
}

void Loop::post(Task& task) noexcept {
  visitors_.fetch_add(1, std::memory_order_relaxed);  // The push publishes it.
  if (inbox_.push(task)) poller_.interrupt();
  visitors_.fetch_sub(1, std::memory_order_release);
}

void Loop::nudge() noexcept {
  if (inbox_.notify()) poller_.interrupt();
}

void Loop::set_deadline(Task& task, TimePoint deadline) noexcept {
  // Rounding up must not overflow, and the clock's last second will never come.
  if (deadline < never - std::chrono::seconds(1)) timers_.arm(task, tick_at_or_after(deadline));
}

void Loop::run() {
  stopped_ = false;
  while (!stopped_ && (has_ready() || expects_event() || nudged())) turn();
}

void Loop::turn(bool may_sleep) {
  const Scope scope(*this);
  poll(may_sleep);
  collect();
  run_ready();
}

int Loop::time_to_sleep() const noexcept {
  std::optional<Tick> deadline = timers_.next_deadline();
  if (alarm_ != never) deadline = std::min(deadline.value_or(~Tick{0}), tick_at_or_after(alarm_));
  if (!deadline) return Poller::for_ever;
  const Tick now = tick_at_or_before(clock_.now());
  if (*deadline <= now) return 0;
  return static_cast<int>(std::min<Tick>(*deadline - now, std::numeric_limits<int>::max()));
}

void Loop::poll(bool may_sleep) {
  const bool sleeps = may_sleep && ready_.empty() && inbox_.prepare_to_sleep();
  const int timeout_ms = sleeps ? time_to_sleep() : 0;
  if (timeout_ms == 0 && io_waiters_ == 0) return;  // The kernel has nothing to tell.
  for (const epoll_event& event : poller_.wait(timeout_ms)) IoRecord::dispatch(*this, event);
}

void Loop::collect() noexcept {
  for (Task* task = inbox_.take_all(); task != nullptr;) {
    schedule(*std::exchange(task, task->next_in_queue));
  }
  const TimePoint now = clock_.now();
  while (Timer* timer = timers_.pop_expired(tick_at_or_before(now))) {
    static_cast<Task*>(timer)->wake(Outcome::timed_out);
  }
  set_budget(now);
}

void Loop::set_budget(TimePoint now) noexcept {
  // The pace falls at once when tasks turn slow, and at most doubles when they are quick.
  const Duration elapsed = std::max(now - std::exchange(turn_start_, now), Duration(1));
  const Duration::rep would_fit = (granted_ - budget_) * turn_length / elapsed;
  pace_ = static_cast<unsigned>(
      std::clamp<Duration::rep>(would_fit, 1, std::min(2 * pace_, max_budget)));

  // An early poll gains nothing while high-priority tasks are queued: what it woke would have to
  // line up behind them.
  budget_ = static_cast<unsigned>(
      std::clamp<std::size_t>(ready_.size(Priority::high), pace_, max_budget));
  if (shuffle_state_) {
    ready_.shuffle(next_random(*shuffle_state_));
    budget_ = 1;
  }
  granted_ = budget_;
  ++turns_;
}

void Loop::run_ready() {
  while (budget_ > 0 && !ready_.empty()) {
    Task& task = take_front();
    task.resume(task);
  }
}

void Loop::run_now(Task& task) {
  task.change_to(State::ready);
  task.change_to(State::running);
  task.loop = this;
  ++granted_;
  task.resume(task);
}

}  // namespace corobook::detail
