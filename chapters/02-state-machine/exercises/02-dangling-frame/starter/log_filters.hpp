// Filters for a stream of log lines. Each does its work as its own lines are asked for.
#pragma once

#include "generator.hpp"
#include "text.hpp"

#include <utility>

namespace course {

using Lines = book::Generator<Text>;

// The lines that contain `word`.
inline Lines matching(Lines lines, const Text& word) {
  for (const Text& line : lines) {
    if (line.contains(word)) co_yield line;
  }
}

// Each line, with "[tag] " in front.
inline Lines tagged(Lines lines, const Text& tag) {
  const Text prefix = Text("[") + tag + "] ";
  const auto add_prefix = [prefix](Lines source) -> Lines {
    for (const Text& line : source) co_yield prefix + line;
  };
  return add_prefix(std::move(lines));
}

// The lines that differ from the line before them.
inline Lines without_repeats(Lines lines) {
  const Text* previous = nullptr;
  for (const Text& line : lines) {
    if (previous == nullptr || line != *previous) co_yield line;
    previous = &line;
  }
}

}  // namespace course
