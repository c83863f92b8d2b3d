# Says which back ends the build has and why it lacks the others, as the last thing that configuring
# does, and again as the last thing that building does.

# Appends to `result` the programs and libraries that `folder` and its subfolders build by default.
function(nearkin_list_targets folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(is_excluded ${target} EXCLUDE_FROM_ALL)
    if(NOT is_excluded)
      list(APPEND ${result} ${target})
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    nearkin_list_targets(${subfolder} ${result})
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

function(nearkin_summarize)
  if(NEARKIN_HAS_CUDA)
    list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
    set(cuda "built with CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
    string(APPEND cuda " for the architectures ${architectures}")
    set(driver_for_12 525)
    set(driver_for_13 580)
    if(DEFINED driver_for_${CUDAToolkit_VERSION_MAJOR})
      string(APPEND cuda "; it needs NVIDIA's driver ${driver_for_${CUDAToolkit_VERSION_MAJOR}} or later")
    endif()
  else()
    set(cuda "left out, because ${NEARKIN_WHY_NO_CUDA}")
  endif()
  string(CONCAT summary
    "The back ends of nearkin ${PROJECT_VERSION}:\n"
    "  cpu     built\n"
    "  cuda    ${cuda}\n"
    "  opencl  built; it needs an OpenCL loader and driver at run time")
  message(STATUS "${summary}")

  set(file ${PROJECT_BINARY_DIR}/backends.txt)
  file(WRITE ${file} "${summary}\n")
  set(everything "")
  nearkin_list_targets(${PROJECT_SOURCE_DIR} everything)
  add_custom_target(nearkin_summary ALL COMMAND ${CMAKE_COMMAND} -E cat ${file}
    COMMENT "Finished" VERBATIM)
  add_dependencies(nearkin_summary ${everything})
endfunction()

nearkin_summarize()
