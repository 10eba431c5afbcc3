// A log that tests can read, and ways to pick a report apart.
#pragma once

#include "runs.hpp"

#include <mutex>
#include <string>
#include <thread>

namespace runs {

inline std::size_t count_of(const std::string& words, const std::string& text) {
  std::size_t count = 0;
  for (auto at = text.find(words); at != std::string::npos; at = text.find(words, at + 1)) ++count;
  return count;
}

// The first line of `text` that holds `words`, or nothing.
inline std::string line_with(const std::string& words, const std::string& text) {
  const std::size_t at = text.find(words);
  if (at == std::string::npos) return {};
  const std::size_t begin = text.rfind('\n', at) + 1;
  return text.substr(begin, text.find('\n', at) - begin);
}

inline doctest::Contains has(const std::string& words) { return doctest::Contains(words.c_str()); }
inline doctest::String text_of(const std::string& text) { return text.c_str(); }
inline std::string number(std::uint64_t id) { return std::string("#").append(std::to_string(id)); }

class Logged {
 public:
  std::function<void(std::string_view)> sink() {
    return [this](std::string_view message) {
      const std::lock_guard lock(mutex_);
      text_.append(message).append("\n");
    };
  }
  std::string text() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }
  // These give up only after far longer than any machine needs.
  void await(const std::string& words) const {
    for (int tries = 0; tries < 60'000 && count_of(words, text()) == 0; ++tries) co::sleep_for(1ms);
  }
  void block_until(const std::string& words) const {
    for (int tries = 0; tries < 60'000 && count_of(words, text()) == 0; ++tries) {
      std::this_thread::sleep_for(1ms);
    }
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

}  // namespace runs
