// What it costs a switch to be counted or traced.
#include <corobook/corobook.hpp>

#include <benchmark/benchmark.h>

namespace {

namespace co = corobook;

// An iteration is one yield, of two fibers that take turns.
void time_yields(benchmark::State& state, const co::RunOptions& options) {
  co::run(options, [&] {
    const auto other = co::spawn([] {
      for (;;) co::yield();
    });
    while (state.KeepRunningBatch(2)) co::yield();
  });
}

void off(benchmark::State& state) { time_yields(state, {}); }
void watchdog(benchmark::State& state) {
  time_yields(state, {.watchdog = std::chrono::seconds(1)});
}
void counts(benchmark::State& state) { time_yields(state, {.measure = true}); }
void trace(benchmark::State& state) {
  time_yields(state, {.trace_file = "/dev/null", .trace_limit = 10'000});
}

}  // namespace

BENCHMARK(off)->Name("diagnostics/off");
BENCHMARK(watchdog)->Name("diagnostics/watchdog");
BENCHMARK(counts)->Name("diagnostics/counts");
BENCHMARK(trace)->Name("diagnostics/trace");
