# A project of someone else's. FROM says how it gets constgrad: "package", a git URL, or a folder.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

if(FROM STREQUAL "package")
  find_package(constgrad 0.1 REQUIRED COMPONENTS io threads)
elseif(FROM MATCHES "://")
  include(FetchContent)
  FetchContent_Declare(constgrad GIT_REPOSITORY ${FROM} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(constgrad)
else()
  add_subdirectory(${FROM} constgrad)
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE constgrad::constgrad constgrad::io constgrad::threads)
