// A service that sends a client's lines back, last line first.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace course {

// Both calls may suspend, and may throw.
struct Connection {
  std::function<std::size_t(std::span<char>)> read;  // Gives 0 at end-of-file.
  std::function<void(std::string_view)> write;
};

struct Line {
  std::string text;
  std::unique_ptr<Line> earlier;
};

// What follows the last newline is no line, and is dropped.
inline void reverse_lines(const Connection& connection) {
  std::array<char, 128 * 1024> buffer;
  std::unique_ptr<Line> latest;
  std::string text;
  while (const std::size_t filled = connection.read(buffer)) {
    for (const char byte : std::span(buffer).first(filled)) {
      text += byte;
      if (byte != '\n') continue;
      latest = std::make_unique<Line>(Line{std::exchange(text, {}), std::move(latest)});
    }
  }
  for (const Line* line = latest.get(); line != nullptr; line = line->earlier.get()) {
    connection.write(line->text);
  }
}

}  // namespace course
