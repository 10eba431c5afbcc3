# The two libraries that a client opts into: corobook::hooks, and corobook::libco on top of it.
file(GLOB sources CONFIGURE_DEPENDS src/hooks/*.cpp)
corobook_library(corobook_hooks SOURCES ${sources} LINK corobook ${CMAKE_DL_LIBS})
add_library(corobook::hooks ALIAS corobook_hooks)
