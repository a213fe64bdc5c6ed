find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_executable(openvino_like_tool $<TARGET_OBJECTS:openvino_like_escape> convert.cpp devices.cpp diff.cpp info.cpp
               interruption.cpp main.cpp table.cpp)
ovl_use_sources(openvino_like_tool)
target_link_libraries(openvino_like_tool PRIVATE openvino_like::io CLI11::CLI11 Threads::Threads nlohmann_json::nlohmann_json)
target_compile_definitions(openvino_like_tool PRIVATE OVL_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(openvino_like_tool PROPERTIES OUTPUT_NAME ovl INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS openvino_like_tool)
