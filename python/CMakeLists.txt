find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  nearkin_stop_for("Python with its headers" python)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(nearkin_python STABLE_ABI NB_SUPPRESS_WARNINGS
  module/arrays.cpp module/files.cpp module/graph.cpp module/graphs.cpp module/module.cpp
  module/ops.cpp module/parts.cpp module/waiting.cpp
  module/clusters.cpp module/command.cpp module/extras.cpp)
target_include_directories(nearkin_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_source_files_properties(module/command.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
target_compile_definitions(nearkin_python PRIVATE NEARKIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearkin_python PRIVATE nearkin nearkin_commands fmt::fmt)
# Other modules in the process have CUDA runtimes of their own.
target_link_options(nearkin_python PRIVATE LINKER:--exclude-libs,ALL)

# With links to the sources beside the module, this folder of the build can go on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/nearkin)
set_target_properties(nearkin_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS nearkin/*.py*)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(nearkin_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS nearkin_python DESTINATION nearkin COMPONENT python)
endif()
