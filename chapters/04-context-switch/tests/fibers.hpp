// Runs a test's body as a fiber, in the shared fixture.
#pragma once

#include "steps/unguarded.hpp"

#include <common/fixture.hpp>
#include <corobook/cancel.hpp>
#include <corobook/coroutine.hpp>
#include <corobook/detail/environment.hpp>
#include <corobook/spawn.hpp>
#include <corobook/this_fiber.hpp>

namespace co = corobook;
using namespace std::chrono_literals;

inline std::size_t stacks_in_use() {
  co::detail::this_thread().stacks.flush();
  return book::unguarded_stacks().in_use();
}

inline void on_workers(std::initializer_list<std::size_t> counts,
                       const std::function<void()>& body) {
  common::at_worker_counts(counts, stacks_in_use, [&](std::size_t workers) {
    book::run_unguarded(body, {.workers = workers});
  });
}

inline void on_one_worker(const std::function<void()>& body) { on_workers({1}, body); }
inline void on_any_workers(const std::function<void()>& body) { on_workers({1, 2, 8}, body); }

// One type of function for every test keeps them quick to compile.
inline co::JoinHandle<void> start(const co::SpawnOptions& options, std::function<void()> body) {
  return co::spawn(options, std::move(body));
}
inline co::JoinHandle<void> start(std::function<void()> body) { return start({}, std::move(body)); }
inline co::Coroutine coroutine(const co::CoroutineOptions& options, std::function<void()> body) {
  return {options, std::move(body)};
}
inline co::Coroutine coroutine(std::function<void()> body) {
  return coroutine({}, std::move(body));
}
