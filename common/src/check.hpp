/// @file
/// Turns a failed system call into an exception.
#pragma once

#include <cerrno>
#include <system_error>

namespace common {

/// Gives `result` back, or throws `errno` with the words `doing` if it is negative.
template <typename Result>
Result check(Result result, const char* doing) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), doing);
  return result;
}

}  // namespace common
