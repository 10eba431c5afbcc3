/// @file
/// A bounded queue of values between fibers.
///
/// Receivers wait only while the buffer is empty, and senders only while it is full. Whoever finds
/// a waiter finishes that waiter's operation for it, through the waiter's *parcel*, and then wakes
/// it. So a fiber that is woken has nothing to try again, and nobody can get in ahead of it.
#pragma once

#include <corobook/detail/fiber.hpp>
#include <corobook/detail/wake_list.hpp>
#include <corobook/timeout.hpp>

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace corobook {

namespace detail {

/// Whether the running coroutine's variables will move if it suspends.
bool on_shared_stack();

}  // namespace detail

/// A first-in first-out queue for any number of senders and receivers, on any workers.
///
/// The calls that can suspend work only in a fiber, and throw Cancelled if that is cancelled. Such
/// a call has then sent or received nothing. Moving a `T` must not suspend, and should not throw:
/// if it does while a value is being handed to a waiter, the program ends.
template <class T>
class Channel {
 public:
  /// A channel that holds up to `capacity` values. With 0, each sender waits for a receiver.
  explicit Channel(std::size_t capacity) : capacity_(capacity) {}

  /// Suspends until there is room, and adds `value`. Gives false if the channel is closed first.
  bool send(T value) { return send_for(std::move(value), {}); }
  /// The same, but also gives false once `timeout` has passed. On false, `value` is as it was.
  [[nodiscard]] bool send_for(T&& value, Timeout timeout) {
    const detail::TimePoint deadline = timeout.deadline();
    detail::Fiber& fiber = detail::current_fiber("Channel::send()");
    fiber.throw_if_cancelled();
    detail::WakeList woken;
    std::unique_lock lock(lock_);
    if (closed_) return false;
    if (offer(value, woken)) return true;
    Parcel parcel(fiber);
    parcel->emplace(std::move(value));
    lock.release();
    const auto outcome =
        fiber.wait_in(senders_, lock_, detail::WaitReason::channel_send, this, deadline);
    if (outcome != detail::Outcome::ready) give_back(parcel->value(), value);
    return outcome == detail::Outcome::ready;
  }
  /// The same, for a value to copy.
  [[nodiscard]] bool send_for(const T& value, Timeout timeout) {
    return send_for(T(value), timeout);
  }
  /// The same as send_for().
  template <class Value>
  [[nodiscard]] bool send_until(Value&& value, Timeout timeout) {
    return send_for(std::forward<Value>(value), timeout);
  }
  /// Adds `value` if that needs no wait. On false, `value` is as it was. Any thread.
  [[nodiscard]] bool try_send(T&& value) {
    detail::WakeList woken;
    const std::lock_guard lock(lock_);
    return !closed_ && offer(value, woken);
  }
  /// The same, for a value to copy.
  [[nodiscard]] bool try_send(const T& value) { return try_send(T(value)); }

  /// Suspends until there is a value, and gives the oldest. Gives nothing once the channel is
  /// closed and empty.
  std::optional<T> receive() { return receive_for({}); }
  /// The same, but also gives nothing once `timeout` has passed. closed() tells which it was.
  [[nodiscard]] std::optional<T> receive_for(Timeout timeout) {
    const detail::TimePoint deadline = timeout.deadline();
    detail::Fiber& fiber = detail::current_fiber("Channel::receive()");
    fiber.throw_if_cancelled();
    detail::WakeList woken;
    std::unique_lock lock(lock_);
    if (std::optional<T> value = take(woken); value || closed_) return value;
    Parcel parcel(fiber);
    lock.release();
    fiber.wait_in(receivers_, lock_, detail::WaitReason::channel_receive, this, deadline);
    return std::move(*parcel);
  }
  /// The same as receive_for().
  [[nodiscard]] std::optional<T> receive_until(Timeout timeout) { return receive_for(timeout); }
  /// Gives the oldest value if that needs no wait. Any thread.
  [[nodiscard]] std::optional<T> try_receive() {
    detail::WakeList woken;
    const std::lock_guard lock(lock_);
    return take(woken);
  }

  /// Refuses all further values, and those of waiting senders. What the channel holds can still be
  /// received. Closing it twice is harmless. Does not suspend. Any thread.
  void close() noexcept {
    detail::WakeList woken;
    const std::lock_guard lock(lock_);
    closed_ = true;
    woken.add_all(senders_, detail::Outcome::closed);
    woken.add_all(receivers_, detail::Outcome::closed);
  }
  /// Whether close() has been called. Any thread.
  [[nodiscard]] bool closed() const noexcept {
    const std::lock_guard lock(lock_);
    return closed_;
  }

 private:
  // Where a waiter's value is. Others reach into it, so it cannot be on a stack that is shared.
  class Parcel {
   public:
    explicit Parcel(detail::Fiber& fiber)
        : on_heap_(detail::on_shared_stack() ? std::make_unique<std::optional<T>>() : nullptr) {
      fiber.waiter.parcel = &**this;
    }
    std::optional<T>& operator*() noexcept { return on_heap_ != nullptr ? *on_heap_ : on_stack_; }
    std::optional<T>* operator->() noexcept { return &**this; }

   private:
    std::optional<T> on_stack_;
    std::unique_ptr<std::optional<T>> on_heap_;
  };

  static std::optional<T>& parcel_of(const detail::Waiter& waiter) noexcept {
    return *static_cast<std::optional<T>*>(waiter.parcel);
  }
  // A T need not be assignable: a lambda is not.
  static void give_back(T& from, T& to) noexcept {
    std::destroy_at(std::addressof(to));
    std::construct_at(std::addressof(to), std::move(from));
  }

  // The waiter has been claimed by the time that these run, so there is no way back from a throw.
  static void deliver(const detail::Waiter& receiver, T& value) noexcept {
    parcel_of(receiver).emplace(std::move(value));
  }
  void collect(const detail::Waiter& sender) noexcept {
    buffer_.push_back(std::move(*parcel_of(sender)));
  }

  bool offer(T& value, detail::WakeList& woken) {
    if (const detail::Waiter* receiver = woken.add_first(receivers_, detail::Outcome::ready)) {
      deliver(*receiver, value);
      return true;
    }
    if (buffer_.size() >= capacity_) return false;
    buffer_.push_back(std::move(value));
    return true;
  }

  std::optional<T> take(detail::WakeList& woken) {
    if (const detail::Waiter* sender = woken.add_first(senders_, detail::Outcome::ready)) {
      collect(*sender);  // One too many for a moment, which also serves a capacity of 0.
    }
    if (buffer_.empty()) return std::nullopt;
    std::optional<T> oldest(std::move(buffer_.front()));
    buffer_.pop_front();
    return oldest;
  }

  mutable detail::SpinLock lock_;  // Guards everything, the waiters' parcels included.
  bool closed_ = false;
  const std::size_t capacity_;
  detail::List<detail::Waiter> senders_;
  detail::List<detail::Waiter> receivers_;
  std::deque<T> buffer_;
};

}  // namespace corobook
