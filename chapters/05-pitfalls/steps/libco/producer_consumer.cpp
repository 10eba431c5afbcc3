// A libco program, in C++11: a producer and two consumers, with a queue of two places between them.
#include "co_routine.h"

#include <cstdio>
#include <queue>

namespace {

const int last_job = 6;
const size_t places = 2;

struct Shop {
  std::queue<int> jobs;
  stCoCond_t* not_empty = co_cond_alloc();
  stCoCond_t* not_full = co_cond_alloc();
  int done = 0;
} shop;

void* produce(void* /*nothing*/) {
  for (int job = 1; job <= last_job; ++job) {
    while (shop.jobs.size() == places) co_cond_timedwait(shop.not_full, -1);
    shop.jobs.push(job);
    co_cond_signal(shop.not_empty);
  }
  return nullptr;
}

void* consume(void* name) {
  co_enable_hook_sys();
  for (;;) {
    while (shop.jobs.empty()) co_cond_timedwait(shop.not_empty, -1);
    std::printf("%s takes job %d\n", static_cast<const char*>(name), shop.jobs.front());
    shop.jobs.pop();
    co_cond_signal(shop.not_full);
    poll(nullptr, 0, 5);  // This is how a libco program sleeps.
    ++shop.done;
  }
}

int stop_when_done(void* /*nothing*/) { return shop.done == last_job ? -1 : 0; }

}  // namespace

int main() {
  char first[] = "A";
  char second[] = "B";
  stCoRoutine_t* routines[3];
  co_create(&routines[0], nullptr, consume, first);
  co_create(&routines[1], nullptr, consume, second);
  co_create(&routines[2], nullptr, produce, nullptr);
  for (stCoRoutine_t* routine : routines) co_resume(routine);
  co_eventloop(co_get_epoll_ct(), stop_when_done, nullptr);

  for (stCoRoutine_t* routine : routines) co_release(routine);
  co_cond_free(shop.not_empty);
  co_cond_free(shop.not_full);
  std::printf("%d jobs done\n", shop.done);
}
