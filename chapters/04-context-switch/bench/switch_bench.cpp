// The bare switches, a Coroutine's pair of them, and two ways from one fiber to the next.
#include "steps/ping_pong.hpp"
#include "steps/yielders.hpp"

#include <benchmark/benchmark.h>

#include <string>
#include <string_view>

namespace {

using namespace book;

// An iteration is one switch.
template <class Switch, bool Busy>
void bare_switch(benchmark::State& state) {
  constexpr long batch = 1000;
  PingPong<Switch, Busy> players;
  while (state.KeepRunningBatch(batch)) players.play(batch);
}

// An iteration is a resume and a suspend.
void resume_suspend(benchmark::State& state) {
  corobook::Coroutine coroutine([] {
    for (;;) corobook::Coroutine::suspend();
  });
  for ([[maybe_unused]] auto iteration : state) coroutine.resume();
}

// An iteration is one yield, from four calls deep. The argument is the number of fibers.
void via_loop(benchmark::State& state) {
  const auto count = state.range(0);
  run_loop_fibers(static_cast<std::size_t>(count), [&] { return state.KeepRunningBatch(count); });
}

void direct(benchmark::State& state) {
  const auto count = state.range(0);
  run_yielders({.count = static_cast<std::size_t>(count)},
               [&] { return state.KeepRunningBatch(count); });
}

[[maybe_unused]] const bool registered = [] {
  for_each_switch([]<class Switch>(std::string_view name, Switch) {
    const auto add = [&](std::string area, void (*function)(benchmark::State&)) {
      // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
      benchmark::RegisterBenchmark(area.append(name).c_str(), function);
    };
    add("switch/", bare_switch<Switch, false>);
    if (name == "push_jmp" || name == "inline") add("spills/", bare_switch<Switch, true>);
  });
  return true;
}();

BENCHMARK(resume_suspend)->Name("coroutine/resume_suspend");
BENCHMARK(via_loop)->Name("hand_off/via_loop")->Arg(2)->Arg(10'000);
BENCHMARK(direct)->Name("hand_off/direct")->Arg(2)->Arg(10'000);

}  // namespace
