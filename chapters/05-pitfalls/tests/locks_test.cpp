// Mutex, ConditionVariable and Semaphore.
#include "runs.hpp"

#include <common/machine.hpp>

#include <atomic>
#include <thread>
#include <vector>

using namespace runs;
using common::throws_saying;
using Fibers = std::vector<co::JoinHandle<void>>;

namespace {

// Starts three fibers that each wait, lets them go, and gives the order in which they went.
std::string order_of_waiters(const Body& wait, const Body& let_go) {
  std::string order;
  Fibers fibers;
  for (const char name : {'a', 'b', 'c'}) {
    fibers.push_back(start({.shared_stacks = name != 'b'}, [&, name] {
      wait();
      order += name;
    }));
  }
  co::yield();
  CHECK(order.empty());
  let_go();
  for (auto& fiber : fibers) fiber.join();
  return order;
}

void crowd(int count, const Body& body) {
  Fibers fibers;
  for (int index = 0; index < count; ++index) {
    fibers.push_back(start({.worker = index % co::worker_count()}, body));
  }
  for (auto& fiber : fibers) fiber.join();
}

}  // namespace

TEST_CASE("waiters are served first in, first out, and nobody barges in") {
  on_one_worker([] {
    co::Mutex mutex;
    mutex.lock();
    CHECK(order_of_waiters([&] { const std::lock_guard lock(mutex); },
                           [&] {
                             mutex.unlock();
                             CHECK_FALSE(mutex.try_lock());
                           }) == "abc");
    co::Semaphore semaphore;
    CHECK(order_of_waiters([&] { semaphore.acquire(); },
                           [&] {
                             semaphore.release(3);
                             CHECK_FALSE(semaphore.try_acquire());
                           }) == "abc");
    co::ConditionVariable condition;
    const auto wait = [&] {
      std::unique_lock lock(mutex);
      condition.wait(lock);
    };
    CHECK(order_of_waiters(wait, [&] {
            condition.notify_one();
            condition.notify_all();
          }) == "abc");
  });
}

TEST_CASE("a mutex excludes across workers and suspensions") {
  on_any_workers([] {
    co::Mutex mutex;
    int total = 0;
    crowd(8, [&] {
      for (int count = 0; count < 100; ++count) {
        const std::lock_guard lock(mutex);
        const int seen = total;
        co::move_to(count % co::worker_count());
        co::yield();
        total = seen + 1;
      }
    });
    CHECK(total == 800);
  });
}

TEST_CASE("a semaphore admits as many as it has permits") {
  on_any_workers([] {
    co::Semaphore semaphore(3);
    std::atomic<int> inside = 0;
    std::atomic<bool> too_many = false;
    crowd(8, [&] {
      for (int count = 0; count < 100; ++count) {
        semaphore.acquire();
        if (++inside > 3) too_many = true;
        co::yield();
        --inside;
        semaphore.release();
      }
    });
    CHECK_FALSE(too_many);
    for (const bool left : {true, true, true, false}) CHECK(semaphore.try_acquire() == left);
  });
}

TEST_CASE("timed waits give up at their deadline") {
  run({.simulation_seed = 1}, [] {
    const auto started = co::now();
    co::Mutex mutex;
    std::unique_lock lock(mutex);
    start([&] { CHECK_FALSE(mutex.try_lock_for(1h)); }).join();
    CHECK_FALSE(co::Semaphore().try_acquire_for(1h));
    co::ConditionVariable condition;
    CHECK(condition.wait_for(lock, 1h) == std::cv_status::timeout);
    CHECK_FALSE(condition.wait_until(lock, co::now() + 1h, [] { return false; }));
    CHECK(mutex.owner_id() == co::current_id());
    CHECK(co::now() - started >= 4h);
    CHECK(co::now() - started < 4h + 1s);
  });
}

TEST_CASE("a waiter that is cancelled as it is granted the lock does not lose it") {
  on_any_workers([] {
    co::Mutex mutex;
    for (int round = 0; round < 100; ++round) {
      mutex.lock();
      auto victim = start([&] { const std::lock_guard lock(mutex); });
      auto next = start([&] { const std::lock_guard lock(mutex); });
      co::yield();
      auto canceller = start({.worker = co::worker_count() - 1}, [&] { victim.cancel(); });
      if (round % 2 == 0) co::yield();
      mutex.unlock();
      canceller.join();
      next.join();
      victim = {};
      REQUIRE(mutex.owner_id() == 0);
    }
  });
}

TEST_CASE("a notification around a deadline wakes exactly one waiter") {
  int timeouts = 0;
  constexpr int seeds = 60;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    run({.simulation_seed = seed}, [&] {
      co::Mutex mutex;
      co::ConditionVariable condition;
      int notified = 0;
      const auto wait_for = [&](std::chrono::milliseconds limit) {
        std::unique_lock lock(mutex);
        if (condition.wait_for(lock, limit) == std::cv_status::no_timeout) return void(++notified);
        if (limit < 1s) ++timeouts;
      };
      auto hasty = start([&] { wait_for(10ms); });
      co::sleep_for(1ms);
      auto patient = start([&] { wait_for(1h); });
      co::sleep_for(std::chrono::milliseconds(8 + seed % 3));
      condition.notify_one();
      hasty.join();
      patient.join();
      CHECK(notified == 1);
    });
  }
  CHECK(timeouts > 0);  // Both ways of the race were tried.
  CHECK(timeouts < seeds);
}

TEST_CASE("a cancelled condition wait takes the mutex again before it throws") {
  on_one_worker([] {
    co::Mutex mutex;
    co::ConditionVariable condition;
    auto waiter = start([&] {
      std::unique_lock lock(mutex);
      CHECK_THROWS_AS(condition.wait(lock), co::Cancelled);
      CHECK(mutex.owner_id() == co::current_id());
    });
    co::yield();
    mutex.lock();
    waiter.cancel();
    CHECK_FALSE(waiter.wait(2ms));
    mutex.unlock();
    waiter.join();
  });
}

TEST_CASE("a plain thread may release a semaphore") {
  const auto rounds = common::scaled(5000);
  std::size_t acquired = 0;
  run({.detect_deadlock = false}, [&] {
    co::Semaphore semaphore;
    const std::jthread outsider([&] {
      for (std::size_t count = 0; count < rounds; ++count) semaphore.release();
    });
    for (; acquired < rounds; ++acquired) semaphore.acquire();
    CHECK_FALSE(semaphore.try_acquire());
  });
}

TEST_CASE("misuse of locks is named") {
  co::Mutex mutex;
  CHECK(throws_saying<std::logic_error>("needs a fiber", [&] { mutex.lock(); }));
  CHECK(throws_saying<std::invalid_argument>("negative", [] { co::Semaphore(-1).release(); }));
  on_one_worker([&] {
    CHECK(throws_saying<std::logic_error>("does not hold", [&] { mutex.unlock(); }));
    std::unique_lock lock(mutex, std::defer_lock);
    CHECK(throws_saying<std::logic_error>("without its Mutex",
                                          [&] { co::ConditionVariable().wait(lock); }));
    lock.lock();
    CHECK(throws_saying<std::logic_error>("that it holds", [&] { mutex.lock(); }));
  });
}
