// Filters for a stream of log lines. Each frame owns everything that it uses after a suspension.
#pragma once

#include "generator.hpp"
#include "text.hpp"

#include <optional>

namespace course {

using Lines = book::Generator<Text>;

// NOLINTBEGIN(performance-unnecessary-value-param): the copies are the cure.
inline Lines matching(Lines lines, Text word) {
  for (const Text& line : lines) {
    if (line.contains(word)) co_yield line;
  }
}

inline Lines tagged(Lines lines, Text tag) {
  const Text prefix = Text("[") + tag + "] ";
  for (const Text& line : lines) co_yield prefix + line;
}
// NOLINTEND(performance-unnecessary-value-param)

inline Lines without_repeats(Lines lines) {
  std::optional<Text> previous;
  for (const Text& line : lines) {
    if (previous != line) co_yield line;
    previous = line;
  }
}

}  // namespace course
