/// @file
/// Running many coroutines on a few stacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace corobook {

namespace detail {
class RunStackSet;
}

/// The size of a stack unless you choose another: 128 KiB. Only the pages touched take memory.
inline constexpr std::size_t default_stack_size = std::size_t{128} << 10;

/// A set of run stacks, dealt out in turn to the coroutines and fibers that ask for it.
///
/// A suspended coroutine on a shared stack takes only as much memory as its frames fill, and
/// resuming it may cost a copy of them. **While it is suspended its local variables are not at
/// their addresses**, so no other coroutine or thread may use a pointer or reference to one.
///
/// The coroutines that use a set at one time must all be on one thread, and stay there. Copies of
/// this object name the same stacks, which last as long as any copy or any coroutine on them.
class SharedStacks {
 public:
  /// How many run stacks a set has unless you choose another number.
  static constexpr std::size_t default_count = 8;

  /// Makes `count` run stacks of `stack_size` bytes. Does not suspend. Any thread.
  /// @throws std::invalid_argument for no stacks, or for a size above 1 GiB.
  /// @throws std::system_error that names the limit, if there is no room for them.
  explicit SharedStacks(std::size_t count = default_count,
                        std::size_t stack_size = default_stack_size);

  /// How often a coroutine's frames have been copied out to make room. Only on the set's thread.
  [[nodiscard]] std::uint64_t copies() const noexcept;

 private:
  friend class StackSharing;
  std::shared_ptr<detail::RunStackSet> set_;
};

/// The value of a `shared_stacks` option: `false`, `true` or a SharedStacks.
class StackSharing {
 public:
  /// A private stack if `shared` is false. Otherwise one of a set that the thread keeps.
  StackSharing(bool shared = false) noexcept : shared_(shared) {}
  /// One of `stacks`.
  StackSharing(const SharedStacks& stacks) noexcept : set_(stacks.set_), shared_(true) {}
  /// One of `*stacks`, or a private stack if `stacks` is null.
  StackSharing(const SharedStacks* stacks) noexcept
      : set_(stacks != nullptr ? stacks->set_ : nullptr), shared_(stacks != nullptr) {}

  /// Whether the stack is shared.
  explicit operator bool() const noexcept { return shared_; }
  /// For the runtime: the set that was named, or null.
  [[nodiscard]] detail::RunStackSet* set() const noexcept { return set_.get(); }

 private:
  std::shared_ptr<detail::RunStackSet> set_;
  bool shared_;
};

}  // namespace corobook
