// Very many fibers, and more than one worker.
#include "bench/experiment.hpp"

#include <corobook/corobook.hpp>

#include <common/machine.hpp>
#include <common/process.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>
#include <vector>

namespace {

namespace co = corobook;
using Clock = std::chrono::steady_clock;

enum class Stacks : std::uint8_t { guarded, guarded_with_sentinel, shared };

// Not common::memory_use(): that walks the page tables, which would make parking look quadratic.
std::size_t bytes_in_use() {
  return static_cast<std::size_t>(common::proc_field("/proc/self/status", "VmRSS") +
                                  common::proc_field("/proc/self/status", "VmPTE"));
}

// Parks fibers until there are `wanted`, and gives how many there are and what stopped it sooner.
// It watches its own growth, so it stays within half of the free memory whatever a fiber takes.
common::Limit park(std::size_t wanted, Stacks stacks, co::Semaphore& never) {
  constexpr std::size_t batch = 1000;
  const common::Limit memory = common::memory_limit();
  std::size_t parked = 0;
  try {
    for (std::size_t spawned = 0; spawned < wanted;) {
      if (bytes_in_use() > memory.value / 2) return {parked, "half of " + memory.name};
      for (const auto end = std::min(wanted, spawned + batch); spawned < end; ++spawned) {
        co::spawn({.shared_stacks = stacks == Stacks::shared}, [&] {
          ++parked;
          never.acquire();
        }).detach();
      }
      while (parked < spawned) co::yield();
    }
  } catch (const std::system_error& error) {
    co::yield();
    const common::Limit mappings = common::mapping_limit();
    const bool nearly_all =
        static_cast<std::size_t>(common::mapping_count()) > mappings.value / 10 * 9;
    return {parked, nearly_all ? mappings.name : std::string("this error: ") + error.what()};
  }
  return {parked, ""};
}

// This is a child's whole life. It exits with its fibers parked, since unwinding is not measured.
void park_and_print(std::size_t wanted, Stacks stacks) {
  co::run({.sentinel = stacks != Stacks::guarded}, [&] {
    static co::Semaphore never;
    const common::MemoryUse before = common::memory_use();
    const auto start = Clock::now();
    const common::Limit reached = park(wanted, stacks, never);
    const std::chrono::duration<double> time = Clock::now() - start;
    const common::MemoryUse added = common::memory_use() - before;
    std::printf("%zu %f %f %f %s\n", reached.value, time.count(),
                static_cast<double>(added.resident), static_cast<double>(added.page_tables),
                reached.name.c_str());
    std::fflush(stdout);
    std::_Exit(0);
  });
}

// The time is that of spawning one fiber and running it to its wait. The bytes are for one, too.
void parked(benchmark::State& state, Stacks stacks) {
  const auto wanted = static_cast<std::size_t>(state.range(0));
  for ([[maybe_unused]] auto iteration : state) {
    double count = 0;
    double seconds = 0;
    double resident = 0;
    double page_tables = 0;
    std::string limit;
    auto figures = book::figures_of(common::run_in_child([&] { park_and_print(wanted, stacks); }));
    std::getline(figures >> count >> seconds >> resident >> page_tables, limit);
    if (count == 0) {
      state.SkipWithError(("no fiber fits:" + limit).c_str());
      break;
    }
    if (count < static_cast<double>(wanted)) state.SetLabel("scaled down:" + limit);
    state.SetIterationTime(seconds / count);
    state.counters["count"] = count;
    state.counters["resident_bytes"] = resident / count;
    state.counters["page_table_bytes"] = page_tables / count;
  }
}

void parked_goroutines(benchmark::State& state) {
  if (!book::have_go(state)) return;
  const common::Limit fit =
      common::how_many_fit(static_cast<std::size_t>(state.range(0)), {.bytes = 8 << 10});
  if (!fit.name.empty()) state.SetLabel("scaled down: half of " + fit.name);
  for ([[maybe_unused]] auto iteration : state) {
    const auto command = book::go_peer({"parked", std::to_string(fit.value)});
    double nanoseconds = 0;
    book::figures_of(common::run_command(command)) >> nanoseconds >>
        state.counters["resident_bytes"].value;
    state.SetIterationTime(nanoseconds / 1e9);
    state.counters["count"] = static_cast<double>(fit.value);
  }
}

// A fixed amount of arithmetic, which touches no memory and never suspends.
void compute(std::uint64_t steps) {
  std::uint64_t number = steps;
  for (std::uint64_t step = 0; step < steps; ++step) {
    number = number * number + step;
    benchmark::DoNotOptimize(number);
  }
}

// One fiber spawns 200 jobs. Every eighth is twenty times as long as the rest, so dealing them out
// in turn would give one of two workers all the long ones. An iteration is the whole load.
void uneven(benchmark::State& state) {
  const auto workers = static_cast<std::size_t>(state.range(0));
  if (common::allowed_cpus().size() < workers) {
    state.SkipWithError("this process may use only one core");
    return;
  }
  co::run({.workers = workers}, [&] {
    for ([[maybe_unused]] auto iteration : state) {
      std::vector<co::JoinHandle<void>> jobs(200);
      for (std::size_t job = 0; job < jobs.size(); ++job) {
        jobs[job] = co::spawn([job] { compute(job % 8 == 0 ? 1'000'000 : 50'000); });
      }
      for (auto& job : jobs) job.join();
    }
  });
}

void up_to_a_million(benchmark::internal::Benchmark* experiment) {
  experiment->Arg(100'000)->Arg(1'000'000)->Apply(book::once);
}

BENCHMARK_CAPTURE(parked, , Stacks::guarded)->Name("parked/private")->Apply(up_to_a_million);
BENCHMARK_CAPTURE(parked, , Stacks::guarded_with_sentinel)
    ->Name("parked/private_sentinel")
    ->Apply(up_to_a_million);
BENCHMARK_CAPTURE(parked, , Stacks::shared)
    ->Name("parked/shared")
    ->Apply(up_to_a_million)
    ->Arg(10'000'000);
BENCHMARK(parked_goroutines)->Name("parked/go")->Apply(up_to_a_million);
BENCHMARK(uneven)->Name("uneven/workers")->Arg(1)->Arg(2)->Iterations(4)->UseRealTime();

}  // namespace
