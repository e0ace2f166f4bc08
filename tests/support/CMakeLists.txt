add_library(test_support STATIC checks.c copier.c dice.c fixture.c hold.c model.c noise.c process.c
            runner.c shapes.c test_memory.c trial.c workload.c)
if(XFER_HAVE_CUDA)
  target_sources(test_support PRIVATE app_cuda.c test_memory_cuda.c)
endif()
if(XFER_HAVE_OPENCL)
  target_sources(test_support PRIVATE app_opencl.c)
endif()
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
string(REGEX MATCH -fsanitize= sanitized "${CMAKE_C_FLAGS}")
target_compile_definitions(test_support PUBLIC TEST_SANITIZED=$<BOOL:${sanitized}>)
target_link_libraries(test_support PUBLIC xfer::xfer xfer_drivers PkgConfig::cmocka
                      Threads::Threads ${CMAKE_DL_LIBS})

# The program finds libxfer relative to itself, so the build folder can move to another machine.
function(add_driver_test_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE test_support)
  set_target_properties(${target} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
endfunction()

function(add_driver_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" LABEL "COMMAND;ENV")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS ${arg_LABEL} ENVIRONMENT "${arg_ENV}")
endfunction()
