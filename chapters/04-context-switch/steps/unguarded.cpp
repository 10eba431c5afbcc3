#include "unguarded.hpp"

// It is never destroyed, because a static object that is destroyed later may own a coroutine.
corobook::detail::StackPool& book::unguarded_stacks() {
  static auto& pool = *new corobook::detail::StackPool;
  return pool;
}

corobook::detail::StackAllocator& corobook::detail::default_stack_allocator() {
  return book::unguarded_stacks();
}
