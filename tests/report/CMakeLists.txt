add_driver_test_program(report_habits habits.c)

# Runs a habit under XFER_REPORT=1. Its stderr must match SAYS, must not match NEVER, and must not
# hold two reports.
function(add_report_test name habit says)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" NEVER ENV)
  add_driver_test(report.${name} LABEL mock ENV XFER_REPORT=1 ${arg_ENV}
                  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:report_habits> "-DARGS=${habit}"
                          "-DSTDOUT=^$" "-DSTDERR=${says}"
                          -P ${PROJECT_SOURCE_DIR}/tests/tool/expect.cmake)
  set(never "libxfer report.*libxfer report" ${arg_NEVER})
  set_tests_properties(report.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "${never}")
endfunction()

# By these figures the better way costs next to nothing, so a saving is most of the time that the
# bad habit takes, on any machine.
set(dear_calls XFER_PROFILE=call=1e8)
set(dear_pageable XFER_PROFILE=pageable_up=0.01,thread_up=0.01,dma_up=1e4,fresh=1e4)

add_report_test(host warm_up "\nhost on-host +1 .*\nNo advice.\n$" NEVER %
                ENV XFER_DEFAULT_DEVICE=host)
add_report_test(no_device no_device "^libxfer report" NEVER "Advice|context")
add_report_test(off "leak bad" "^$" ENV XFER_DEFAULT_DEVICE=host XFER_REPORT=0)

if(XFER_HAVE_CUDA)
  target_link_libraries(report_habits PRIVATE fake_cuda)
  set(fake XFER_DEFAULT_DEVICE=cuda LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR} FAKE_CUDA_STRICT=1
           FAKE_CUDA_DELAY_US=0 XFER_THREADS=2 XFER_PROFILE=default)

  # The bad habit gets its advice, and the mended one gets none at all.
  function(add_advice_tests habit says)
    add_report_test(${habit}.bad "${habit} bad" "\n- ${says}" ENV ${fake} ${ARGN})
    add_report_test(${habit}.mended ${habit} "\nNo advice.\n$" ENV ${fake} ${ARGN})
  endfunction()

  set(time "[0-9.]+ m?s")
  add_advice_tests(batch "Batch, to save about ${time}" ${dear_calls})
  add_advice_tests(pin "Pin, to save about ${time}[^\n]*4.00 MiB[^\n]*1 range.\n[^\n]*xfer_pin"
                   ${dear_pageable})
  add_advice_tests(overlap "Overlap, to save up to ${time}")
  add_advice_tests(pool "Keep memory, to save about ${time}: pools .pinned. ")
  add_advice_tests(warm_up "Warm up, to move up to ${time}" XFER_STRATEGY=staged)
  add_advice_tests(leak "Leak: 2 buffers, 2.00 MiB[^\n]*\n[^\n]*grid.x1b.2J. 1.00 MiB")

  # On a busy machine the clocks may not be related in time, for some of the spans or for all.
  set(any_time "[0-9.]+ [num]?s")
  add_report_test(spans overlap "\nspan .step. +20 +${any_time} +(>?${any_time}|unknown) +${time}\n"
                  ENV ${fake})
  add_report_test(unrelated_clocks unrelated_clocks
                  "\nspan .step. +1 +${any_time} +unknown +${any_time}\n" ENV ${fake})
  add_report_test(forks forks "\ncuda:0 upload +1 " ENV ${fake})
  add_report_test(threads threads "\ncuda:0 upload +400 +400 KiB " NEVER Overlap ENV ${fake})
  set(upload "\ncuda:. upload +1 +4.00 MiB[^\n]*%.")
  add_report_test(two_devices two_devices "${upload}${upload}" ENV ${fake})
  add_report_test(never_closes never_closes "\none-time: context +1 .*${upload}.*\n- Leak: 2 "
                  ENV ${fake})
endif()

if(XFER_HAVE_OPENCL)
  add_dependencies(report_habits opencl_layer)
  set(layer XFER_DEFAULT_DEVICE=opencl ${opencl_layer_env} ${dear_pageable})
  add_report_test(pin.discrete "pin bad" "\n- Pin, [^\n]*\n[^\n]*XFER_PINNED" NEVER xfer_pin
                  ENV ${layer} OPENCL_LAYER_MODE=discrete)
  add_report_test(pin.integrated "pin bad" "\nopencl:[0-9]+ upload " NEVER "- Pin|%"
                  ENV ${layer} OPENCL_LAYER_MODE=integrated)
endif()
