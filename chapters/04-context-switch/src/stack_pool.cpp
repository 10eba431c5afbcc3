#include <corobook/detail/stack_pool.hpp>

#include <corobook/detail/error.hpp>
#include <corobook/detail/sanitizers.hpp>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace corobook::detail {
namespace {

constexpr std::size_t smallest_stack = std::size_t{8} << 10;
constexpr std::size_t largest_stack = std::size_t{1} << 30;
constexpr std::size_t largest_slab = std::size_t{64} << 20;
constexpr std::size_t cache_line = 64;
constexpr std::size_t staggers = 32;  // Half of the smallest page, so a shallow stack needs one.

// One lock serves all pools. It is held across fork(), or a child could inherit it locked.
constinit std::mutex pools_mutex;
void lock_pools() { pools_mutex.lock(); }
void unlock_pools() { pools_mutex.unlock(); }

}  // namespace

std::size_t page_size() noexcept {
  static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

std::size_t round_stack_size(std::size_t size) {
  if (size > largest_stack) {
    throw std::invalid_argument("corobook: a stack_size of " + std::to_string(size) +
                                " bytes is above the limit of 1 GiB");
  }
  return (std::max(size, smallest_stack) + page_size() - 1) & ~(page_size() - 1);
}

struct StackPool::Slot : Stack {
  Slab* slab = nullptr;
  unsigned valgrind_id = 0;
};

struct StackPool::Slab : Link {
  [[nodiscard]] bool has_room() const { return cold != nullptr || cut < slots.size(); }

  std::byte* memory = nullptr;
  std::size_t stride = 0;  // From one slot to the next.
  std::vector<Slot> slots;
  std::size_t cut = 0;  // The slots before this one have been used.
  std::size_t out = 0;  // In use or warm.
  Stack* cold = nullptr;
};

StackPool::StackPool(std::size_t gap, std::size_t warm_limit) : gap_(gap), warm_limit_(warm_limit) {
  [[maybe_unused]] static const int once = ::pthread_atfork(lock_pools, unlock_pools, unlock_pools);
}

StackPool::~StackPool() { trim(); }

Stack& StackPool::allocate(std::size_t size) {
  const std::lock_guard lock(pools_mutex);
  SizeClass& size_class = classes_[size];
  Stack* stack = size_class.warm;
  if (stack != nullptr) {
    size_class.warm = stack->next_free;
    warm_bytes_ -= size;
  } else {
    Slab* slab = size_class.slabs_with_room.front();
    stack = &take_cold(slab != nullptr ? *slab : add_slab(size_class, size), size);
  }
  ++in_use_;
  return *stack;
}

void StackPool::release(Stack& stack) noexcept {
  const std::lock_guard lock(pools_mutex);
  --in_use_;
  if (warm_bytes_ + stack.size > warm_limit_) return make_cold(static_cast<Slot&>(stack));
  warm_bytes_ += stack.size;
  stack.next_free = std::exchange(classes_[stack.size].warm, &stack);
}

std::size_t StackPool::in_use() const {
  const std::lock_guard lock(pools_mutex);
  return in_use_;
}

void StackPool::trim() noexcept {
  const std::lock_guard lock(pools_mutex);
  for (auto& [size, size_class] : classes_) {
    while (Stack* stack = size_class.warm) {
      size_class.warm = stack->next_free;
      make_cold(static_cast<Slot&>(*stack));
    }
  }
  warm_bytes_ = 0;
}

// Each slab doubles the pool, so a small program maps little and a large one maps seldom.
StackPool::Slab& StackPool::add_slab(SizeClass& size_class, std::size_t size) {
  auto slab = std::make_unique<Slab>();
  slab->stride = gap_ + size + page_size();
  const std::size_t most = std::max<std::size_t>(largest_slab / slab->stride, 1);
  slab->slots.resize(std::min(std::max<std::size_t>(size_class.slots, 8), most));
  const std::size_t length = slab->slots.size() * slab->stride;
  void* memory = ::mmap(nullptr, length, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) {
    const std::error_code error = last_error();
    throw_error(error, "cannot map more than " + std::to_string(in_use_) +
                           " stacks (see the limits on address space, ulimit -v, on mappings, "
                           "vm.max_map_count, and on memory, vm.overcommit_memory)");
  }
  ::madvise(memory, length, MADV_NOHUGEPAGE);  // Or one touch could make 2 MiB resident.
  slab->memory = static_cast<std::byte*>(memory);
  size_class.slots += slab->slots.size();
  size_class.slabs_with_room.push_back(*slab);
  return *slab.release();
}

StackPool::Slot& StackPool::take_cold(Slab& slab, std::size_t size) {
  if (slab.cold == nullptr) {
    std::byte* gap = slab.memory + slab.cut * slab.stride;
    protect_gap(gap);
    Slot& fresh = slab.slots[slab.cut];
    fresh.low = gap + gap_;
    fresh.top = gap + slab.stride - slab.cut % staggers * cache_line;
    fresh.size = size;
    fresh.owner = this;
    fresh.slab = &slab;
    fresh.valgrind_id = register_stack(fresh);
    slab.cold = &fresh;
    ++slab.cut;
  }
  auto& slot = static_cast<Slot&>(*std::exchange(slab.cold, slab.cold->next_free));
  ++slab.out;
  if (!slab.has_room()) slab.unlink();
  furnish(slot, static_cast<std::size_t>(slot.top - slot.low) - size);
  return slot;
}

void StackPool::make_cold(Slot& slot) noexcept {
  Slab& slab = *slot.slab;
  SizeClass& size_class = classes_[slot.size];
  if (!slab.linked()) size_class.slabs_with_room.push_back(slab);
  if (--slab.out > 0) {
    ::madvise(slot.low, slab.stride - gap_, MADV_DONTNEED);
    slot.next_free = std::exchange(slab.cold, &slot);
    return;
  }
  const std::unique_ptr<Slab> empty(&slab);
  slab.unlink();
  size_class.slots -= slab.slots.size();
  for (std::size_t index = 0; index < slab.cut; ++index) {
    deregister_stack(slab.slots[index].valgrind_id);
  }
  ::munmap(slab.memory, slab.slots.size() * slab.stride);
  forget_gaps(slab.cut);
}

}  // namespace corobook::detail
