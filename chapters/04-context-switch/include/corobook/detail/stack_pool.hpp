/// @file
/// Private stacks, cut from large mappings and used again.
///
/// One `mmap` makes a *slab* of many slots. A slot is a gap, for chapter 05 to put a guard in, then
/// the stack, then one spare page. The spare page lets each stack's top sit at a different offset.
/// Without that, the busiest bytes of every stack would compete for the same few cache sets.
///
/// A stack that comes back is kept *warm*, with its pages, up to a limit. Past the limit it goes
/// *cold*: the kernel gets the pages back. A slab whose stacks are all cold is unmapped.
#pragma once

#include <corobook/detail/list.hpp>
#include <corobook/detail/stack.hpp>

#include <cstddef>
#include <map>

namespace corobook::detail {

/// A pool of stacks of any sizes. It must outlive them.
class StackPool : public StackAllocator {
 public:
  /// Stacks stay warm while their sizes add up to no more than this.
  static constexpr std::size_t default_warm_limit = std::size_t{128} << 20;

  /// An empty pool that leaves `gap` bytes, a whole number of pages, below each stack.
  explicit StackPool(std::size_t gap = 0, std::size_t warm_limit = default_warm_limit);
  ~StackPool() override;

  Stack& allocate(std::size_t size) override;
  void release(Stack& stack) noexcept override;

  /// How many stacks are out, in use or in a thread's StackCache.
  [[nodiscard]] std::size_t in_use() const;
  /// Makes every warm stack cold.
  void trim() noexcept;
  /// The bytes below each stack.
  [[nodiscard]] std::size_t gap() const noexcept { return gap_; }

 protected:
  /// Called once for each slot, before its first use. If it throws, the slot stays unused.
  virtual void protect_gap(std::byte* /*gap*/) {}
  /// Called when a slab is unmapped, with the number of its gaps that were protected.
  virtual void forget_gaps(std::size_t /*count*/) noexcept {}
  /// Called for a stack whose pages are fresh. `spare` bytes at its low end are not promised to
  /// its user.
  virtual void furnish(Stack& /*stack*/, std::size_t /*spare*/) noexcept {}

 private:
  struct Slot;
  struct Slab;
  struct SizeClass {
    Stack* warm = nullptr;
    List<Slab> slabs_with_room;
    std::size_t slots = 0;  // In all its slabs.
  };

  Slab& add_slab(SizeClass& size_class, std::size_t size);
  Slot& take_cold(Slab& slab, std::size_t size);
  void make_cold(Slot& slot) noexcept;

  const std::size_t gap_;
  const std::size_t warm_limit_;
  std::size_t warm_bytes_ = 0;
  std::size_t in_use_ = 0;
  std::map<std::size_t, SizeClass> classes_;
};

}  // namespace corobook::detail
