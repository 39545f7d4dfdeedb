# The linker puts the simulation's stand-in in place of each function that a SUBSTITUTE line names.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(substituted log_message log_warning log_error)
foreach(source ${sources})
  file(STRINGS ${source} lines REGEX "^SUBSTITUTE")
  string(REGEX MATCHALL "[a-z_]+" names "${lines}")
  list(APPEND substituted ${names})
endforeach()
list(TRANSFORM substituted PREPEND "LINKER:--wrap=")

add_executable(simulation ${sources})
# The shared allocator, because the static one would read the simulated clock and so change a seed's course.
target_link_libraries(simulation PRIVATE pawl_api $<$<BOOL:${ALLOCATOR}>:jemalloc>)
target_link_options(simulation PRIVATE ${substituted})

if(PAWL_SANITIZE OR PAWL_COVERAGE)
  add_test(NAME simulation COMMAND simulation --thorough 1-400)
  add_test(NAME simulation_replays COMMAND simulation --twice 301-360)
else()
  set_target_properties(simulation PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
