/// @file
/// What each thread knows about its coroutines. It is made on first use.
#pragma once

#include <corobook/detail/control_block.hpp>
#include <corobook/detail/error.hpp>
#include <corobook/shared_stacks.hpp>

#include <memory>

namespace corobook::detail {

struct Fiber;
struct WorkerState;

/// The seam for diagnostics: something that is told of every switch on one thread.
class SwitchObserver {
 public:
  virtual ~SwitchObserver() = default;
  /// Called on the stack of `from`, just before the switch. It must not switch itself.
  virtual void on_switch(ControlBlock& from, ControlBlock& to) noexcept = 0;
};

/// A block for code that is running already, and so is never started.
struct BorrowedBlock final : ControlBlock {
  BorrowedBlock() noexcept { started = in_place = true; }
  ControlBlock& live() noexcept override { fatal("a thread's own stack cannot be started"); }
};

/// One thread's coroutines. Only that thread may use it.
struct Environment {
  /// Makes the calling thread's own stack its main coroutine.
  Environment();
  ~Environment();

  /// Sets the observer, or removes it if `next` is null.
  void observe(SwitchObserver* next) noexcept {
    observer = next;
    watched = sanitized || next != nullptr;
  }

  /// Hands the running coroutine's stack and identity to #ghost, which goes on running in its
  /// place.
  ///
  /// A coroutine cannot free the stack that it stands on, and its last switch writes to a control
  /// block that another thread may free as soon as it hears of the end. So the end is announced,
  /// and that switch made, by a block that belongs to the thread.
  void become_ghost() noexcept;
  /// Frees the stack of the last coroutine that ended here, if that has not been done.
  void release_ghost() noexcept {
    if (ghost.stack != nullptr) ghost.release_stack();
  }

  ControlBlock* current = &main;       ///< The coroutine that is running.
  Fiber* fiber = nullptr;              ///< The fiber that #current is, or was resumed from.
  ThreadState thread;                  ///< Where the thread keeps `errno` and its exceptions.
  bool sanitized;                      ///< Whether a sanitizer must hear of each switch.
  bool watched;                        ///< Whether a sanitizer or an observer must.
  SwitchObserver* observer = nullptr;  ///< Set it with observe().
  WorkerState* worker = nullptr;       ///< Set while the thread is a worker of a runtime.
  ControlBlock* scheduler = nullptr;   ///< The block that runs the worker's loop.
  StackAllocator* allocator;           ///< Where new stacks come from.
  StackCache stacks;                   ///< Stacks to use again.
  void* spare_block = nullptr;         ///< Owned. The memory of a control block, to use again.
  std::size_t spare_size = 0;          ///< Its size, or 0.
  StackSharing shared_stacks;          ///< The set for a Coroutine that asks for any shared stack.
  BorrowedBlock main;                  ///< The thread's own stack. It has nobody to suspend to.
  BorrowedBlock ghost;                 ///< See become_ghost().
  std::shared_ptr<void> preparation;   ///< What StackAllocator::prepare_thread() gave.
};

/// The calling thread's environment, or null. It spares the hottest paths a call. Read it only in a
/// function that is never inlined, and only before that has suspended. Elsewhere use this_thread().
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Environment* thread_environment;

/// The calling thread's environment, made if need be.
///
/// This is a real call on purpose. A compiler assumes that a function stays on one thread, and
/// would keep the address of a `thread_local` across a move_to().
Environment& this_thread();

/// The calling thread's environment, or null if it has none. Safe in a signal handler.
Environment* existing_environment() noexcept;

}  // namespace corobook::detail
