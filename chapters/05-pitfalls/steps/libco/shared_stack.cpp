// A libco program, in C++11: three coroutines take turns on one stack.
#include "co_routine.h"
#include "co_routine_specific.h"

#include <cstdio>

namespace {

struct Tally {
  int turns;
};
CO_ROUTINE_SPECIFIC(Tally, tally)

stShareStack_t* stacks;
const void* first_frame;

void* add_up(void* step) {
  if (first_frame == nullptr) first_frame = __builtin_frame_address(0);
  const char* place = first_frame == __builtin_frame_address(0) ? "the same" : "another";
  for (int sum = 0;;) {
    sum += *static_cast<int*>(step);
    std::printf("turn %d: sum %3d, at %s address\n", ++tally->turns, sum, place);
    co_yield_ct();
  }
}

}  // namespace

int main() {
  stCoRoutineAttr_t attributes;
  attributes.share_stack = stacks = co_alloc_sharestack(1, 128 * 1024);
  int steps[] = {1, 10, 100};
  stCoRoutine_t* routines[3];
  for (int index = 0; index < 3; ++index) {
    co_create(&routines[index], &attributes, add_up, &steps[index]);
  }
  for (int turn = 0; turn < 2; ++turn) {
    for (stCoRoutine_t* routine : routines) co_resume(routine);
  }
  for (stCoRoutine_t* routine : routines) co_release(routine);
}
