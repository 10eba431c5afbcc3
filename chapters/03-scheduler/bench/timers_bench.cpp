// A heap against the wheels, by the number of timers.
#include "steps/simple_wheel.hpp"
#include "steps/timer_heap.hpp"

#include <benchmark/benchmark.h>

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace {

using book::HeapTimer;
using book::SimpleWheel;
using book::Tick;
using book::Timer;
using book::TimerHeap;
using corobook::detail::TimingWheel;

// A linear congruential generator: cheap beside what is measured, and too long for a branch
// predictor to learn.
class Dice {
 public:
  std::uint64_t below(std::uint64_t limit) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 32) * limit >> 32;
  }

 private:
  std::uint64_t state_ = 1;
};

// Every timer is armed, for 1 to 60 seconds of millisecond ticks.
template <class Timers, class OneTimer>
struct Population {
  explicit Population(std::int64_t count) : pool(static_cast<std::size_t>(count)) {
    for (OneTimer& timer : pool) arm(timer);
  }
  void arm(OneTimer& timer) { timers.arm(timer, now + 1000 + dice.below(59'000)); }

  Dice dice;
  Tick now = 0;
  Timers timers;
  std::vector<OneTimer> pool;
};

// What a timeout nearly always comes to: a timer, picked at random, is cancelled and armed again.
template <class Timers, class OneTimer>
void rearm(benchmark::State& state) {
  Population<Timers, OneTimer> all(state.range(0));
  const auto rearm_one = [&] {
    OneTimer& timer = all.pool[all.dice.below(all.pool.size())];
    all.timers.cancel(timer);
    all.arm(timer);
  };
  for (std::size_t warm = 0; warm < all.pool.size(); ++warm) rearm_one();
  for ([[maybe_unused]] auto iteration : state) rearm_one();
  if (!all.timers.consistent()) throw std::logic_error("the timers are corrupt");
}

// The wheels' worst case: nothing is cancelled. An iteration is one timer that fires and is armed
// again, with its share of the ticks and the re-filing.
template <class Timers, class OneTimer>
void expire(benchmark::State& state) {
  Population<Timers, OneTimer> all(state.range(0));
  const auto expire_one = [&] {
    OneTimer* timer = nullptr;
    while ((timer = all.timers.pop_expired(all.now)) == nullptr) ++all.now;
    all.arm(*timer);
  };
  for (std::size_t warm = 0; warm < all.pool.size(); ++warm) expire_one();
  for ([[maybe_unused]] auto iteration : state) expire_one();
}

// The iterations are fixed, or each of the library's trial runs would fill and warm the timers
// anew.
void by_count(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)->Range(10, 1'000'000)->Iterations(1'000'000);
}

void all_once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(100'000)->Iterations(100'000);
}

BENCHMARK(rearm<TimerHeap, HeapTimer>)->Name("timers/heap")->Apply(by_count);
BENCHMARK(rearm<SimpleWheel, Timer>)->Name("timers/simple_wheel")->Apply(by_count);
BENCHMARK(rearm<TimingWheel, Timer>)->Name("timers/wheel")->Apply(by_count);
BENCHMARK(expire<TimerHeap, HeapTimer>)->Name("expiry/heap")->Apply(all_once);
BENCHMARK(expire<SimpleWheel, Timer>)->Name("expiry/simple_wheel")->Apply(all_once);
BENCHMARK(expire<TimingWheel, Timer>)->Name("expiry/wheel")->Apply(all_once);

}  // namespace
