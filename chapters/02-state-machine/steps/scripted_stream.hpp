// A stream with no socket behind it. You play the network: you decide what arrives and how much
// the peer will take, so a short write happens when you want one and every run is the same.
#pragma once

#include "next.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

namespace book {

struct ScriptedStream {
  std::string incoming;  // Has arrived and has not been read.
  bool ended = false;    // Whether end-of-file follows `incoming`.
  bool reset = false;    // Whether every call fails.
  std::size_t room = 0;  // How many more bytes can be written before a write would block.
  std::string outgoing;  // All that has been written.
  int calls = 0;         // How many reads and writes have been tried.

  Transfer try_read(std::span<std::byte> buffer) {
    ++calls;
    if (reset) return 0;
    if (incoming.empty() && !ended) return would_block;
    const std::size_t count = std::min(buffer.size(), incoming.size());
    std::memcpy(buffer.data(), incoming.data(), count);
    incoming.erase(0, count);
    return count;
  }

  Transfer try_write(std::span<const std::byte> bytes) {
    ++calls;
    if (reset) return 0;
    if (room == 0) return would_block;
    const std::size_t count = std::min(bytes.size(), room);
    outgoing.append(reinterpret_cast<const char*>(bytes.data()), count);
    room -= count;
    return count;
  }
};

}  // namespace book
