/// @file
/// A file descriptor with an owner.
#pragma once

#include <utility>

namespace corobook::detail {

/// Owns one file descriptor and closes it exactly once.
///
/// The kernel hands a closed number to the next `open` or `accept`, so a second `close` does not
/// fail: it closes somebody else's file. That is why this type moves and never copies.
class Descriptor {
 public:
  /// Owns nothing.
  Descriptor() = default;
  /// Takes over `fd`. A negative number, such as a failed call returns, means none.
  explicit Descriptor(int fd) noexcept : fd_(fd) {}
  /// Takes over what `other` owns.
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  /// Closes what this owns, then takes over what `other` owns.
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  /// The number, for system calls. Negative when there is none.
  [[nodiscard]] int get() const noexcept { return fd_; }
  /// Whether there is a descriptor.
  explicit operator bool() const noexcept { return fd_ >= 0; }
  /// Gives the descriptor up without closing it.
  [[nodiscard]] int release() noexcept { return std::exchange(fd_, -1); }
  /// Closes the descriptor and takes over `fd`. Leaves `errno` as it was.
  void reset(int fd = -1) noexcept;

 private:
  int fd_ = -1;
};

}  // namespace corobook::detail
