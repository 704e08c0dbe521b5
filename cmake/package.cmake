# `cmake --install`, and `cpack` for a .deb and a tarball.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_DATADIR}/cmake/constgrad)
configure_package_config_file(cmake/constgradConfig.cmake.in constgradConfig.cmake INSTALL_DESTINATION ${config_dir}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(constgradConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/constgrad TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/constgradConfig.cmake ${PROJECT_BINARY_DIR}/constgradConfigVersion.cmake cmake/parts.cmake
        DESTINATION ${config_dir})
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME constgrad-${PROJECT_VERSION})
set(CPACK_PACKAGE_CONTACT "The constgrad project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libconstgrad-dev)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74), libxsimd-dev (>= 8.1)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nlohmann-json3-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev")
set(CPACK_PACKAGE_DESCRIPTION "Neural networks and derivatives for fixed architectures, with shapes checked by the compiler.")
include(CPack)
