find_package(PNG 1.6 REQUIRED)

add_library(spoil_download MODULE spoil_download.c)
target_link_libraries(spoil_download PRIVATE xfer::xfer ${CMAKE_DL_LIBS})

add_library(example_harness STATIC harness.c)
target_link_libraries(example_harness PUBLIC PkgConfig::cmocka PNG::PNG xfer::xfer m)
target_compile_definitions(example_harness PRIVATE SPOIL_DOWNLOAD="$<TARGET_FILE:spoil_download>")
add_dependencies(example_harness spoil_download)

function(add_example_suite suite example)
  add_executable(test_example_${suite} test_${suite}.c)
  target_link_libraries(test_example_${suite} PRIVATE example_harness)
  target_compile_definitions(test_example_${suite} PRIVATE EXAMPLE="$<TARGET_FILE:${example}>")
  add_dependencies(test_example_${suite} ${example})
endfunction()

add_example_suite(failures image_correct)
add_example_suite(pixels image_correct)
add_example_suite(volume volume_step)

function(add_example_test suite device)
  add_test(NAME example.${suite}.${device} COMMAND test_example_${suite} ${ARGN})
  set_tests_properties(example.${suite}.${device} PROPERTIES LABELS examples TIMEOUT 300
                       ENVIRONMENT XFER_DEFAULT_DEVICE=${device} SKIP_RETURN_CODE 77)
endfunction()

add_example_test(failures host)
add_example_test(pixels host)
add_example_test(volume host "refuses_*")
if(XFER_HAVE_OPENCL)
  # PoCL starts slowly under a sanitizer, and the stream takes every path that depends on it.
  if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    add_example_test(pixels opencl "the_stream_*")
  else()
    add_example_test(pixels opencl)
  endif()
  add_example_test(volume opencl "the_*")
endif()
# cudart cannot run on the fake driver, so these alone need a GPU and skip without one.
get_target_property(definitions image_correct COMPILE_DEFINITIONS)
if(WITH_CUDA IN_LIST definitions)
  add_example_test(pixels cuda "*" --if-present)
  add_example_test(volume cuda "the_*" --if-present)
endif()
