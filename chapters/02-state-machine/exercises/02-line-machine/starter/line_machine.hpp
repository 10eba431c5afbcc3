// A handler that answers each line with the same line backwards.
#pragma once

#include "next.hpp"

#include <array>
#include <cstddef>
#include <span>
#include <utility>

namespace course {

// Not counting the newline.
inline constexpr std::size_t longest_line = 256;

// A stream has these, as in steps/echo_machine.hpp:
//
//   book::Transfer try_read(std::span<std::byte>);
//   book::Transfer try_write(std::span<const std::byte>);
template <class Stream>
class LineMachine {
 public:
  explicit LineMachine(Stream stream) : stream_(std::forward<Stream>(stream)) {}

  // Goes on from where it stopped, until it has to wait, has had its turn, or ends.
  book::Next resume() {
    // TODO
    return book::Next::done;
  }

 private:
  Stream stream_;
  // TODO: the frame.
};

}  // namespace course
