// The chapter's program, and the server inside it.
#include "steps/coroutine_task.hpp"
#include "steps/loop_server.hpp"
#include "steps/mixed_load.hpp"
#include "steps/three_loops.hpp"

#include <common/child.hpp>
#include <common/client.hpp>
#include <common/echo_suite.hpp>
#include <common/machine.hpp>

#include <doctest/doctest.h>

#include <sys/resource.h>

#include <memory>

using namespace book;
using namespace std::chrono_literals;

namespace {

struct ServerOnManualClock {
  ServerOnManualClock() { loop.schedule(server); }

  // Turns the loop until `client` has something to read.
  void serve(const common::Client& client) {
    REQUIRE(common::eventually([&] {
      loop.turn(false);
      return client.readable_within(0ms);
    }));
  }

  ManualClock clock;
  EpollPoller poller;
  Loop loop{clock, poller};
  LoopServer server{0, 100ms};
};

CoroutineTask pause_twice(std::shared_ptr<int> pauses) {
  for (; *pauses < 2; ++*pauses) co_await pause_for(1ms);
}

}  // namespace

TEST_CASE("the server") {
  common::check_echo_server({.program = "03-scheduler", .event_loop = true});
}

TEST_CASE("the demonstration scales down to a low descriptor limit") {
  const common::ChildResult result =
      common::run_command(common::built_program("03-scheduler"),
                          {.prepare = [] { common::set_limit(RLIMIT_NOFILE, 150); }});
  INFO(result.output);
  CHECK(result.succeeded());
  CHECK(result.printed("ulimit -n"));
}

TEST_CASE_FIXTURE(ServerOnManualClock, "each request pushes the idle timeout back") {
  const common::Client client(server.port());
  for (int request = 0; request < 5; ++request) {
    clock.advance(99ms);
    client.send("x");
    serve(client);
    REQUIRE(client.receive(1) == "x");
  }
  clock.advance(99ms);
  loop.turn(false);
  CHECK(server.connection_count() == 1);
  clock.advance(1ms);
  loop.turn(false);
  CHECK(server.connection_count() == 0);
  CHECK(client.receive_all().empty());
}

TEST_CASE_FIXTURE(ServerOnManualClock, "a flood does not keep another client from its turn") {
  const common::Client flooder(server.port());
  const common::Client modest(server.port());
  REQUIRE(common::eventually([&] {
    loop.turn(false);
    return server.connection_count() == 2;
  }));
  const std::string block(std::size_t{1} << 20, 'f');
  modest.send("m");
  int turns = 0;
  for (; !modest.readable_within(1ms); ++turns) {
    (void)flooder.send_some(block);
    loop.turn(false);
  }
  CHECK(modest.receive(1) == "m");
  CHECK(turns < 100);
}

TEST_CASE("a coroutine runs as a task and frees its frame") {
  const Clock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  const auto pauses = std::make_shared<int>(0);
  loop.schedule(pause_twice(pauses).task);
  CHECK(*pauses == 0);
  loop.run();
  CHECK(*pauses == 2);
  CHECK(pauses.use_count() == 1);
}

TEST_CASE("each tempting loop has its fault, and the runtime's bounds the delay") {
  CHECK(run_fixed_loop(poll_every_time, 1000).polls == 1000);
  CHECK(run_fixed_loop(drain_first, 1000).delay == 999);
  const LoopReport shipped = run_shipped_loop(10'000);
  CHECK(shipped.delay > 0);
  CHECK(shipped.delay <= Loop::max_budget + 2);
}

TEST_CASE("a request waits for one slice of low-priority work, however much there is") {
  ManualClock clock;
  const auto compute = [&] { clock.advance(slice); };
  MixedLoad load(clock, compute, 50, Priority::low);
  for (int request = 0; request < 10; ++request) CHECK(load.next_latency() / slice == 1);
}
