execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

nanobind_add_module(openvino_like_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN openvino_like
  allocators.cpp
  arguments.cpp
  buffers.cpp
  devices.cpp
  dlpack.cpp
  element_types.cpp
  errors.cpp
  files.cpp
  module.cpp
  operations.cpp
  tensor.cpp
  tensor_list.cpp
  values.cpp
  views.cpp)
target_compile_options(nanobind-static PRIVATE -w)
ovl_use_sources(openvino_like_python)
target_link_libraries(openvino_like_python PRIVATE openvino_like::io)
target_compile_definitions(openvino_like_python PRIVATE OVL_VERSION="${PROJECT_VERSION}")
target_compile_options(openvino_like_python PRIVATE $<$<CONFIG:Release>:-O2>)

# The build tree holds the whole package, for PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/openvino_like)
set_target_properties(openvino_like_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
foreach(file IN ITEMS __init__.py __main__.py errors.py py.typed typing.py)
  configure_file(openvino_like/${file} ${package}/${file} COPYONLY)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

# Making the stubs imports the module, which a plain interpreter cannot do under a sanitiser.
if(NOT OVL_SANITIZE)
  nanobind_add_stub(openvino_like_stubs MODULE openvino_like._native OUTPUT ${package}/_native.pyi
                    PYTHON_PATH ${PROJECT_BINARY_DIR}/python DEPENDS openvino_like_python)
endif()

if(SKBUILD)
  install(TARGETS openvino_like_python LIBRARY DESTINATION .)
  install(FILES ${package}/_native.pyi DESTINATION .)
endif()
