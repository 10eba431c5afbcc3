/// @file
/// An atomic variable that is a plain one until the process starts its second thread.
///
/// An atomic read-and-write makes every later load wait for it, and a hand-over between two fibers
/// has four. With one thread they guard against nobody. The C library knows whether there has ever
/// been a second, and uses that in `malloc` as we do here. Only this thread can change the answer,
/// by starting another, so it cannot change in the middle of an operation.
///
/// A signal handler can interrupt a plain read-and-write. What a handler may touch, such as the
/// Inbox, therefore keeps to `std::atomic`.
#pragma once

#include <atomic>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace corobook::detail {

/// True only if the process has no thread but the caller.
inline bool is_only_thread() noexcept {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

/// The part of `std::atomic` that the runtime uses, with the same meaning.
template <class T>
class ThriftyAtomic {
 public:
  /// Starts as `initial`.
  constexpr explicit ThriftyAtomic(T initial) noexcept : value_(initial) {}

  /// Reads it.
  [[nodiscard]] T load(std::memory_order order = std::memory_order_seq_cst) const noexcept {
    return value_.load(order);
  }
  /// The same as load().
  operator T() const noexcept { return load(); }
  /// Writes it.
  void store(T next, std::memory_order order = std::memory_order_seq_cst) noexcept {
    if (order == std::memory_order_seq_cst && is_only_thread()) return replace_with(next);
    value_.store(next, order);
  }
  /// Writes it, and gives what it was.
  T exchange(T next, std::memory_order order = std::memory_order_seq_cst) noexcept {
    return is_only_thread() ? swap_for(next) : value_.exchange(next, order);
  }
  /// Adds `amount`, and gives what it was.
  T fetch_add(T amount, std::memory_order order = std::memory_order_seq_cst) noexcept {
    return is_only_thread() ? swap_for(peek() + amount) : value_.fetch_add(amount, order);
  }
  /// Takes `amount` away, and gives what it was.
  T fetch_sub(T amount, std::memory_order order = std::memory_order_seq_cst) noexcept {
    return is_only_thread() ? swap_for(peek() - amount) : value_.fetch_sub(amount, order);
  }
  /// Writes `next` if it is `expected`. Otherwise, or for no reason, reads it into that and fails.
  bool compare_exchange_weak(T& expected, T next) noexcept {
    if (!is_only_thread() || peek() != expected)
      return value_.compare_exchange_weak(expected, next);
    replace_with(next);
    return true;
  }

 private:
  [[nodiscard]] T peek() const noexcept { return value_.load(std::memory_order_relaxed); }
  void replace_with(T next) noexcept { value_.store(next, std::memory_order_relaxed); }
  T swap_for(T next) noexcept {
    const T seen = peek();
    replace_with(next);
    return seen;
  }

  std::atomic<T> value_;
};

}  // namespace corobook::detail
