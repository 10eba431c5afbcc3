// Chapter 03's program: the echo server as tasks on the loop, and a tour of what the loop does.
#include "steps/loop_server.hpp"
#include "steps/mixed_load.hpp"
#include "steps/three_loops.hpp"

#include <common/client.hpp>
#include <common/machine.hpp>
#include <common/process.hpp>
#include <common/program.hpp>
#include <common/table.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace {

using namespace book;
using namespace std::chrono_literals;

void serve(const common::ServeOptions& options, const common::StopSignal& stop) {
  const Clock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  LoopServer server(options.port, options.idle_timeout);
  Job stopper([&](Job& job) {
    if (job.wait_error) throw_error(job.wait_error, "cannot watch for signals");
    if (!stop.requested()) return job.wait_for(stop.descriptor(), EPOLLIN);
    loop.stop();
    job.finish();
  });
  loop.schedule(server);
  loop.schedule(stopper);
  common::announce_listening(server.port());
  loop.run();
}

std::string format(Duration time) {
  return common::format_nanoseconds(static_cast<double>(time.count()));
}

// The mean time of one echo on `client`, with the loop turned by hand.
Duration time_echoes(Loop& loop, const common::Client& client) {
  const auto requests = static_cast<long>(common::scaled(2000));
  const Duration before = common::thread_cpu_time();
  for (long request = 0; request < requests; ++request) {
    client.send("ping");
    while (!client.readable_within(0ms)) loop.turn(false);
    if (client.receive(4) != "ping") throw std::runtime_error("the server sent a wrong echo");
  }
  return (common::thread_cpu_time() - before) / requests;
}

// The CPU time that the loop uses in a tenth of a second with nothing to do.
Duration time_idling(Loop& loop) {
  const TimePoint end = loop.clock().now() + 100ms;
  Job alarm([&](Job& job) { job.resumes == 1 ? job.sleep_until(end) : job.finish(); });
  loop.schedule(alarm);
  const Duration before = common::thread_cpu_time();
  while (alarm.state() != State::done) loop.turn();
  return common::thread_cpu_time() - before;
}

void show_quiet_connections() {
  std::puts("1. One busy client among quiet ones, each with an idle timeout in the wheel.\n");
  const common::Limit most =
      common::how_many_fit(common::scaled(5000), {.bytes = 16'384, .descriptors = 2});
  const Clock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  LoopServer server(0, 1h);
  loop.schedule(server);
  std::vector<common::Client> clients;
  common::Table table({"connections", "CPU an echo, both ends", "CPU in 100 ms of quiet"});
  for (const std::size_t share : {500, 10, 1}) {
    while (clients.size() < std::max<std::size_t>(most.value / share, 1)) {
      clients.emplace_back(server.port());
      while (server.connection_count() < clients.size()) loop.turn();
    }
    const Duration echo = time_echoes(loop, clients.front());
    table.add_row({common::format_count(static_cast<long long>(clients.size())), format(echo),
                   format(time_idling(loop))});
  }
  table.print();
  if (!most.name.empty()) std::printf("(Scaled down to fit %s.)\n", most.name.c_str());
  std::puts("\nThe kernel names only the sockets that are ready, and the wheel only the timers");
  std::puts("that are due, so the loop does no work for a quiet connection.\n");
}

void show_budget() {
  const auto resumes = static_cast<long>(common::scaled(200'000));
  std::printf("2. Two tasks yield %s times, and meanwhile a message arrives.\n\n",
              common::format_count(resumes).c_str());
  common::Table table({"loop", "calls of epoll_wait", "resumes it waited"});
  const auto add = [&](const char* name, LoopReport report) {
    table.add_row({name, common::format_count(report.polls), common::format_count(report.delay)});
  };
  add("poll after every resume", run_fixed_loop(poll_every_time, resumes));
  add("drain the queue first", run_fixed_loop(drain_first, resumes));
  add("the runtime's budget", run_shipped_loop(resumes));
  table.print();
  std::puts("\nThe first wastes system calls and the second starves I/O. A budget bounds both.\n");
}

void show_priorities() {
  std::puts("3. A short request beside 16 long jobs that yield every 100 µs.\n");
  common::Table table({"the long jobs' priority", "the request's median wait"});
  for (const Priority priority : {Priority::high, Priority::low}) {
    const Clock clock;
    const auto compute = [] { compute_for(slice); };
    MixedLoad load(clock, compute, 16, priority);
    std::array<Duration, 51> waits{};
    for (Duration& wait : waits) wait = load.next_latency();
    std::sort(waits.begin(), waits.end());
    table.add_row({priority == Priority::high ? "high" : "low", format(waits[waits.size() / 2])});
  }
  table.print();
  std::puts("\nAmong equals it queues behind every job. Above them it waits for one slice.");
}

void demonstrate() {
  show_quiet_connections();
  show_budget();
  show_priorities();
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program(
      argc, argv,
      {.summary = "An echo server whose connections are state machines on an epoll loop.",
       .demonstrate = demonstrate,
       .serve = serve,
       .takes_idle_timeout = true});
}
