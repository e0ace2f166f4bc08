set(devices host)
set(on_host XFER_DEFAULT_DEVICE=host)
if(XFER_HAVE_CUDA)
  list(APPEND devices fake_cuda)
  set(on_fake_cuda XFER_DEFAULT_DEVICE=cuda FAKE_CUDA_STRICT=1 LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR})
endif()
if(XFER_HAVE_OPENCL)
  list(APPEND devices opencl)
  set(on_opencl XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env} OPENCL_LAYER_MODE=discrete)
endif()

# Registers life.<name>.<device> for each of `devices`.
function(add_life_test name)
  foreach(device IN LISTS devices)
    add_driver_test(life.${name}.${device} LABEL life COMMAND ${ARGN}
                    ENV ${on_${device}} XFER_THREADS=2 XFER_PROFILE=default)
  endforeach()
endfunction()

set(script ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.sh)
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize=thread AND NOT CMAKE_CROSSCOMPILING)
  add_driver_test_program(life_mistakes mistakes.c)
  if(CMAKE_C_FLAGS MATCHES -fsanitize=address)
    add_life_test(mistakes ${script} sanitized $<TARGET_FILE:life_mistakes>)
  else()
    add_life_test(mistakes ${script} plain $<TARGET_FILE:life_mistakes>)
    # Only the program has the sanitizer, as with an installed libxfer.
    add_driver_test_program(life_mistakes_sanitized mistakes.c)
    target_compile_options(life_mistakes_sanitized PRIVATE -fsanitize=address)
    target_link_options(life_mistakes_sanitized PRIVATE -fsanitize=address)
    add_life_test(sanitized_mistakes ${script} sanitized $<TARGET_FILE:life_mistakes_sanitized>)
  endif()
endif()

add_executable(life_unload unload.c)
target_include_directories(life_unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(life_unload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(life_unload xfer)
add_life_test(unload life_unload $<TARGET_FILE:xfer>)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_driver_test_program(life_process process.c statics.cpp)
  # So it needs no C++ library, and links with the C flags, which have the sanitizers.
  set_source_files_properties(statics.cpp PROPERTIES
                              COMPILE_OPTIONS "-fno-exceptions;-fno-threadsafe-statics")
  set_target_properties(life_process PROPERTIES LINKER_LANGUAGE C)
  add_life_test(process life_process)
else()
  message(STATUS "libxfer: no C++ compiler, so exit, fork and signals are only partly tested")
endif()

# The host has no queue to hold up.
list(REMOVE_ITEM devices host)
add_driver_test_program(life_stashes stashes.c)
add_life_test(stashes life_stashes)
