/// @file
/// Turning a system call that fails with `EAGAIN` into one that suspends the fiber.
#pragma once

#include <corobook/detail/error.hpp>
#include <corobook/detail/fiber.hpp>
#include <corobook/detail/watched_descriptor.hpp>

#include <poll.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

namespace corobook::detail {

/// A task's places in the queues of descriptors that the runtime does not own. They are on the
/// heap, as the stack of whoever waits may be copied away.
class DescriptorWait {
 public:
  /// Prepares a wait for the `events` of `descriptors`. Negative numbers are skipped.
  explicit DescriptorWait(std::span<const pollfd> descriptors);

  /// Queues `task`, which has begun a wait. If a descriptor cannot be watched, that wakes it.
  void enlist(Task& task) noexcept;
  /// Undoes enlist(). On the task's own thread.
  void delist() noexcept;
  /// What wait_for_any() gives for a wait on `descriptors` that ended with `outcome`.
  std::error_code result(std::span<pollfd> descriptors, Outcome outcome) const noexcept;

 private:
  struct Place {
    IoRecord* record = nullptr;
    std::uint32_t generation = 0;
    Waiter waiter;
  };

  std::vector<Place> places_;
  std::error_code refusal_;
};

/// Suspends the running fiber until one of `descriptors` may have one of its `events`. Negative
/// numbers are skipped. Never throws Cancelled.
///
/// Gives nothing when woken by a descriptor. Otherwise the error is `timed_out`,
/// `operation_canceled`, or `bad_file_descriptor`. Those that were closed during the wait get
/// `POLLNVAL` in `revents`, which is otherwise not touched.
std::error_code wait_for_any(std::span<pollfd> descriptors, TimePoint deadline);

/// One operation on a descriptor that the runtime owns. It keeps its own copy of what it needs,
/// because the owner may be closed, moved or destroyed while the fiber waits.
class IoOperation {
 public:
  /// Begins `operation`. Yields first if the fiber has made many calls without having to wait.
  /// @throws Cancelled if the fiber is cancelled, and `std::logic_error` if there is no fiber.
  IoOperation(const char* operation, const WatchedDescriptor& descriptor, Direction direction,
              TimePoint deadline);

  /// Makes the non-blocking `call`, which takes the descriptor, until it gives a result or fails
  /// with something other than `EAGAIN`. Gives -1, and sets `error`, on failure.
  ///
  /// After the deadline it calls once more. Data that is there beats a timeout.
  template <class Call>
  ssize_t repeat(Call call, std::error_code& error) {
    error = std::make_error_code(std::errc::bad_file_descriptor);
    if (record_ == nullptr) return -1;
    for (bool late = false;; late = error == std::errc::timed_out) {
      if (late || !record_->drained(direction_)) {
        const ssize_t result = attempt(call, error);
        if (error != std::errc::resource_unavailable_try_again) return result;
        mark_drained();
      }
      error = late ? std::make_error_code(std::errc::timed_out) : wait();
      if (late || (error && error != std::errc::timed_out)) return -1;
    }
  }

  /// Says that the last call was a read which did not fill its buffer. The next would only fail
  /// with `EAGAIN`, so it is not made until the poller has news.
  void note_short_read() noexcept {
    if (record_->trusts_short_reads()) mark_drained();
  }

 private:
  template <class Call>
  ssize_t attempt(Call& call, std::error_code& error) {
    edges_ = record_->edges(direction_);
    ssize_t result = -1;
    int number = EBADF;
    if (record_->pin(generation_)) {
      do {
        result = call(fd_);
        number = result < 0 ? errno : 0;
      } while (number == EINTR);
    }
    record_->unpin();
    error.assign(number, std::generic_category());
    return result;
  }
  void mark_drained() noexcept { record_->mark_drained(direction_, edges_); }
  std::error_code wait();

  Fiber& fiber_;
  IoRecord* record_;
  int fd_;
  std::uint32_t generation_;
  std::uint32_t edges_ = 0;  // As counted before the last call.
  Direction direction_;
  TimePoint deadline_;
};

}  // namespace corobook::detail
