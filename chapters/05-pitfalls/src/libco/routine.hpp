// What libco's opaque types are made of.
//
// A libco coroutine is a bare coroutine, not a fiber: when it waits it returns to its resumer. What
// the loop schedules in its place is a Wait, a task without a stack, whose only job is to resume
// it. Each wait has a task of its own, so that the coroutine can be resumed by hand or released
// even when the loop has queued that task already.
#pragma once

#include "../hooks/suspender.hpp"

#include <corobook/libco/co_routine.h>
#include <corobook/detail/coroutine_block.hpp>
#include <corobook/detail/io_wait.hpp>

#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <thread>

namespace corobook::libco {

// One wait of one coroutine.
struct Wait : detail::Task {
  Wait(stCoRoutine_t& its_routine, std::span<const pollfd> its_descriptors);

  stCoRoutine_t* routine;  // Null if the wait has been abandoned.
  detail::DescriptorWait descriptors;
  std::shared_ptr<stCoEpoll_t> events;  // A wait can outlive its thread.
};

// A name look-up on another thread. Both sides own it, as the coroutine may be released meanwhile.
struct Errand {
  std::function<void()> job;
  detail::Descriptor doorbell;
  std::atomic<bool> done{false};
};

// What a coroutine keeps apart from its stack.
struct PrivateData {
  std::map<pthread_key_t, void*> values;
  std::map<const void*, std::unique_ptr<void, decltype(&std::free)>> variables;
  std::map<std::string, std::string, std::less<>> environment;
};

// The running libco coroutine, or null on any other stack.
stCoRoutine_t* running_routine();

// Referring to this brings the hooks of private_data.cpp into the program.
extern const char private_data_hooks;

}  // namespace corobook::libco

struct stShareStack_t {
  corobook::SharedStacks stacks;
};

struct stCoCond_t {
  corobook::detail::List<corobook::detail::Waiter> waiters;
};

struct stCoRoutine_t final : corobook::hooks::Suspender {
  using TimePoint = corobook::detail::TimePoint;
  using Wait = corobook::libco::Wait;

  ~stCoRoutine_t() { drop_wait(); }

  int wait(std::span<pollfd> descriptors, TimePoint deadline) override;
  void offload(std::function<void()> job) override;
  void yield() override { wait({}, corobook::now()); }
  [[nodiscard]] corobook::Timeout default_timeout() const noexcept override {
    return std::chrono::seconds(1);
  }

  // Suspends in `queue` until it is woken there, or a descriptor is ready, or `deadline` comes.
  int wait_in(corobook::detail::List<corobook::detail::Waiter>& queue,
              std::span<pollfd> descriptors, TimePoint deadline);
  // Withdraws from the present wait, if there is one.
  void drop_wait() noexcept;
  // Whether a thread that is still alive might resume it from its loop.
  [[nodiscard]] bool is_expected() const noexcept;

  corobook::libco::PrivateData& need_data() {
    if (data == nullptr) data = std::make_unique<corobook::libco::PrivateData>();
    return *data;
  }

  pfn_co_routine_t function = nullptr;
  void* argument = nullptr;
  std::size_t stack_size = 0;
  stShareStack_t* shared = nullptr;
  std::unique_ptr<corobook::detail::CoroutineBlock> block;  // Null for the main coroutine.
  Wait* waiting = nullptr;
  std::thread::id home;  // The thread on which it last waited.
  std::shared_ptr<corobook::libco::Errand> errand;
  std::unique_ptr<corobook::libco::PrivateData> data;
};
