// One switch, in each of the chapter's ways.
#include "timings.hpp"

int main() { book::print_switch_times(); }
