// This chapter's way into a run of fibers. Chapter 05's run() takes its place.
//
// The stacks are UNGUARDED: a fiber that overflows its own writes over its neighbour's, and nothing
// says so. That is chapter 05's first pitfall.
#pragma once

#include <corobook/detail/runtime.hpp>
#include <corobook/detail/stack_pool.hpp>

#include <utility>

namespace book {

/// The pool that this chapter's programs take their stacks from.
corobook::detail::StackPool& unguarded_stacks();

/// Runs `function` as a fiber, and then cancels the fibers that are left.
template <class Function>
decltype(auto) run_unguarded(Function function,
                             const corobook::detail::RuntimeSettings& settings = {}) {
  return corobook::detail::Runtime(settings).run(std::move(function));
}

}  // namespace book
