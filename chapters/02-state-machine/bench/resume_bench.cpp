// The cost of resuming and suspending, in the three forms of the echo handler, with the system
// calls taken away.

#include "steps/echo_coroutine.hpp"
#include "steps/echo_machine.hpp"
#include "steps/echo_macro.hpp"
#include "steps/frame_sizes.hpp"

#include <benchmark/benchmark.h>

#include <cstddef>
#include <memory>
#include <span>

namespace {

using book::Transfer;

// Every second read finds a message, so each resume reads, writes, reads again and suspends.
struct PingStream {
  bool has_message = false;

  Transfer try_read(std::span<std::byte> buffer) {
    benchmark::DoNotOptimize(buffer.data());
    has_message = !has_message;
    return has_message ? Transfer(64) : book::would_block;
  }
  static Transfer try_write(std::span<const std::byte> bytes) {
    benchmark::DoNotOptimize(bytes.data());
    return bytes.size();
  }
};

// A loop keeps its handlers on the heap, whichever form they have.
struct Switch {
  static auto make() { return std::make_unique<book::EchoMachine<PingStream>>(PingStream()); }
  static std::size_t size() { return book::FrameSizes().machine; }
};
struct Macro {
  static auto make() { return std::make_unique<book::EchoMacro<PingStream>>(PingStream()); }
  static std::size_t size() { return book::FrameSizes().macro; }
};
struct CoAwait {
  struct Pointer {
    book::Handler handler;
    book::Handler& operator*() { return handler; }
  };
  static auto make() { return Pointer{book::echo_coroutine(PingStream())}; }
  static std::size_t size() { return book::FrameSizes().coroutine; }
};

// Not inlined: in a real loop no frame stays in registers from one resume to the next.
template <class Handler>
[[gnu::noinline]] book::Next resume_out_of_line(Handler& handler) {
  return handler.resume();
}

template <class Form>
void resume(benchmark::State& state) {
  auto handler = Form::make();
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(resume_out_of_line(*handler));
  }
  state.counters["frame_bytes"] = static_cast<double>(Form::size());
}

template <class Form>
void create(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    auto handler = Form::make();
    benchmark::DoNotOptimize(&*handler);
    benchmark::ClobberMemory();
  }
}

BENCHMARK(resume<Switch>)->Name("machine_resume/switch");
BENCHMARK(resume<Macro>)->Name("machine_resume/macro");
BENCHMARK(resume<CoAwait>)->Name("machine_resume/co_await");
BENCHMARK(create<Switch>)->Name("machine_create/switch");
BENCHMARK(create<Macro>)->Name("machine_create/macro");
BENCHMARK(create<CoAwait>)->Name("machine_create/co_await");

}  // namespace
