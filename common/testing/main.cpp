// The main() of every test program. Tests crash child processes on purpose, so doctest must leave
// the signal handlers alone.
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
