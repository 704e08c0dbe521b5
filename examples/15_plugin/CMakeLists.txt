# One shared library with three builds of the model. The last -march on a command line wins.
add_library(effect SHARED dispatch.cpp)
target_compile_options(effect PRIVATE -march=x86-64)
foreach(build "sse2;x86-64" "avx2;x86-64-v3" "avx512;x86-64-v4")
  list(POP_FRONT build name march)
  add_library(effect_${name} OBJECT model.cpp)
  set_target_properties(effect_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Optimised even in a debug build, which would share small functions of the standard library and xsimd.
  target_compile_options(effect_${name} PRIVATE -O2 -march=${march})
  target_compile_definitions(effect_${name} PRIVATE PROCESS=process_${name})
  target_link_libraries(effect_${name} PRIVATE constgrad::constgrad constgrad_warnings)
  target_link_libraries(effect PRIVATE effect_${name})
endforeach()

add_executable(plugin host.cpp)
target_compile_options(plugin PRIVATE -march=x86-64)
target_link_libraries(plugin PRIVATE effect)
set_target_properties(plugin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ..)
