# How the project's own targets are built. None of it reaches a user's targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The runtime looks for plugins beside itself, in the build tree as in an install.
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN)

# Without contraction, and with a parent project's fast math undone, back ends agree bit for bit.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wsign-conversion>"
  "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-fast-math;-ffp-contract=off;-fno-plt>")
if(OVL_WARNINGS_AS_ERRORS)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
if(OVL_SANITIZE)
  set(OVL_SANITIZE_FLAGS -fsanitize=${OVL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${OVL_SANITIZE_FLAGS}>")
  add_link_options(${OVL_SANITIZE_FLAGS})
endif()

# Lets a target include the public headers, and those under src/ as "layer/file.hpp".
function(ovl_use_sources target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
endfunction()

# A shared library that users link as openvino_like::<name>.
function(ovl_add_library name)
  set(target openvino_like_${name})
  add_library(${target} SHARED ${ARGN})
  add_library(openvino_like::${name} ALIAS ${target})
  ovl_use_sources(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${target} PRIVATE
    LINKER:-Bsymbolic-functions,--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(SKBUILD)
    # A wheel holds no links.
    install(TARGETS ${target} LIBRARY NAMELINK_SKIP)
  else()
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION})
    install(TARGETS ${target} EXPORT openvino_like INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endif()
endfunction()

# A plugin, which is built whenever the runtime is, and exports its entry point alone.
function(ovl_add_plugin name)
  set(target openvino_like_${name}_plugin)
  add_library(${target} MODULE ${ARGN})
  ovl_use_sources(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map)
  add_dependencies(openvino_like_runtime ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
