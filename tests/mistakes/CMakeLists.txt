# Each file compiles as it stands, and with MISTAKE defined gives one short error.
file(GLOB cases CONFIGURE_DEPENDS *.cpp)
add_library(twins OBJECT ${cases})
target_link_libraries(twins PRIVATE constgrad::constgrad constgrad_warnings constgrad::io)
target_compile_options(twins PRIVATE -O0)
set_target_properties(twins PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(flags -I${PROJECT_SOURCE_DIR}/include -I${CONSTGRAD_XSIMD_DIR} -I${CONSTGRAD_BOOST_DIR})
foreach(case IN LISTS cases)
  get_filename_component(name ${case} NAME_WE)
  add_test(NAME mistakes/${name}
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${flags}" -DSOURCE=${case}
                   -DMAX_LINES=$<IF:$<STREQUAL:${CMAKE_CXX_COMPILER_ID},GNU>,20,40> -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endforeach()
