// The same timers in a heap, a simple wheel and a hierarchical wheel.
#include "simple_wheel.hpp"
#include "timer_heap.hpp"

#include <array>
#include <cinttypes>
#include <cstdio>

namespace {

using book::Tick;
using book::Timer;
using corobook::detail::TimingWheel;

// Sleeps until next_deadline() again and again, as a loop does, and prints each stop.
template <class Timers, class OneTimer>
void follow(const char* name) {
  Timers timers;
  std::array<OneTimer, 4> pool;
  timers.arm(pool[0], 5000);
  timers.arm(pool[1], 3);
  timers.arm(pool[2], 70);
  timers.arm(pool[3], 900);
  timers.cancel(pool[3]);

  std::printf("%-20s", name);
  while (const std::optional<Tick> now = timers.next_deadline()) {
    const bool fired = timers.pop_expired(*now) != nullptr;
    std::printf(fired ? " %" PRIu64 : " (%" PRIu64 ")", *now);
  }
  std::printf("\n");
}

// One timer a minute away, and a hand that moves a millisecond at a time.
std::size_t wasted_looks() {
  book::SimpleWheel wheel;
  Timer timer;
  wheel.arm(timer, 60'000);
  for (Tick now = 0; wheel.pop_expired(now) == nullptr;) ++now;
  return wheel.wasted_looks();
}

}  // namespace

int main() {
  std::puts("Armed for 5000, 3, 70 and 900; 900 is cancelled. A stop in brackets fires nothing.\n");
  follow<book::TimerHeap, book::HeapTimer>("heap");
  follow<book::SimpleWheel, Timer>("simple wheel");
  follow<TimingWheel, Timer>("hierarchical wheel");
  std::printf("\nThe simple wheel looks at a 60,000-tick timer %zu times in vain.\n",
              wasted_looks());
}
