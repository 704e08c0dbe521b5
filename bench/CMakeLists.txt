find_package(benchmark REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)

add_library(bench_common INTERFACE)
target_include_directories(bench_common INTERFACE . ../examples)
target_link_libraries(bench_common INTERFACE constgrad::constgrad constgrad_warnings Eigen3::Eigen)
# g++ 12 warns inside its own AVX-512 intrinsics when Eigen uses them.
target_compile_options(bench_common INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)

# The second build of the Eigen baseline takes another namespace, so that the linker keeps the two apart.
add_library(bench_openblas OBJECT mlp/eigen.cpp)
target_compile_definitions(bench_openblas PRIVATE EIGEN_USE_BLAS Eigen=EigenOnBlas)
target_link_libraries(bench_openblas PUBLIC bench_common BLAS::BLAS)

add_executable(bench main.cpp mlp/constgrad.cpp mlp/dynamic.cpp mlp/eigen.cpp training.cpp
                     transformers.cpp sequences.cpp derivatives.cpp)
target_compile_definitions(bench PRIVATE BENCH_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers")
target_link_libraries(bench PRIVATE bench_openblas benchmark::benchmark nlohmann_json::nlohmann_json)
