// A service that sends a client's lines back, last line first.
//
// Invariant: whatever grows with the input is on the heap, and is destroyed by a loop.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace course {

struct Connection {
  std::function<std::size_t(std::span<char>)> read;
  std::function<void(std::string_view)> write;
};

inline void reverse_lines(const Connection& connection) {
  std::array<char, 4096> buffer;
  std::vector<std::string> lines;
  std::string text;
  while (const std::size_t filled = connection.read(buffer)) {
    for (const char byte : std::span(buffer).first(filled)) {
      text += byte;
      if (byte == '\n') lines.push_back(std::exchange(text, {}));
    }
  }
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) connection.write(*line);
}

}  // namespace course
