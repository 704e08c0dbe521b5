find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)

# Each numbered file is a program, named without its number.
file(GLOB sources CONFIGURE_DEPENDS [0-9]*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  string(SUBSTRING ${name} 3 -1 name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE constgrad::constgrad constgrad_warnings CLI11::CLI11
                                        constgrad::io ZLIB::ZLIB)
endforeach()

find_library(SNDFILE_LIBRARY sndfile REQUIRED)
target_link_libraries(audio PRIVATE ${SNDFILE_LIBRARY})

foreach(name names translate)
  if(CONSTGRAD_MPI)
    target_compile_definitions(${name} PRIVATE EXAMPLE_MPI)
    target_link_libraries(${name} PRIVATE constgrad::mpi)
  else()
    target_link_libraries(${name} PRIVATE constgrad::threads)
  endif()
endforeach()

add_executable(firmware_host 14_firmware/host.cpp)
target_link_libraries(firmware_host PRIVATE constgrad::io constgrad_warnings)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(15_plugin)
endif()
