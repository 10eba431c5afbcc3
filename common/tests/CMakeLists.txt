set(chapter_number common)
corobook_tests(SOURCES child_test.cpp counters_test.cpp load_test.cpp program_test.cpp
               NEEDS echo-load)
