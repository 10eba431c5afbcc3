// A whole yield, and what it does besides switching. This file is built once for each back end.
#include "steps/switches.hpp"
#include "steps/yielders.hpp"

#include <benchmark/benchmark.h>
#include <common/counters.hpp>

#include <optional>
#include <string>

namespace {

using namespace book;

// Counting takes time, so it is done in runs of its own.
constexpr int counted_yields = 2000;

double allocations_per_yield() {
  std::size_t allocations = 0;
  watch_yields<common::AllocationCounter>(
      counted_yields, [&](const auto& counter) { allocations = counter.count(); });
  return static_cast<double>(allocations) / counted_yields;
}

std::optional<double> system_calls_per_yield() {
  const auto calls = common::count_system_calls(
      [] { watch_yields<common::SystemCallWindow>(counted_yields, [](const auto&) {}); });
  if (!calls) return std::nullopt;
  return static_cast<double>(calls->total()) / counted_yields;
}

// An iteration is one yield of two fibers, from four calls deep. Nobody waits for a descriptor, so
// the loop has no reason to poll. If somebody did, it would poll once a turn.
void fiber_yield(benchmark::State& state) {
  static const std::optional<double> system_calls = system_calls_per_yield();
  std::uint64_t turns = 0;
  const auto go_on = [&] {
    if (state.KeepRunningBatch(2)) return true;
    turns = corobook::detail::Loop::current()->turns();
    return false;
  };
  run_yielders({}, go_on);
  const auto yields = static_cast<double>(state.iterations());
  state.counters["allocations"] = allocations_per_yield();
  state.counters["yields_per_turn"] = yields / static_cast<double>(turns);
  if (system_calls) state.counters["system_calls"] = *system_calls;
}

BENCHMARK(fiber_yield)->Name(ships_assembly ? "fiber_yield/assembly" : "fiber_yield/ucontext");

}  // namespace
