// Serves a client with three lines, and then one with many.
#include "reverse_lines.hpp"

#include <corobook/corobook.hpp>

#include <cstdio>

namespace co = corobook;

int main() {
  co::run([] {
    for (const int lines : {3, 50'000}) {
      int unread = lines;
      std::size_t written = 0;
      const course::Connection connection{
          [&](std::span<char> buffer) -> std::size_t {
            return unread-- > 0 ? std::string_view("line\n").copy(buffer.data(), buffer.size()) : 0;
          },
          [&](std::string_view bytes) { written += bytes.size(); }};
      co::spawn({.name = std::to_string(lines) + " lines", .stack_size = 64 * 1024}, [&] {
        course::reverse_lines(connection);
      }).join();
      std::printf("%d lines: %zu bytes came back\n", lines, written);
      std::fflush(stdout);
    }
  });
}
