#include <corobook/local.hpp>

#include <corobook/detail/environment.hpp>

#include <atomic>

namespace corobook::detail {

std::uint64_t new_local_key() noexcept {
  static constinit std::atomic<std::uint64_t> keys{0};
  return keys.fetch_add(1, std::memory_order_relaxed);
}

// A coroutine uses a handful of Locals at most, and a short search beats a hash table.
void* find_local(std::uint64_t key) {
  const Extras* extras = this_thread().current->extras.get();
  if (extras == nullptr) return nullptr;
  for (const LocalValue& local : extras->locals) {
    if (local.key == key) return local.value.get();
  }
  return nullptr;
}

void* add_local(std::uint64_t key, std::shared_ptr<void> value) {
  std::vector<LocalValue>& locals = this_thread().current->need_extras().locals;
  locals.push_back({key, std::move(value)});
  return locals.back().value.get();
}

}  // namespace corobook::detail
