/// @file
/// Stacks on which coroutines take turns.
///
/// A *run stack* holds the frames of one coroutine, its *occupant*. The others that were dealt this
/// stack each keep their frames in a buffer of just the size needed. Frames always go back to the
/// addresses that they came from, so pointers among them stay right. Nothing is copied when a
/// coroutine suspends, only when another needs its place.
///
/// Code cannot overwrite the stack that it runs on. When one coroutine passes control to another of
/// the same run stack, it goes by way of a *relay*, a coroutine with a small private stack.
#pragma once

#include <corobook/detail/control_block.hpp>
#include <corobook/detail/spin_lock.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <thread>

namespace corobook::detail {

class RunStackSet;

/// One shared stack.
struct RunStack {
  /// Takes a stack of `size` bytes from `allocator`.
  RunStack(RunStackSet& its_set, StackAllocator& allocator, std::size_t size);
  ~RunStack();
  RunStack(const RunStack&) = delete;
  RunStack& operator=(const RunStack&) = delete;

  /// Makes `block` the occupant: saves the last one's frames, and brings back its own if it has
  /// any.
  void move_in(ControlBlock& block) noexcept;
  /// Discards the frames of `block`, which will never be resumed.
  void move_out(ControlBlock& block) noexcept;

  RunStackSet& set;                  ///< The set that it is in.
  Stack& stack;                      ///< The memory.
  ControlBlock* occupant = nullptr;  ///< Whose frames are on it.
  std::uint64_t copies = 0;          ///< How often an occupant's frames have been saved.
  /// Whether a tool must be told of the copies.
  const bool watched = under_sanitizer() || under_valgrind();
};

/// A coroutine that does nothing but pass control on.
struct Relay final : ControlBlock {
  /// The id of every relay. Observers are not told of a switch from one.
  static constexpr std::uint64_t no_id = ~std::uint64_t{0};

  ControlBlock& live() noexcept override;

  ControlBlock* destination = nullptr;  ///< Where it goes when it is next resumed.
};

/// Several run stacks, dealt out in turn. All coroutines that use them at one time are on one
/// thread.
class RunStackSet : public std::enable_shared_from_this<RunStackSet> {
 public:
  /// Takes `count` stacks of `size` bytes from `allocator`.
  RunStackSet(StackAllocator& allocator, std::size_t count, std::size_t size);
  ~RunStackSet();

  /// Deals the next stack to a coroutine that will run on `thread`. Any thread.
  /// @throws std::logic_error if coroutines of another thread are using the set.
  Stack& join(std::thread::id thread);
  /// Ends one join(). The set may be gone afterwards.
  void leave() noexcept;

  /// Whether the calling thread is the one that the set's coroutines run on.
  [[nodiscard]] bool is_home() const noexcept { return home_ == std::this_thread::get_id(); }
  /// The relay, set to go on to `block`.
  ControlBlock& relay_to(ControlBlock& block) noexcept {
    relay_.destination = &block;
    return relay_;
  }
  /// How often frames have been saved, on all the stacks.
  [[nodiscard]] std::uint64_t copies() const noexcept;

 private:
  std::deque<RunStack> stacks_;
  Relay relay_;
  SpinLock lock_;  // Guards the members below.
  std::size_t next_ = 0;
  std::size_t users_ = 0;
  std::thread::id home_;
  std::shared_ptr<RunStackSet> keep_alive_;  // Itself, while it has users.
};

}  // namespace corobook::detail
