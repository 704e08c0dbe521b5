find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_library(test_support OBJECT support/allocations.cpp)
target_include_directories(test_support PUBLIC . ../bench ../examples)
target_compile_definitions(test_support PUBLIC CONSTGRAD_CATCH_VERSION=${Catch2_VERSION_MAJOR}
                                               CONSTGRAD_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  target_compile_definitions(test_support PRIVATE CONSTGRAD_SANITIZED)
endif()
target_link_libraries(test_support PUBLIC constgrad::constgrad constgrad_warnings constgrad::io
                                          constgrad::threads Threads::Threads ZLIB::ZLIB)
if(Catch2_VERSION_MAJOR EQUAL 2)
  target_sources(test_support PRIVATE support/main.cpp)
  set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_link_libraries(test_support PUBLIC Catch2::Catch2)
else()
  target_link_libraries(test_support PUBLIC Catch2::Catch2WithMain)
endif()

add_executable(export_for_pytorch pytorch/export_for_pytorch.cpp)
target_include_directories(export_for_pytorch PRIVATE .)
target_compile_options(export_for_pytorch PRIVATE -O0)
target_link_libraries(export_for_pytorch PRIVATE constgrad::constgrad constgrad_warnings constgrad::io)
add_custom_command(OUTPUT exported.hpp edges.hpp COMMAND export_for_pytorch ${CMAKE_CURRENT_BINARY_DIR} DEPENDS export_for_pytorch)
add_custom_target(exported_headers DEPENDS exported.hpp)

# One program, and one test for each of its files.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
set(CONSTGRAD_TEST_FILTER "." CACHE STRING "Build only the test files that match this regular expression")
list(FILTER sources INCLUDE REGEX "${CONSTGRAD_TEST_FILTER}")
add_executable(tests ${sources})
add_dependencies(tests exported_headers)
target_include_directories(tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tests PRIVATE test_support)
target_precompile_headers(tests PRIVATE support/testing.hpp)
# These check passes and not kernels, and have many small graphs that would take long to optimise.
set_source_files_properties(graph/rows_test.cpp autograd/agreement_test.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                                                       SKIP_PRECOMPILE_HEADERS ON)
# A precompiled header loses the pragmas that silence g++ 12's own AVX-512 intrinsics.
target_compile_options(tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
foreach(source IN LISTS sources)
  get_filename_component(file ${source} NAME_WE)
  add_test(NAME ${source} COMMAND tests --filenames-as-tags "[#${file}]")
  set_tests_properties(${source} PROPERTIES PASS_REGULAR_EXPRESSION "All tests passed" FAIL_REGULAR_EXPRESSION "Sanitizer")
endforeach()

if(CONSTGRAD_MPI)
  add_executable(ranks parallel/ranks.cpp)
  target_link_libraries(ranks PRIVATE test_support constgrad::mpi)
  add_test(NAME parallel/ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/parallel/mpirun $<TARGET_FILE:ranks>)
  set_tests_properties(parallel/ranks PROPERTIES TIMEOUT 120 PROCESSORS 2)

  add_executable(mpi_lifetime parallel/mpi_lifetime.cpp)
  target_compile_options(mpi_lifetime PRIVATE -O0)
  target_link_libraries(mpi_lifetime PRIVATE constgrad::mpi constgrad_warnings)
  foreach(story several_teams outlived_by_global started_by_user failing_calls one_rank_throws one_rank_exits)
    add_test(NAME parallel/${story} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/parallel/mpirun $<TARGET_FILE:mpi_lifetime> ${story})
    set_tests_properties(parallel/${story} PROPERTIES TIMEOUT 60 PROCESSORS 2)
  endforeach()
  # These end the job. To hang instead is the failure.
  set_tests_properties(parallel/one_rank_throws parallel/one_rank_exits PROPERTIES PASS_REGULAR_EXPRESSION "rank 1 leaves")
endif()

if(CONSTGRAD_CUDA)
  add_executable(gpu cuda/gpu.cu)
  target_compile_options(gpu PRIVATE -Werror=all-warnings)
  target_link_libraries(gpu PRIVATE constgrad::cuda)
  add_test(NAME cuda/gpu COMMAND gpu)
  set_tests_properties(cuda/gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(smoke platforms/smoke.cpp)
target_link_libraries(smoke PRIVATE constgrad::constgrad constgrad_warnings)
add_test(NAME platforms/smoke COMMAND smoke)

# .ci/ builds these with flags of their own. They stand here for editors and clang-tidy.
add_library(built_elsewhere OBJECT EXCLUDE_FROM_ALL package/train.cpp platforms/broad.cpp platforms/mixed.cpp
                                                    platforms/mixed_exceptions.cpp platforms/no_exceptions.cpp
                                                    platforms/shared_model.cpp)
target_compile_definitions(built_elsewhere PRIVATE SIDE=0)
target_link_libraries(built_elsewhere PRIVATE constgrad::io constgrad::threads)

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_executable(load_fuzzer EXCLUDE_FROM_ALL fuzz/load_fuzzer.cpp)
  target_compile_options(load_fuzzer PRIVATE -O1 -fsanitize=fuzzer)
  target_link_libraries(load_fuzzer PRIVATE constgrad::constgrad constgrad::io -fsanitize=fuzzer)
endif()

# What the compiler says does not depend on the sanitizers.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=")
  add_subdirectory(docs)
  add_subdirectory(mistakes)
endif()
