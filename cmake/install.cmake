include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/openvino_like)
install(DIRECTORY include/openvino_like TYPE INCLUDE)
# Every dependency is private, so the exported targets are the whole package.
install(EXPORT openvino_like NAMESPACE openvino_like:: FILE openvino_like-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(openvino_like-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/openvino_like-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that an install can move.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(OVL_BUILD_IO)
  set(pc_io " -lopenvino_like_io")
endif()
configure_file(cmake/openvino_like.pc.in openvino_like.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/openvino_like.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The openvino_like project")
  set(CPACK_PACKAGE_DESCRIPTION "Tensors, allocators and data movement in C++20, with CPU and CUDA plugins.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_PACKAGE_NAME openvino-like)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
