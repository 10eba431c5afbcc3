/// @file
/// Counts of allocations and system calls, which unlike times are the same on a busy machine.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace common {

/// Counts the calls of `operator new` in all threads, from its construction on.
///
/// Under ASan and TSan it listens to their allocator and so sees `malloc` as well. Valgrind
/// replaces the allocator, and there it sees nothing.
class AllocationCounter {
 public:
  AllocationCounter() noexcept;
  AllocationCounter(const AllocationCounter&) = delete;
  AllocationCounter& operator=(const AllocationCounter&) = delete;
  ~AllocationCounter();

  [[nodiscard]] std::size_t count() const noexcept;
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  std::size_t count_before_;
  std::size_t bytes_before_;
};

/// How often each system call was made.
struct SystemCalls {
  std::map<long, std::size_t> by_number;

  [[nodiscard]] std::size_t total() const noexcept;
  /// The count for one call, such as SYS_read.
  [[nodiscard]] std::size_t of(long number) const noexcept;
};

/// Marks the part of count_system_calls()'s body that counts: all threads' calls while it lives.
class SystemCallWindow {
 public:
  SystemCallWindow() noexcept;
  SystemCallWindow(const SystemCallWindow&) = delete;
  SystemCallWindow& operator=(const SystemCallWindow&) = delete;
  ~SystemCallWindow();
};

/// Runs `body` in a traced child and counts the calls made inside a SystemCallWindow.
///
/// Gives nothing where tracing is impossible: under emulation or Valgrind, or if ptrace is
/// forbidden. Throws if the child fails or opens no window.
std::optional<SystemCalls> count_system_calls(const std::function<void()>& body);

/// Counts the calls of every thread of a running child. That slows the child a great deal, so
/// measure time in another run. Don't wait for the child to end while it is being traced.
class SystemCallTracer {
 public:
  explicit SystemCallTracer(pid_t child, bool windows_only = false);
  SystemCallTracer(const SystemCallTracer&) = delete;
  SystemCallTracer& operator=(const SystemCallTracer&) = delete;
  ~SystemCallTracer();

  /// Lets the child go. Gives nothing if it couldn't be traced.
  std::optional<SystemCalls> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace common
