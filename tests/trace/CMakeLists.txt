find_program(XFER_PYTHON python3)
if(NOT XFER_PYTHON OR CMAKE_CROSSCOMPILING)
  message(STATUS "libxfer: no Python to run them, so trace files and JSON are not tested")
  return()
endif()

add_executable(trace_scenario scenario.c)
target_link_libraries(trace_scenario PRIVATE xfer::xfer Threads::Threads)
set_target_properties(trace_scenario PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

function(add_trace_test name tests)
  add_driver_test(trace.${name} LABEL trace ENV ${ARGN}
                  COMMAND ${XFER_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py
                          $<TARGET_FILE:trace_scenario> ${tests})
endfunction()

add_trace_test(files Files XFER_DEFAULT_DEVICE=host)
add_trace_test(host Device XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_OPENCL)
  add_dependencies(trace_scenario opencl_layer)
  add_trace_test(opencl Device XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env}
                 OPENCL_LAYER_MODE=discrete)
endif()
if(XFER_HAVE_CUDA)
  add_dependencies(trace_scenario fake_cuda)
  add_trace_test(fake_cuda Device XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1
                 LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
if(XFER_HAVE_CUDA AND EXISTS ${XFER_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  add_library(nvtx_tool MODULE nvtx_tool.c)
  target_include_directories(nvtx_tool SYSTEM PRIVATE ${XFER_CUDA_INCLUDE_DIR})
  target_compile_options(nvtx_tool PRIVATE -Wno-cast-function-type)
  add_trace_test(nvtx Nvtx XFER_DEFAULT_DEVICE=host NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_tool>)
endif()
