/// @file
/// A descriptor that the runtime owns, and so can register once and remember.
#pragma once

#include <corobook/detail/descriptor.hpp>
#include <corobook/detail/io_record.hpp>

#include <cstdint>
#include <utility>

namespace corobook::detail {

/// Owns a non-blocking descriptor, and tells its waiters when it closes.
class WatchedDescriptor {
 public:
  /// Owns nothing.
  WatchedDescriptor() = default;
  /// Takes over `descriptor`, which must be open and non-blocking.
  explicit WatchedDescriptor(Descriptor descriptor)
      : generation_(IoRecord::of(descriptor.get()).adopt()), fd_(descriptor.release()) {}
  /// Takes over what `other` owns.
  WatchedDescriptor(WatchedDescriptor&& other) noexcept
      : generation_(other.generation_), fd_(std::exchange(other.fd_, -1)) {}
  /// Closes what this owns, then takes over what `other` owns.
  WatchedDescriptor& operator=(WatchedDescriptor&& other) noexcept {
    WatchedDescriptor old(std::move(other));
    std::swap(generation_, old.generation_);
    std::swap(fd_, old.fd_);
    return *this;
  }
  ~WatchedDescriptor() { close(); }

  /// The number. After close() it may belong to another file.
  [[nodiscard]] int get() const noexcept { return fd_; }
  /// The generation under which it was adopted.
  [[nodiscard]] std::uint32_t generation() const noexcept { return generation_; }
  /// Its record, or null if it owns nothing.
  [[nodiscard]] IoRecord* record() const noexcept { return IoRecord::find(fd_); }
  /// Whether it has a descriptor that has not been closed.
  [[nodiscard]] bool is_open() const noexcept {
    return fd_ >= 0 && record()->generation() == generation_;
  }

  /// Wakes all waiters with Outcome::closed, and closes. It changes only the record, so it is safe
  /// while other threads use the descriptor.
  void close() const noexcept {
    if (fd_ >= 0 && record()->retire(generation_)) Descriptor(fd_).reset();
  }

 private:
  std::uint32_t generation_ = 0;
  int fd_ = -1;
};

}  // namespace corobook::detail
