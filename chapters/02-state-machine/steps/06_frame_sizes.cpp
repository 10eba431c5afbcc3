// The size of a coroutine's frame, what decides it, and how often one is allocated.

#include "echo_coroutine.hpp"
#include "frame_sizes.hpp"
#include "scripted_stream.hpp"

#include <array>
#include <cstdio>

namespace {

using book::Handler;
using book::Next;
using book::Suspend;
using Kilobyte = std::array<char, 1024>;

// The compiler must assume that this reads and writes the array.
void use(Kilobyte& bytes) { asm volatile("" : : "r"(bytes.data()) : "memory"); }

Handler no_locals() { co_await Suspend{Next::again}; }

Handler used_across() {
  Kilobyte bytes{};
  use(bytes);
  co_await Suspend{Next::again};
  use(bytes);
}

Handler used_before() {
  {
    Kilobyte bytes{};
    use(bytes);
  }
  co_await Suspend{Next::again};
}

void plain_function() {
  Kilobyte bytes{};
  use(bytes);
}

Handler used_in_a_call() {
  plain_function();
  co_await Suspend{Next::again};
}

std::size_t frames_for_echoing(int messages) {
  const std::size_t before = book::MeasuredPromise::frames_allocated;
  book::ScriptedStream stream;
  Handler handler = book::echo_coroutine<book::ScriptedStream&>(stream);
  for (int i = 0; i < messages; ++i) {
    stream.incoming = "ping";
    stream.room = 4;
    handler.resume();
  }
  return book::MeasuredPromise::frames_allocated - before;
}

void row(const char* what, std::size_t bytes) { std::printf("  %-44s %5zu\n", what, bytes); }

}  // namespace

int main() {
  const book::FrameSizes echo;
  std::printf("bytes for a suspended echo handler\n");
  row("hand-written switch", echo.machine);
  row("macro", echo.macro);
  row("co_await", echo.coroutine);
  std::printf("bytes for a coroutine with\n");
  row("no locals", book::frame_size_of(no_locals));
  row("1 KiB used on both sides of the co_await", book::frame_size_of(used_across));
  row("1 KiB in a block that ends before it", book::frame_size_of(used_before));
  row("1 KiB in a plain function that it calls", book::frame_size_of(used_in_a_call));
  const std::size_t frames = frames_for_echoing(1000);
  std::printf("frames allocated to echo 1000 messages: %zu\n", frames);
  return frames <= 1 && book::frame_size_of(used_across) > sizeof(Kilobyte) ? 0 : 1;
}
