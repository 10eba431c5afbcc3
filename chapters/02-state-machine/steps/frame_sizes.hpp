// How much memory a suspended echo handler takes in each of its three forms.
#pragma once

#include "echo_coroutine.hpp"
#include "echo_machine.hpp"
#include "echo_macro.hpp"
#include "non_blocking_stream.hpp"

#include <cstddef>
#include <vector>

namespace book {

// The size of the frame that `call` allocates. The coroutine is kept on the heap for a moment,
// because a compiler that sees a frame's whole life may put it on the caller's stack instead.
template <class Call>
std::size_t frame_size_of(Call call) {
  static thread_local std::vector<Handler> kept;
  kept.push_back(call());
  kept.clear();
  return MeasuredPromise::latest_frame_size;
}

struct FrameSizes {
  std::size_t machine = sizeof(EchoMachine<NonBlockingStream<>>);
  std::size_t macro = sizeof(EchoMacro<NonBlockingStream<>>);
  std::size_t coroutine = frame_size_of(
      [] { return echo_coroutine(NonBlockingStream(corobook::detail::Descriptor())); });
};

}  // namespace book
