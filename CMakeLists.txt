cmake_minimum_required(VERSION 3.21)
project(constgrad VERSION 0.1.0 LANGUAGES CXX)

# By their headers: conda-forge's Boost headers have no package config, and Debian's for xsimd pulls in an unused library.
find_path(CONSTGRAD_BOOST_DIR boost/hana.hpp REQUIRED)
find_path(CONSTGRAD_XSIMD_DIR xsimd/xsimd.hpp REQUIRED)

add_library(constgrad INTERFACE)
add_library(constgrad::constgrad ALIAS constgrad)
target_include_directories(constgrad INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(constgrad INTERFACE cxx_std_20)
target_include_directories(constgrad SYSTEM INTERFACE ${CONSTGRAD_BOOST_DIR} ${CONSTGRAD_XSIMD_DIR})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(BUILD_TESTING "Build the tests" ON)
option(CONSTGRAD_EXAMPLES "Build the examples" ON)
option(CONSTGRAD_BENCH "Build the benchmarks" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
add_library(constgrad_warnings INTERFACE)
target_compile_options(constgrad_warnings INTERFACE -Wall -Wextra -Wpedantic -Wconversion)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CONSTGRAD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CONSTGRAD_BENCH)
  add_subdirectory(bench)
endif()
