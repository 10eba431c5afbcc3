# Most of an unoptimised compile goes on the standard headers. With COROBOOK_PRECOMPILE the book's
# programs and libraries share a precompiled copy. It is off by default, as it would hide a missing #include.
option(COROBOOK_PRECOMPILE "Precompile the standard headers, for faster debug builds" OFF)

if(COROBOOK_PRECOMPILE)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/precompiled.cpp CONTENT "int main() {}\n")
  add_executable(corobook_precompiled ${CMAKE_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(corobook_precompiled PRIVATE Threads::Threads)
  # The libraries are position-independent, which takes a copy of its own.
  add_library(corobook_precompiled_pic STATIC ${CMAKE_BINARY_DIR}/precompiled.cpp)
  set_target_properties(corobook_precompiled_pic PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(corobook_precompiled_pic PRIVATE Threads::Threads)
  foreach(target corobook_precompiled corobook_precompiled_pic)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <atomic> <chrono> <condition_variable> <coroutine> <deque> <functional>
      <map> <memory> <mutex> <optional> <random> <span> <string> <system_error> <thread> <vector>)
  endforeach()
endif()

# A precompiled header fits only code that has the same options, so a target that sets any of its
# own goes without.
function(corobook_share_precompiled_headers target)
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(usual_options corobook_precompiled COMPILE_OPTIONS)
  get_target_property(definitions ${target} COMPILE_DEFINITIONS)
  get_target_property(link_time ${target} INTERPROCEDURAL_OPTIMIZATION)
  if(NOT options STREQUAL usual_options OR definitions MATCHES "(^|;)_" OR link_time)
    return()
  endif()
  target_precompile_headers(${target} REUSE_FROM corobook_precompiled)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(own_options ${source} COMPILE_OPTIONS)
    get_source_file_property(own_definitions ${source} COMPILE_DEFINITIONS)
    if(own_options OR own_definitions)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()
