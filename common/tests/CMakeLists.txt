set(chapter_number common)
corobook_tests(SOURCES child_test.cpp counters_test.cpp load_test.cpp program_test.cpp
               NEEDS echo-load)

add_test(NAME common-tests/need_packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/need_packages_test.sh)
set_tests_properties(common-tests/need_packages PROPERTIES LABELS common)
