// Three ways for two threads to share a counter, and one for them to hand over a message.
#include <atomic>
#include <cstdio>
#include <latch>
#include <string>
#include <thread>

namespace {

constexpr long rounds = 2'000'000;
using Counter = std::atomic<long>;

void load_then_store(Counter& counter) {
  const long seen = counter.load();
  counter.store(seen + 1);
}

void add_in_one_step(Counter& counter) { counter.fetch_add(1); }

void compare_and_swap(Counter& counter) {
  long seen = counter.load();
  while (!counter.compare_exchange_weak(seen, seen + 1)) {
    // Another thread got in between. `seen` now holds what it left, so try again from there.
  }
}

long count_on_two_threads(const char* name, void (*increment)(Counter&)) {
  Counter counter{0};
  std::latch start(2);
  const auto work = [&] {
    start.arrive_and_wait();
    for (long round = 0; round < rounds; ++round) increment(counter);
  };
  std::thread other(work);
  work();
  other.join();
  std::printf("%-17s counted %ld of %ld\n", name, counter.load(), 2 * rounds);
  return counter.load();
}

std::string hand_over() {
  std::string message;  // Not atomic.
  std::atomic<bool> sent{false};
  const std::jthread sender([&] {
    message = "hello";
    sent.store(true, std::memory_order_release);
  });
  while (!sent.load(std::memory_order_acquire)) std::this_thread::yield();
  return "got " + message;
}

}  // namespace

int main() {
  count_on_two_threads("load_then_store", load_then_store);
  const long added = count_on_two_threads("add_in_one_step", add_in_one_step);
  const long swapped = count_on_two_threads("compare_and_swap", compare_and_swap);
  return added == 2 * rounds && swapped == 2 * rounds && hand_over() == "got hello" ? 0 : 1;
}
