find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# Each numbered file is a program, named without its number.
file(GLOB sources CONFIGURE_DEPENDS [0-9]*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  string(SUBSTRING ${name} 3 -1 name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE constgrad::constgrad constgrad_warnings CLI11::CLI11
                                        nlohmann_json::nlohmann_json ZLIB::ZLIB)
endforeach()

find_library(SNDFILE_LIBRARY sndfile REQUIRED)
target_link_libraries(audio PRIVATE ${SNDFILE_LIBRARY})
