# The primers' programs, the programs that the site's views replay, and the checks of the text.
set(primers ${COROBOOK_ROOT}/docs/primers)
corobook_executable(primer-assembly SOURCES ${primers}/assembly.cpp ${primers}/functions.cpp
                    FOLDER steps)
corobook_executable(primer-atomics SOURCES ${primers}/atomics.cpp FOLDER steps)
if(NOT BUILD_TESTING)
  return()
endif()
add_test(NAME primer-assembly COMMAND primer-assembly)
add_test(NAME primer-atomics COMMAND primer-atomics)
set_tests_properties(primer-assembly primer-atomics PROPERTIES LABELS book TIMEOUT 120)

# The text shows an ordinary build, so other builds leave it unchecked.
if(COROBOOK_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

# A debugger steps through the first, a line at a time. The second reads the loop's private parts.
corobook_executable(record-machine SOURCES recorders/machine.cpp FOLDER views)
target_include_directories(record-machine PRIVATE ${COROBOOK_ROOT}/chapters/02-state-machine)
target_compile_options(record-machine PRIVATE -O0 -gdwarf-4)
corobook_executable(record-loop SOURCES recorders/loop.cpp LINK corobook_03 FOLDER views)
target_compile_options(record-loop PRIVATE -O0 -fno-access-control)
add_custom_target(recorders)
add_dependencies(recorders record-machine record-loop)
include(recorders/switch.cmake)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "The book's listings will not be checked: that needs Python 3.9")
  return()
endif()
set(python ${Python3_EXECUTABLE} -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME book/text COMMAND ${python} ${here}/refresh.py --check --run
                                --build ${CMAKE_BINARY_DIR})
add_test(NAME book/recordings COMMAND ${python} ${here}/record_views.py --check ${CMAKE_BINARY_DIR})
add_test(NAME book/refresh COMMAND ${python} -m unittest tests.test_refresh WORKING_DIRECTORY ${here})
set_tests_properties(book/text book/recordings book/refresh PROPERTIES LABELS book TIMEOUT 300)
