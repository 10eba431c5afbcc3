// The echo machine a third time, with its switch and its frame written by the compiler. It makes
// the same calls and gives the same answers as EchoMachine.
#pragma once

#include "handler.hpp"
#include "next.hpp"

#include <array>
#include <cstddef>
#include <span>

namespace book {

// The stream is moved into the frame. To lend one instead, write echo_coroutine<Stream&>(stream).
template <class Stream>
Handler echo_coroutine(Stream stream) {
  std::array<std::byte, 4096> buffer;
  Transfer count;
  for (;;) {
    while ((count = stream.try_read(buffer)) == would_block) co_await Suspend{Next::readable};
    if (*count == 0) co_return;
    std::span<const std::byte> unsent = std::span(buffer).first(*count);
    co_await CountCall{};
    while (!unsent.empty()) {
      while ((count = stream.try_write(unsent)) == would_block) co_await Suspend{Next::writable};
      if (*count == 0) co_return;
      unsent = unsent.subspan(*count);
      co_await CountCall{};
    }
  }
}

}  // namespace book
