// Waiting, and the loop that ends the waits.
#include "routine.hpp"

#include <corobook/detail/environment.hpp>
#include <corobook/detail/loop.hpp>
#include <corobook/detail/wake_list.hpp>

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>

namespace corobook::libco {
namespace {

using namespace detail;

// An epoll instance that is made when it is needed, and so can be dropped after fork().
class RenewablePoller final : public Poller {
 public:
  std::error_code watch(int fd, std::uint32_t events, std::uint64_t tag, bool again) override {
    return epoll_->watch(fd, events, tag, again);
  }
  void forget(int fd) override { epoll_->forget(fd); }
  std::span<const epoll_event> wait(int timeout_ms) override {
    if (!epoll_) return {};
    return epoll_->wait(ticks && timeout_ms != 0 ? 1 : timeout_ms);
  }
  void interrupt() noexcept override {
    if (epoll_) epoll_->interrupt();
  }

  void open() {
    if (!epoll_) epoll_.emplace();
  }
  void drop() noexcept { epoll_.reset(); }

  bool ticks = false;  // Whether no sleep may be longer than a millisecond.

 private:
  std::optional<EpollPoller> epoll_;
};

}  // namespace
}  // namespace corobook::libco

using namespace corobook::libco;

struct stCoEpoll_t {
  Clock clock;
  RenewablePoller poller;
  Loop loop{clock, poller};
  List<Waiter> polling;   // The waits for descriptors.
  List<Waiter> sleeping;  // The waits that only a deadline can end.
  bool is_running = false;
  std::shared_ptr<stCoEpoll_t> self;  // The thread's share in it.
  std::atomic<bool> thread_has_ended{false};
};

namespace corobook::libco {
namespace {

constinit thread_local stCoEpoll_t* thread_loop = nullptr;

// The child must not share its parent's epoll instance. Those who wait for a descriptor are woken,
// find that it is not ready, and register it with the new one.
void renew_after_fork() {
  if (thread_loop == nullptr) return;
  thread_loop->poller.drop();
  WakeList().add_all(thread_loop->polling, Outcome::ready);
}

void leave_loop(void* /*value*/) {
  const auto last = std::move(std::exchange(thread_loop, nullptr)->self);
  last->thread_has_ended.store(true);
}

// A key's destructor does not run for the main thread, whose static objects may own coroutines.
stCoEpoll_t& need_loop() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, leave_loop);
    ::pthread_atfork(nullptr, nullptr, renew_after_fork);
    return made;
  }();
  if (thread_loop == nullptr) {
    const auto made = std::make_shared<stCoEpoll_t>();
    made->self = made;
    ::pthread_setspecific(key, thread_loop = made.get());
  }
  return *thread_loop;
}

void resume_waiter(Task& task) {
  task.change_to(State::done);
  stCoRoutine_t* routine = static_cast<Wait&>(task).routine;
  if (routine != nullptr) return routine->block->resume();  // It deletes the wait.
  delete &static_cast<Wait&>(task);
}

stCoCond_t& checked(stCoCond_t* cond) {
  if (cond == nullptr) throw_misuse("a co_cond_ call was given a null pointer");
  return *cond;
}

}  // namespace

Wait::Wait(stCoRoutine_t& its_routine, std::span<const pollfd> its_descriptors)
    : Task(resume_waiter), routine(&its_routine), descriptors(its_descriptors) {}

}  // namespace corobook::libco

int stCoRoutine_t::wait_in(List<Waiter>& queue, std::span<pollfd> descriptors, TimePoint deadline) {
  stCoEpoll_t& events = need_loop();
  events.poller.open();
  Wait& task = *(waiting = new Wait(*this, descriptors));
  home = std::this_thread::get_id();
  task.events = events.self;
  task.loop = &events.loop;
  task.change_to(State::ready);
  task.change_to(State::running);
  task.begin_wait(WaitReason::descriptors);
  queue.push_back(task.waiter);
  task.descriptors.enlist(task);
  events.loop.set_deadline(task, deadline);

  CoroutineBlock::suspend();

  const Outcome outcome = task.outcome.load();
  const int error = task.descriptors.result(descriptors, outcome).value();
  drop_wait();
  return error == 0 && outcome == Outcome::pending ? EINTR : error;  // co_resume() came first.
}

void stCoRoutine_t::drop_wait() noexcept {
  Wait* task = std::exchange(waiting, nullptr);
  if (task == nullptr) return;
  if (task->waiter.linked()) task->waiter.unlink();
  task->descriptors.delist();
  task->loop->clear_deadline(*task);
  if (task->claim(Outcome::cancelled) || task->state() == State::done) {
    delete task;
  } else {
    task->routine = nullptr;  // It is queued, and the loop will delete it.
  }
}

bool stCoRoutine_t::is_expected() const noexcept {
  return waiting != nullptr && !waiting->events->thread_has_ended.load();
}

int stCoRoutine_t::wait(std::span<pollfd> descriptors, TimePoint deadline) {
  stCoEpoll_t& events = need_loop();
  return wait_in(descriptors.empty() ? events.sleeping : events.polling, descriptors, deadline);
}

// offload() needs a fiber and the pool of a run(), and here there is neither.
void stCoRoutine_t::offload(std::function<void()> job) {
  static constinit std::atomic<int> threads{0};
  constexpr int most_threads = 32;
  while (threads.load() >= most_threads) yield();
  errand = std::make_shared<Errand>();
  errand->job = std::move(job);
  errand->doorbell.reset(::eventfd(0, EFD_CLOEXEC));
  if (!errand->doorbell) throw_error(last_error(), "cannot make an eventfd for a name look-up");
  std::thread([shared = errand] {
    std::exchange(shared->job, nullptr)();
    --threads;
    shared->done.store(true);
    ::eventfd_write(shared->doorbell.get(), 1);
  }).detach();
  ++threads;
  pollfd doorbell{errand->doorbell.get(), POLLIN, 0};
  while (!errand->done.load()) wait({&doorbell, 1}, never);
  errand.reset();
}

stCoEpoll_t* co_get_epoll_ct() { return &need_loop(); }

void co_eventloop(stCoEpoll_t* loop, pfn_co_eventloop_t callback, void* arg) {
  if (loop != &need_loop()) throw_misuse("co_eventloop() needs this thread's co_get_epoll_ct()");
  if (loop->is_running) throw_misuse("co_eventloop() cannot be called inside co_eventloop()");
  struct Running {
    ~Running() {
      loop.is_running = false;
      block.hooked = was_hooked;
    }
    stCoEpoll_t& loop;
    ControlBlock& block;
    bool was_hooked = std::exchange(block.hooked, false);  // The loop's own calls must block.
  } const running{*loop, *this_thread().current};
  loop->is_running = true;
  loop->poller.ticks = callback != nullptr;
  do {
    loop->poller.open();
    loop->loop.turn();
  } while (callback == nullptr || callback(arg) != -1);
}

int co_poll(stCoEpoll_t* /*loop*/, pollfd* fds, nfds_t count, int timeout_ms) {
  stCoRoutine_t* routine = running_routine();
  if (routine == nullptr) return ::poll(fds, count, timeout_ms);
  return corobook::hooks::poll_with(*routine, fds, count, timeout_ms);
}

stCoCond_t* co_cond_alloc() { return new stCoCond_t; }

int co_cond_free(stCoCond_t* cond) {
  if (cond == nullptr) return 0;
  while (Waiter* waiter = cond->waiters.pop_front()) need_loop().sleeping.push_back(*waiter);
  delete cond;
  return 0;
}

int co_cond_signal(stCoCond_t* cond) {
  WakeList().add_first(checked(cond).waiters, Outcome::ready);
  return 0;
}

int co_cond_broadcast(stCoCond_t* cond) {
  WakeList().add_all(checked(cond).waiters, Outcome::ready);
  return 0;
}

int co_cond_timedwait(stCoCond_t* cond, int timeout_ms) {
  stCoRoutine_t* routine = running_routine();
  if (routine == nullptr) throw_misuse("the main coroutine cannot wait in co_cond_timedwait()");
  const TimePoint deadline =
      timeout_ms > 0 ? corobook::now() + std::chrono::milliseconds(timeout_ms) : never;
  routine->wait_in(checked(cond).waiters, {}, deadline);
  return 0;
}
