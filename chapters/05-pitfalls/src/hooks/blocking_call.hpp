// A blocking call, made out of calls that do not block and waits between them.
//
// Nothing about a descriptor is remembered from one call to the next. Whether it is non-blocking,
// and what its timeouts are, the kernel is asked when a call first has to wait. The rejected design
// makes every socket non-blocking and keeps what the program believes in a table. That saves two
// system calls a wait, and goes wrong with each dup, fork, ioctl or fclose that it does not see.
#pragma once

#include "suspender.hpp"

#include <sys/stat.h>

#include <atomic>
#include <optional>

namespace corobook::hooks {

// Waits, and keeps a caller from spinning when a descriptor is "ready" and its call still cannot
// go on. Peeking for more bytes than have come is one such case.
class Pacer {
 public:
  // As Suspender::wait().
  int wait(Suspender& suspender, std::span<pollfd> descriptors, TimePoint deadline);

 private:
  unsigned quick_wakes_ = 0;
};

// One call on one descriptor.
class BlockingCall {
 public:
  // `event` is POLLIN or POLLOUT. `usual_limit` is for a socket with no timeout of its own.
  BlockingCall(Suspender& suspender, int fd, short event, Timeout usual_limit = {})
      : suspender_(suspender), fd_(fd), event_(event), usual_limit_(usual_limit) {}

  // Makes `attempt`, which must not block, until it gives something other than -EAGAIN.
  template <class Attempt>
  long repeat(Attempt attempt) {
    if (const int error = share_thread()) return -error;
    for (;;) {
      const long result = attempt();
      if (result != -EAGAIN) return result;
      if (const int error = wait()) return -error;
    }
  }

  // Waits until the next attempt is worth making. Otherwise gives the error for the call, which is
  // EAGAIN if the descriptor is non-blocking or its time is up.
  int wait();
  // Says that bytes have moved, which starts the usual limit afresh.
  void note_progress() noexcept;

 private:
  int share_thread();
  bool may_wait();
  [[nodiscard]] bool was_closed() const noexcept;

  Suspender& suspender_;
  int fd_;
  short event_;
  Timeout usual_limit_;
  std::optional<bool> blocks_;  // Known, like the members below, after may_wait().
  bool has_usual_limit_ = false;
  bool late_ = false;
  std::uint32_t generation_ = 0;
  TimePoint deadline_ = never;
  Pacer pacer_;
};

// The events that `fd` has now: of `wanted`, and failures.
short events_now(int fd, short wanted) noexcept;

// An integer option of a socket, or -1.
int socket_option(int fd, int option) noexcept;

// Pipes and listeners have no MSG_DONTWAIT, so a hook asks whether one is ready and then makes the
// blocking call. If two threads did that at once, both could hear "yes" and one would block. This
// lets one at a time through, for each file. It never waits.
class Turnstile {
 public:
  explicit Turnstile(const struct stat& file) noexcept;
  ~Turnstile();
  Turnstile(const Turnstile&) = delete;
  Turnstile& operator=(const Turnstile&) = delete;

  [[nodiscard]] bool passed() const noexcept { return passed_; }

 private:
  std::atomic<pid_t>& holder_;
  bool passed_;
};

}  // namespace corobook::hooks
