find_package(PNG 1.6 REQUIRED)

add_library(example_harness STATIC harness.c)
target_link_libraries(example_harness PUBLIC PkgConfig::cmocka PNG::PNG)
target_compile_definitions(example_harness PUBLIC IMAGE_CORRECT="$<TARGET_FILE:image_correct>")
add_dependencies(example_harness image_correct)

add_library(spoil_download MODULE spoil_download.c)
target_link_libraries(spoil_download PRIVATE xfer::xfer ${CMAKE_DL_LIBS})

add_executable(test_example_pixels test_pixels.c)
target_link_libraries(test_example_pixels PRIVATE example_harness xfer::xfer m)

add_executable(test_example_failures test_failures.c)
target_link_libraries(test_example_failures PRIVATE example_harness)
target_compile_definitions(test_example_failures PRIVATE
                           SPOIL_DOWNLOAD="$<TARGET_FILE:spoil_download>")
add_dependencies(test_example_failures spoil_download)

function(add_example_test suite device)
  add_test(NAME example.${suite}.${device} COMMAND test_example_${suite} ${ARGN})
  set_tests_properties(example.${suite}.${device} PROPERTIES LABELS examples TIMEOUT 300
                       ENVIRONMENT XFER_DEFAULT_DEVICE=${device} SKIP_RETURN_CODE 77)
endfunction()

add_example_test(failures host)
add_example_test(pixels host)
if(XFER_HAVE_OPENCL)
  # PoCL starts slowly under a sanitizer, and the stream takes every path that depends on it.
  if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    add_example_test(pixels opencl "the_stream_*")
  else()
    add_example_test(pixels opencl)
  endif()
endif()
# cudart cannot run on the fake driver, so this one alone needs a GPU and skips without one.
get_target_property(definitions image_correct COMPILE_DEFINITIONS)
if(WITH_CUDA IN_LIST definitions)
  add_example_test(pixels cuda "*" --if-present)
endif()
