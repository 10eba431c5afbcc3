// The echo service for one connection, as straight-line code.
//
// It asks two things of a stream, and both may wait for as long as they like:
//
//   std::size_t read(std::span<std::byte>);       at least one byte, or 0 at end-of-file
//   void write_all(std::span<const std::byte>);   all of them
//
// Chapter 01 gives it a stream that waits by blocking its thread, and chapter 04 one that waits by
// suspending its fiber. What the stream throws, such as for a reset, passes through to the caller.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace book {

template <class Stream>
void echo(Stream& stream) {
  std::array<std::byte, 4096> buffer;
  while (const std::size_t filled = stream.read(buffer)) {
    stream.write_all(std::span(buffer).first(filled));
  }
}

}  // namespace book
