# The manual's code is cut out of its pages, afresh whenever one of them changes.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md
     ${PROJECT_SOURCE_DIR}/examples/*.md ${PROJECT_SOURCE_DIR}/examples/*/*.md)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/xfer/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} ${headers} extract.awk)

set(blocks ${CMAKE_CURRENT_BINARY_DIR}/blocks)
file(REMOVE_RECURSE ${blocks})
file(MAKE_DIRECTORY ${blocks})
execute_process(COMMAND awk -f ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk ${pages} ${headers}
                WORKING_DIRECTORY ${blocks} COMMAND_ERROR_IS_FATAL ANY)

set(sources main.c memory.c reference.c surroundings.c)
set(devices host)
set(on_host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_CUDA)
  list(APPEND sources cuda.c)
  list(APPEND devices fake_cuda)
  set(on_fake_cuda XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1 LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
if(XFER_HAVE_OPENCL)
  list(APPEND sources opencl.c)
  foreach(disguise discrete integrated)
    list(APPEND devices opencl_${disguise})
    set(on_opencl_${disguise} XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env}
                              OPENCL_LAYER_MODE=${disguise})
  endforeach()
endif()
add_driver_test_program(test_docs ${sources})
target_include_directories(test_docs PRIVATE ${blocks})

file(GLOB programs ${blocks}/*.c)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM program)
  add_executable(docs_${program} ${source})
  target_link_libraries(docs_${program} PRIVATE xfer::xfer)
  foreach(device IN LISTS devices)
    add_driver_test(docs.${program}.${device} LABEL docs COMMAND docs_${program} ENV ${on_${device}})
  endforeach()
endforeach()
foreach(device IN LISTS devices)
  add_driver_test(docs.blocks.${device} LABEL docs COMMAND test_docs ENV ${on_${device}})
endforeach()

# Each is a function in check.sh.
set(checks blocks_are_run links names)
if(XFER_BUILD_TOOLS AND XFER_HAVE_CUDA AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND checks commands)
  set(for_commands XFER=$<TARGET_FILE:xfer_tool> ${on_fake_cuda})
endif()
foreach(check IN LISTS checks)
  add_driver_test(docs.${check} LABEL docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${pages}
                  ENV SOURCE=${PROJECT_SOURCE_DIR} BLOCKS=${blocks} ${for_${check}})
endforeach()
