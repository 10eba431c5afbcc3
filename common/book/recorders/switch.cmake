# A debugger steps through the x86-64 switch, an instruction at a time, as it is when optimised.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT COROBOOK_UCONTEXT)
  corobook_executable(record-switch SOURCES recorders/switch.cpp LINK corobook_04 FOLDER views)
  target_compile_options(record-switch PRIVATE -O2 -g0 -fcf-protection=none)
  add_dependencies(recorders record-switch)
endif()
