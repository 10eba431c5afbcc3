// Fibers that wait, are cancelled, make a blocking call and change thread.
#include "unguarded.hpp"

#include <corobook/cancel.hpp>
#include <corobook/local.hpp>
#include <corobook/offload.hpp>
#include <corobook/spawn.hpp>
#include <corobook/this_fiber.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace {

namespace co = corobook;
using namespace std::chrono_literals;

void join_and_cancel() {
  auto answer = co::spawn([] {
    co::sleep_for(5ms);
    return 6 * 7;
  });
  auto sleeper = co::spawn([] {
    try {
      co::sleep_for(24h);
    } catch (const co::Cancelled&) {
      std::puts("join: the sleeper was cancelled");
      throw;
    }
  });
  std::printf("join: the answer is %d\n", answer.join());
}

void block_and_offload() {
  int ticks = 0;
  const auto ticker = co::spawn([&] {
    for (;; ++ticks) co::sleep_for(10ms);
  });
  const auto blocking_call = [] { std::this_thread::sleep_for(100ms); };
  co::yield();

  blocking_call();
  std::printf("offload: %d ticks during a blocking call\n", ticks);
  co::offload(blocking_call);
  std::printf("offload: %d ticks during the same call, offloaded\n", ticks);
}

void change_thread() {
  const co::Local<int> luggage;
  *luggage = 7;
  const pid_t home = ::gettid();
  for (const std::size_t worker : {1, 0}) {
    co::move_to(worker);
    std::printf("move_to: on worker %zu, in %s thread, and the Local holds %d\n",
                co::current_worker(), ::gettid() == home ? "the first" : "another", *luggage);
  }
}

}  // namespace

int main() {
  book::run_unguarded(join_and_cancel);
  book::run_unguarded(block_and_offload);
  book::run_unguarded(change_thread, {.workers = 2});
}
