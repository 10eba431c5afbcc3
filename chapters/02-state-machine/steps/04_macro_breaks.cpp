// Where the macro breaks. Two faults compile and give wrong answers. A third does not compile:
// define LOCAL_ACROSS_SUSPEND to see the message.

#include "resumable.hpp"

#include <cstdio>
#include <string>

namespace {

// Each of these is meant to give 1, 2, 3 and then 0 for ever.

class CountsInMember {
 public:
  int resume() {
    BEGIN_RESUMABLE;
    for (count_ = 1; count_ <= 3; ++count_) SUSPEND(count_);
    END_RESUMABLE;
    return 0;
  }

 private:
  int line_ = 0;
  int count_ = 0;
};

class CountsInLocal {
 public:
  int resume() {
    int count = 1;
    BEGIN_RESUMABLE;
    for (; count <= 3; ++count) SUSPEND(count);
    END_RESUMABLE;
    return 0;
  }

 private:
  int line_ = 0;
};

class SuspendsInSwitch {
 public:
  int resume() {
    BEGIN_RESUMABLE;
    for (count_ = 1; count_ <= 3; ++count_) {
      switch (count_) {
        default: SUSPEND(count_);
      }
    }
    END_RESUMABLE;
    return 0;
  }

 private:
  int line_ = 0;
  int count_ = 0;
};

#ifdef LOCAL_ACROSS_SUSPEND
struct DeclaresALocal {
  int line_ = 0;
  int resume() {
    BEGIN_RESUMABLE;
    for (int count = 1; count <= 3; ++count) SUSPEND(count);
    END_RESUMABLE;
    return 0;
  }
};
#endif

template <class Counter>
std::string five_resumes(const char* title) {
  Counter counter;
  std::string results;
  for (int i = 0; i < 5; ++i) results += std::to_string(counter.resume()) + " ";
  results.pop_back();
  std::printf("%-26s %s\n", title, results.c_str());
  return results;
}

}  // namespace

int main() {
  const bool right = five_resumes<CountsInMember>("count in a member") == "1 2 3 0 0";
  const bool forgets = five_resumes<CountsInLocal>("count in a local") == "1 2 2 2 2";
  const bool gets_lost = five_resumes<SuspendsInSwitch>("SUSPEND inside a switch") == "1 0 0 0 0";
  return right && forgets && gets_lost ? 0 : 1;
}
