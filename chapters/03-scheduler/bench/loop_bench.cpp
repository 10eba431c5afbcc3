// When to poll, what priorities do for latency, and three queues in a storm of wake-ups.
#include "steps/mixed_load.hpp"
#include "steps/storm.hpp"
#include "steps/three_loops.hpp"

#include <benchmark/benchmark.h>

#include <stdexcept>

namespace {

using namespace book;

// An iteration is one resume of a task that only yields.
template <class Run>
void time_loop(benchmark::State& state, Run run) {
  constexpr long resumes = 100'000;
  LoopReport report;
  while (state.KeepRunningBatch(resumes)) report = run(resumes);
  state.counters["polls_per_1000"] = 1000.0 * static_cast<double>(report.polls) / resumes;
  state.counters["delay_resumes"] = static_cast<double>(report.delay);
}

template <long Budget>
void fixed_loop(benchmark::State& state) {
  time_loop(state, [](long resumes) { return run_fixed_loop(Budget, resumes); });
}

void shipped_loop(benchmark::State& state) { time_loop(state, run_shipped_loop); }

// An iteration is one request's wait. The argument is the number of long jobs.
template <Priority OfLongJobs>
void latency(benchmark::State& state) {
  const Clock clock;
  const auto compute = [] { compute_for(slice); };
  MixedLoad load(clock, compute, state.range(0), OfLongJobs);
  load.next_latency();
  for ([[maybe_unused]] auto iteration : state) {
    state.SetIterationTime(std::chrono::duration<double>(load.next_latency()).count());
  }
}

// An iteration is one wake-up, in elapsed time. The argument is the number of threads.
template <class Queues>
void storm(benchmark::State& state) {
  constexpr long hops = 2000;
  constexpr long wake_ups = hops * tasks_in_storm;
  while (state.KeepRunningBatch(wake_ups)) {
    if (run_storm<Queues>(static_cast<std::size_t>(state.range(0)), hops) != wake_ups) {
      throw std::logic_error("a wake-up was lost or repeated");
    }
  }
}

void by_long_jobs(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(4)->Range(1, 64)->UseManualTime();
}

void by_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(2)->Range(1, 8)->UseRealTime();
}

BENCHMARK(fixed_loop<poll_every_time>)->Name("loops/poll_each");
BENCHMARK(fixed_loop<drain_first>)->Name("loops/drain_first");
BENCHMARK(fixed_loop<poll_every_64>)->Name("loops/budget_64");
BENCHMARK(shipped_loop)->Name("loops/shipped");
BENCHMARK(latency<Priority::high>)->Name("latency/one_priority")->Apply(by_long_jobs);
BENCHMARK(latency<Priority::low>)->Name("latency/two_priorities")->Apply(by_long_jobs);
BENCHMARK(storm<OneLockedQueue>)->Name("storm/locked")->Apply(by_threads);
BENCHMARK(storm<InboxEach>)->Name("storm/inbox")->Apply(by_threads);
BENCHMARK(storm<RingEach>)->Name("storm/stealing")->Apply(by_threads);

}  // namespace
