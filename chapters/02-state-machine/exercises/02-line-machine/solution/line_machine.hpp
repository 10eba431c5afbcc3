// A handler that answers each line with the same line backwards.
//
// Invariant: while `unsent_` is not zero, `line_` holds an answer, and no input is looked at.
#pragma once

#include "next.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

namespace course {

inline constexpr std::size_t longest_line = 256;

template <class Stream>
class LineMachine {
 public:
  explicit LineMachine(Stream stream) : stream_(std::forward<Stream>(stream)) {}

  book::Next resume() {
    for (int calls = 0; calls < book::calls_per_turn; ++calls) {
      while (unsent_ == 0 && taken_ < filled_) take(input_[taken_++]);
      if (unsent_ > 0) {
        const auto rest = std::span(line_).subspan(sent_, unsent_);
        const book::Transfer count = stream_.try_write(std::as_bytes(rest));
        if (count == book::would_block) return book::Next::writable;
        if (*count == 0) return give_up();
        sent_ += *count;
        unsent_ -= *count;
      } else if (ended_) {
        return book::Next::done;
      } else {
        const book::Transfer count = stream_.try_read(std::as_writable_bytes(std::span(input_)));
        if (count == book::would_block) return book::Next::readable;
        taken_ = 0;
        filled_ = *count;
        ended_ = *count == 0;
        if (ended_ && length_ > 0) take('\n');
      }
    }
    return book::Next::again;
  }

 private:
  void take(char byte) {
    if (byte != '\n') {
      if (length_ < longest_line) line_[length_] = byte;
      ++length_;  // It goes on counting, which is how a long line is remembered.
      return;
    }
    if (length_ > longest_line) {
      length_ = std::string_view("too long").copy(line_.data(), line_.size());
    } else {
      std::reverse(line_.begin(), line_.begin() + length_);
    }
    line_[length_] = '\n';
    sent_ = 0;
    unsent_ = std::exchange(length_, 0) + 1;
  }

  book::Next give_up() {
    ended_ = true;
    unsent_ = filled_ = 0;
    return book::Next::done;
  }

  Stream stream_;
  std::array<char, 4096> input_;
  std::size_t taken_ = 0;  // input_[taken_, filled_) has yet to be looked at.
  std::size_t filled_ = 0;
  std::array<char, longest_line + 1> line_;
  std::size_t length_ = 0;
  std::size_t sent_ = 0;
  std::size_t unsent_ = 0;
  bool ended_ = false;
};

}  // namespace course
