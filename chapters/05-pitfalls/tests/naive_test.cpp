// The naive mutex, semaphore and channel are unfair or wasteful, but they are correct: each passes
// the same test as the runtime's.
#include "steps/naive_waiting.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <functional>
#include <vector>

using namespace book;

namespace {

constexpr int fiber_count = 4;
constexpr int rounds = 50;

void on_two_workers(const std::function<void(int)>& work) {
  co::run({.workers = 2}, [&] {
    std::vector<co::JoinHandle<void>> handles;
    for (int index = 0; index < fiber_count; ++index) {
      handles.push_back(co::spawn({.worker = index % 2}, [&, index] { work(index); }));
    }
    for (auto& handle : handles) handle.join();
  });
}

}  // namespace

TEST_CASE_TEMPLATE("either mutex excludes", Mutex, YieldingMutex, co::Mutex) {
  Mutex mutex;
  int total = 0;
  on_two_workers([&](int) {
    for (int round = 0; round < rounds; ++round) {
      const std::lock_guard lock(mutex);
      const int seen = total;
      co::yield();
      total = seen + 1;
    }
  });
  CHECK(total == fiber_count * rounds);
}

TEST_CASE_TEMPLATE("either semaphore keeps count", Semaphore, TextbookSemaphore, co::Semaphore) {
  Semaphore semaphore(2);
  std::atomic<int> inside{0};
  std::atomic<int> within_limit{0};
  on_two_workers([&](int) {
    for (int round = 0; round < rounds; ++round) {
      semaphore.acquire();
      if (++inside <= 2) ++within_limit;
      co::yield();
      --inside;
      semaphore.release();
    }
  });
  CHECK(within_limit == fiber_count * rounds);
}

TEST_CASE_TEMPLATE("either channel delivers once", Channel, TextbookChannel<int>,
                   co::Channel<int>) {
  Channel channel(2);
  std::vector<int> deliveries(rounds);
  on_two_workers([&](int index) {
    if (index == 0) {
      for (int round = 0; round < rounds; ++round) channel.send(round);
      channel.close();
    }
    while (const std::optional<int> value = channel.receive()) ++deliveries[*value];
  });
  CHECK(deliveries == std::vector<int>(rounds, 1));
}
