# libFuzzer targets. To run one for longer: bin/fuzz_views -max_total_time=600
include(CheckCSourceCompiles)
set(fuzzing -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND NOT CMAKE_C_FLAGS MATCHES -fsanitize=)
  list(JOIN fuzzing " " CMAKE_REQUIRED_FLAGS)
  check_c_source_compiles("int LLVMFuzzerTestOneInput(const char *data, unsigned long size)
                           { (void)data; (void)size; return 0; }" XFER_HAVE_LIBFUZZER)
endif()
if(NOT XFER_HAVE_LIBFUZZER)
  message(STATUS "libxfer: the fuzz targets need clang and its libFuzzer, so they are left out")
  # Never built: it gives the linter their compile commands.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL views.c pairs.c settings.c)
  target_link_libraries(fuzz_sources PRIVATE xfer::xfer_static xfer_driver_headers)
  return()
endif()

# The files of core that are under test are built again with the fuzzer's instrumentation, and
# stand in for their copies in the static library.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "CORE;OPTIONS")
  list(TRANSFORM arg_CORE PREPEND ${PROJECT_SOURCE_DIR}/src/core/)
  add_executable(fuzz_${name} ${name}.c ${arg_CORE})
  target_compile_options(fuzz_${name} PRIVATE ${fuzzing} -g)
  target_link_options(fuzz_${name} PRIVATE ${fuzzing})
  target_link_libraries(fuzz_${name} PRIVATE xfer::xfer_static xfer_driver_headers)
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -len_control=0 -timeout=60 ${arg_OPTIONS})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
endfunction()

add_fuzzer(views CORE view/view.c OPTIONS -runs=60000 -max_len=96)
add_fuzzer(pairs CORE view/view.c view/layout.c view/overlap.c OPTIONS -runs=15000 -max_len=96)
add_fuzzer(settings CORE device/config.c policy/figures.c
           OPTIONS -runs=10000 -max_len=200 -dict=${CMAKE_CURRENT_SOURCE_DIR}/settings.dict)
