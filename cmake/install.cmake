include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/openvino_like)
install(DIRECTORY include/openvino_like TYPE INCLUDE)
# Every dependency is private, so the exported targets are the whole package.
install(EXPORT openvino_like NAMESPACE openvino_like:: FILE openvino_like-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(openvino_like-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/openvino_like-config-version.cmake DESTINATION ${package_folder})
