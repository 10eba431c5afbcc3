// A read, process, write handler that may not wait. The first version just returns, and loses
// what it had read. The second keeps a frame, and so suspends.

#include "next.hpp"
#include "scripted_stream.hpp"

#include <array>
#include <cctype>
#include <cstddef>
#include <cstdio>
#include <span>

namespace {

using book::Next;
using book::ScriptedStream;
using book::Transfer;
using book::would_block;

void to_capitals(std::span<std::byte> text) {
  for (std::byte& letter : text) letter = std::byte(std::toupper(std::to_integer<int>(letter)));
}

Next shout_and_forget(ScriptedStream& stream) {
  std::array<std::byte, 64> buffer{};
  for (;;) {
    const Transfer filled = stream.try_read(buffer);
    if (filled == would_block) return Next::readable;
    if (*filled == 0) return Next::done;
    to_capitals(std::span(buffer).first(*filled));
    for (std::size_t sent = 0; sent < *filled;) {
      const Transfer count = stream.try_write(std::span(buffer).subspan(sent, *filled - sent));
      if (count == would_block) return Next::writable;
      if (*count == 0) return Next::done;
      sent += *count;
    }
  }
}

struct ShoutFrame {
  enum { reading, writing } step = reading;
  std::array<std::byte, 64> buffer{};
  std::size_t filled = 0;
  std::size_t sent = 0;
};

Next shout(ScriptedStream& stream, ShoutFrame& frame) {
  const std::span buffer(frame.buffer);
  Transfer count;
  for (;;) {
    switch (frame.step) {
      case ShoutFrame::reading:
        count = stream.try_read(buffer);
        if (count == would_block) return Next::readable;
        if (*count == 0) return Next::done;
        frame.filled = *count;
        frame.sent = 0;
        to_capitals(buffer.first(frame.filled));
        frame.step = ShoutFrame::writing;
        break;
      case ShoutFrame::writing:
        count = stream.try_write(buffer.subspan(frame.sent, frame.filled - frame.sent));
        if (count == would_block) return Next::writable;
        if (*count == 0) return Next::done;
        frame.sent += *count;
        if (frame.sent == frame.filled) frame.step = ShoutFrame::reading;
        break;
    }
  }
}

// Sends one message from a client that takes the answer five bytes at a time.
template <class Resume>
std::string serve_slow_client(const char* title, Resume resume) {
  std::printf("%s\n", title);
  ScriptedStream stream;
  stream.incoming = "hello, world";
  stream.ended = true;
  for (Next next = Next::again; next != Next::done;) {
    stream.room = 5;
    next = resume(stream);
    std::printf("  -> %-8s  the client has \"%s\"\n", name_of(next).data(),
                stream.outgoing.c_str());
  }
  return stream.outgoing;
}

}  // namespace

int main() {
  const std::string forgetful = serve_slow_client("locals on the stack", shout_and_forget);
  ShoutFrame frame;
  const std::string whole = serve_slow_client(
      "locals in a frame", [&](ScriptedStream& stream) { return shout(stream, frame); });
  return forgetful == "HELLO" && whole == "HELLO, WORLD" ? 0 : 1;
}
