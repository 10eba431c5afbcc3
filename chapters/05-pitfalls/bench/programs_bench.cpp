// Whole programs, measured from outside: the five chapters' servers, and the peers that are not
// linked in.
#include "bench/experiment.hpp"

#include <common/load.hpp>
#include <common/machine.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace {

using namespace std::chrono_literals;

common::Load load_of(const benchmark::State& state, std::chrono::milliseconds duration) {
  return {.connections = static_cast<std::size_t>(state.range(0)), .duration = duration};
}

bool connections_fit(benchmark::State& state) {
  const common::Limit fit = common::connections_that_fit(static_cast<std::size_t>(state.range(0)));
  if (fit.name.empty()) return true;
  state.SkipWithError(
      (fit.name + " leaves room for " + std::to_string(fit.value) + " connections").c_str());
  return false;
}

// The time is the server's CPU for a request, which stays true when the generator is the limit.
void measure(benchmark::State& state, const common::CommandLine& command,
             std::chrono::milliseconds duration) {
  if (common::allowed_cpus().size() < 2) state.SetLabel("server and generator share one core");
  for ([[maybe_unused]] auto iteration : state) {
    const common::ServerMeasures found = common::measure_server(command, load_of(state, duration));
    state.SetIterationTime(found.cpu_ns_per_request / 1e9);
    state.counters["cpu_ns"] = found.cpu_ns_per_request;
    state.counters["median_ns"] = static_cast<double>(found.clients.median.count());
    state.counters["p99_ns"] = static_cast<double>(found.clients.p99.count());
    state.counters["requests_per_second"] = found.clients.requests_per_second();
    state.counters["resident_bytes"] = found.resident_per_connection;
    state.counters["reserved_bytes"] = found.reserved_per_connection;
    state.counters["switches"] = found.switches_per_request;
  }
}

// The argument is the number of connections, all of them busy.
void server(benchmark::State& state, const std::string& program) {
  // With thousands of connections, a short run would hold only a request or two from each.
  const auto duration = state.range(0) > 1000 ? 400ms : 100ms;
  if (connections_fit(state)) measure(state, common::serve_command(program), duration);
}

// Tracing slows a server down, so its system calls are counted in a second run.
void echo(benchmark::State& state, const std::string& program) {
  if (!connections_fit(state) || (program == "peers/go-peer" && !book::have_go(state))) return;
  const common::CommandLine command = common::serve_command(program);
  measure(state, command, 500ms);
  if (const auto calls = common::system_calls_per_request(command, load_of(state, 150ms))) {
    state.counters["system_calls"] = *calls;
  } else {
    state.SetLabel("ptrace is not allowed, so system calls were not counted");
  }
}

// The nanoseconds that each thread of a process has run, the greatest first.
std::vector<double> thread_times(pid_t pid) {
  std::vector<double> times;
  for (const auto& thread :
       std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    double time = 0;
    if (std::ifstream(thread.path() / "schedstat") >> time) times.push_back(time);
  }
  std::sort(times.begin(), times.end(), std::greater());
  return times;
}

// How evenly two workers share the serving, by their CPU time. The time is between two replies.
void balance(benchmark::State& state) {
  if (!connections_fit(state)) return;
  const common::Load load = load_of(state, 300ms);
  for ([[maybe_unused]] auto iteration : state) {
    const common::ServerProcess process(common::serve_command("05-pitfalls", {"--workers", "2"}));
    common::LoadGenerator generator(process.port(), load);
    state.SetIterationTime(1 / generator.run(load.duration).requests_per_second());
    const std::vector<double> times = thread_times(process.pid());
    if (times.size() < 2 || times[0] == 0) {
      state.SkipWithError("this kernel does not give each thread's time in /proc");
      break;
    }
    state.counters["smaller_share_percent"] = 100 * times[1] / (times[0] + times[1]);
  }
}

void go(benchmark::State& state, const common::CommandLine& arguments) {
  if (!book::have_go(state)) return;
  for ([[maybe_unused]] auto iteration : state) {
    double nanoseconds = 0;
    book::figures_of(common::run_command(book::go_peer(arguments))) >> nanoseconds;
    state.SetIterationTime(nanoseconds / 1e9);
  }
}

void go_yield(benchmark::State& state) { go(state, {"yield", std::to_string(state.range(0))}); }

void by_connections(benchmark::internal::Benchmark* experiment) {
  experiment->RangeMultiplier(10)->Range(10, 10'000)->Apply(book::once);
}

void at_a_thousand(benchmark::internal::Benchmark* experiment) {
  experiment->Arg(1000)->Apply(book::once);
}

BENCHMARK_CAPTURE(server, , "01-threads-cost")->Name("servers/01")->Apply(by_connections);
BENCHMARK_CAPTURE(server, , "02-state-machine")->Name("servers/02")->Apply(by_connections);
BENCHMARK_CAPTURE(server, , "03-scheduler")->Name("servers/03")->Apply(by_connections);
BENCHMARK_CAPTURE(server, , "04-context-switch")->Name("servers/04")->Apply(by_connections);
BENCHMARK_CAPTURE(server, , "05-pitfalls")->Name("servers/05")->Apply(by_connections);
BENCHMARK_CAPTURE(echo, , "05-pitfalls")->Name("echo/corobook")->Apply(at_a_thousand);
BENCHMARK_CAPTURE(echo, , "peers/epoll-echo")->Name("echo/epoll")->Apply(at_a_thousand);
BENCHMARK_CAPTURE(echo, , "peers/go-peer")->Name("echo/go")->Apply(at_a_thousand);
BENCHMARK(balance)->Name("balance/two_workers")->Apply(at_a_thousand);
BENCHMARK(go_yield)->Name("yield/go")->Arg(2)->Arg(10'000)->Apply(book::once);
BENCHMARK_CAPTURE(go, , {"spawn_join"})->Name("spawn_join/go")->Apply(book::once);
BENCHMARK_CAPTURE(go, , {"channel"})->Name("channel/go")->Apply(book::once);

#ifndef COROBOOK_BOOST_VERSION
void no_boost(benchmark::State& state) {
  state.SkipWithError("Boost.Fiber was not found (Debian: libboost-fiber-dev)");
}
BENCHMARK(no_boost)->Name("switch/boost_context");
BENCHMARK(no_boost)->Name("yield/boost")->Arg(2)->Arg(10'000);
BENCHMARK(no_boost)->Name("spawn_join/boost");
BENCHMARK(no_boost)->Name("spawn_join/boost_dispatch");
BENCHMARK(no_boost)->Name("yield_unlike/boost");
BENCHMARK(no_boost)->Name("channel/boost");
BENCHMARK(no_boost)->Name("channel/boost_unbuffered");
BENCHMARK(no_boost)->Name("mutex_free/boost");
#endif

}  // namespace
