# What `cmake --install` and `cpack` deliver: the command, the headers, and the library as a shared
# one, so that a program that uses it needs none of its dependencies' headers, nor a CUDA toolkit.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(nearkin_shared SHARED $<TARGET_OBJECTS:nearkin>)
target_compile_features(nearkin_shared PUBLIC cxx_std_20)
target_link_libraries(nearkin_shared PRIVATE nearkin)
# The program may have a CUDA runtime of its own.
target_link_options(nearkin_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nearkin_shared PROPERTIES
  OUTPUT_NAME nearkin EXPORT_NAME nearkin LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The component "bundle" puts the libraries that nearkin needs in a folder of its own. Unlike a
# RUNPATH, an RPATH also serves the libraries that those need.
set(bundle ${CMAKE_INSTALL_LIBDIR}/nearkin)
set_target_properties(nearkin_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${bundle})
set_target_properties(nearkin_shared PROPERTIES INSTALL_RPATH $ORIGIN/nearkin)
foreach(target nearkin_cli nearkin_shared)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS nearkin_cli RUNTIME_DEPENDENCY_SET needed)
install(TARGETS nearkin_shared EXPORT nearkin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nearkin TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)
# The C and C++ runtimes stay the host's, since its GPU drivers are built against them.
install(RUNTIME_DEPENDENCY_SET needed
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s)\\.so"
  LIBRARY DESTINATION ${bundle} COMPONENT bundle EXCLUDE_FROM_ALL)

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/nearkin)
install(EXPORT nearkin NAMESPACE nearkin:: FILE nearkinConfig.cmake DESTINATION ${config})
write_basic_package_version_file(nearkinConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nearkinConfigVersion.cmake DESTINATION ${config})

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The nearkin project")
  set(CPACK_PACKAGE_DESCRIPTION
    "The command and the C++ library, for sparse and dense matrices on GPUs and CPUs.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
  include(CPack)
endif()
