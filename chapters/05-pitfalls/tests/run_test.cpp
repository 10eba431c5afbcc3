// run() itself, outside threads, fork and simulation.
#include "runs.hpp"

#include <common/machine.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <thread>
#include <vector>

using namespace runs;
using common::throws_saying;

namespace {

std::string order_with(std::uint64_t seed) {
  std::string order;
  run({.simulation_seed = seed}, [&] {
    std::vector<co::JoinHandle<void>> fibers;
    for (const char name : {'a', 'b', 'c'}) {
      fibers.push_back(start([&order, name] {
        for (int round = 0; round < 3; ++round) {
          order += co::offload([name] { return name; });
          co::sleep_for(24h);
        }
      }));
    }
    for (auto& fiber : fibers) fiber.join();
  });
  return order;
}

// A wall clock that somebody sets back by an hour whenever it has been read.
struct SteppedClock : std::chrono::system_clock {
  using time_point = std::chrono::time_point<SteppedClock, duration>;
  static inline time_point shown{std::chrono::hours(1000)};
  static time_point now() { return std::exchange(shown, shown - 1h); }
};

}  // namespace

TEST_CASE("run gives its function's result or exception, and can be called again") {
  CHECK(*co::run([] { return std::make_unique<int>(3); }) == 3);
  CHECK_THROWS_WITH(run({.workers = 2}, [] { throw std::runtime_error("up"); }), "up");
  CHECK(co::run(co::RunOptions{.workers = 3}, co::worker_count) == 3);
}

TEST_CASE("runs on several threads are independent") {
  std::vector<std::jthread> threads;
  for (std::size_t workers = 1; workers <= 3; ++workers) {
    threads.emplace_back([workers] {
      run({.workers = workers}, [workers] {
        start([] { co::sleep_for(2ms); }).join();
        CHECK(co::worker_count() == workers);
      });
    });
  }
}

TEST_CASE("an option out of range is named") {
  const auto refused = [](const co::RunOptions& options, const char* words) {
    return throws_saying<std::invalid_argument>(words, [&] { run(options, [] {}); });
  };
  CHECK(refused({.workers = 0}, "workers"));
  CHECK(refused({.workers = 100'000}, "workers"));
  CHECK(refused({.stack_size = std::size_t{1} << 40}, "stack_size"));
  CHECK(refused({.quota = 0}, "quota"));
  CHECK(refused({.offload_threads = 0}, "offload_threads"));
  CHECK(refused({.workers = 2, .simulation_seed = 1}, "one worker"));
}

TEST_CASE("a plain thread hands work to a run and gets the result") {
  co::RuntimeHandle late;
  on_any_workers([&] {
    late = co::RuntimeHandle::current();
    co::Semaphore finished;
    const std::jthread outsider([&, handle = late] {
      for (std::size_t round = 0; round < common::scaled(500); ++round) {
        CHECK(handle.submit([round] { return co::yield(), round; }).get() == round);
      }
      // TSan cannot see libstdc++ count an exception's owners, so the future outlives the catch.
      const auto failed = handle.submit([] { throw std::runtime_error("back"); }).share();
      CHECK_THROWS_WITH(failed.get(), "back");
      finished.release();
    });
    finished.acquire();
  });
  CHECK(throws_saying<std::logic_error>("has ended", [&] { late.submit([] {}); }));
}

TEST_CASE("a forked child may run afresh, and is refused its parent's loop") {
  if (common::under_tsan) return;  // It does not follow a fork from a fiber.
  const auto result = common::run_in_child([] {
    const auto use_the_loop = [] {
      auto listener = co::TcpListener::bind("127.0.0.1", 0);
      auto client = start([&] { co::TcpStream::connect("127.0.0.1", listener.port()); });
      listener.accept();
      client.join();
    };
    const auto fork_and_check = [&] {
      const pid_t child = ::fork();
      if (child == 0) {
        if (!throws_saying<std::logic_error>("needs a fiber", co::yield)) ::_exit(1);
        run({}, use_the_loop);
        ::_exit(0);
      }
      int status = -1;
      ::waitpid(child, &status, 0);
      if (status != 0) ::_exit(2);
    };
    run({}, use_the_loop);
    fork_and_check();
    run({}, [&] {
      use_the_loop();
      fork_and_check();
      use_the_loop();
    });
  });
  INFO(result.output, result.ending());
  CHECK(result.succeeded());
}

TEST_CASE("a seed replays its run, and other seeds give other runs") {
  std::set<std::string> orders;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(order_with(seed) == order_with(seed));
    orders.insert(order_with(seed));
  }
  CHECK(orders.size() > 10);
}

TEST_CASE("a wall clock that steps back does not lengthen a sleep") {
  run({.simulation_seed = 1}, [] {
    const auto started = co::now();
    co::sleep_until(SteppedClock::shown + 5s);
    CHECK(co::now() - started >= 5s);
    CHECK(co::now() - started < 6s);
  });
}
