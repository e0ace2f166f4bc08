add_executable(test_bench_logic test_logic.c)
target_link_libraries(test_bench_logic PRIVATE xfer_bench PkgConfig::cmocka)
add_test(NAME tool.logic COMMAND test_bench_logic)
set_tests_properties(tool.logic PROPERTIES LABELS tool)

add_executable(test_sweep test_sweep.c)
target_link_libraries(test_sweep PRIVATE xfer_bench PkgConfig::cmocka)
add_test(NAME tool.sweep.logic COMMAND test_sweep)
set_tests_properties(tool.sweep.logic PROPERTIES LABELS tool)

# The same command over a libxfer that misbehaves, to show that the benchmark notices.
add_executable(xfer_faulty faults.c $<TARGET_OBJECTS:xfer_tool>)
target_link_libraries(xfer_faulty PRIVATE xfer_bench)
target_link_options(xfer_faulty PRIVATE LINKER:--wrap=xfer_copy,--wrap=xfer_copy_with)
add_dependencies(xfer_faulty xfer_tool)

# Runs the command with ARGS. It must exit with STATUS (0), and its output must match the regular
# expressions STDOUT and STDERR. With REPORT, stdout is also checked as a benchmark's JSON, in
# which exactly the cases that match NOT_RUN are not run.
function(add_tool_test name)
  set(expectations STATUS STDOUT STDERR NOT_RUN)
  cmake_parse_arguments(PARSE_ARGV 1 arg REPORT "PROGRAM;${expectations}" "ARGS;ENV")
  if(NOT arg_PROGRAM)
    set(arg_PROGRAM xfer_tool)
  endif()
  list(JOIN arg_ARGS " " arguments)
  set(definitions "-DPROGRAM=$<TARGET_FILE:${arg_PROGRAM}>" "-DARGS=${arguments}")
  foreach(key IN LISTS expectations ITEMS REPORT)
    list(APPEND definitions "-D${key}=${arg_${key}}")
  endforeach()
  add_test(NAME tool.${name}
           COMMAND ${CMAKE_COMMAND} ${definitions} -P ${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake)
  set_tests_properties(tool.${name} PROPERTIES LABELS tool TIMEOUT 300 ENVIRONMENT "${arg_ENV}")
endfunction()

set(quick bench --json --seconds 0 --max-size 4MiB --shapes 12 --seed 1)
set(policy ${quick} --shapes 6 --filter policy/ --filter auto/*/16KiB --filter auto/edits
           --filter interop/*/4KiB)
list(APPEND quick --filter copy/ --filter fill/ --filter strided/ --filter staging/ --filter alloc/)
set(timing bench --json --seconds 0 --max-size 4K --filter trace/off --filter *span/*/100us
           --filter startup/cold --filter *warm/*/pinned/*)
set(needs_kernel "free-under-kernel|ordered-busy")
set(one_copy bench --seconds 0 --max-size 4K --filter copy/pageable/up/blocking/4KiB)
set(one_box bench --seconds 0 --max-size 8M --filter box/pageable/up/blocking/600Bx84x84)
set(random bench --seconds 0 --max-size 16K --filter random)
set(choice bench --seconds 0 --max-size 16K --filter choice --seed 1)

# One case of each strided kind that `quick` is too small for.
set(strided bench --json --seconds 0 --max-size 66M)
foreach(case box/pageable/down/queued/600Bx84x84 wide/pinned/up/blocking/5763Bx1080
             narrow/pinned/up/queued/4Bx256x256 sparse/pageable/down/blocking/1Bx256x256
             volume/device/within/queued/400B scratch/pageable/up/queued/16MiB
             batch/pageable/down/vs-batch-call batch/pinned/up/vs-loop)
  list(APPEND strided --filter ${case})
endforeach()

add_tool_test(help ARGS --help STDOUT "info .*bench .*explain ")
add_tool_test(version ARGS --version STDOUT "^xfer ${PROJECT_VERSION}\n$")
add_tool_test(bench_help ARGS bench --help STDOUT "--max-size N")
add_tool_test(no_command STATUS 2 STDERR "^Usage: xfer")
add_tool_test(unknown_command ARGS benhc STATUS 2 STDERR "unknown command 'benhc'")
add_tool_test(info_argument ARGS info all STATUS 2 STDERR "no arguments.*'all'")
add_tool_test(unknown_option ARGS bench --fast STATUS 2 STDERR "unknown option '--fast'")
add_tool_test(stray_argument ARGS bench host STATUS 2 STDERR "unexpected argument 'host'")
add_tool_test(missing_value ARGS bench --filter STATUS 2 STDERR "missing after '--filter'")
foreach(size 0 -1 12Q 1.5M 99999999999G 99999999999999999999)
  add_tool_test(bad_size.${size} ARGS bench --max-size ${size}
                STATUS 2 STDERR "--max-size .*'${size}'")
endforeach()
foreach(seconds -1 nan inf 2s)
  add_tool_test(bad_seconds.${seconds} ARGS bench --seconds ${seconds}
                STATUS 2 STDERR "--seconds .*'${seconds}'")
endforeach()
foreach(shapes 0 100001 5x)
  add_tool_test(bad_shapes.${shapes} ARGS bench --shapes ${shapes}
                STATUS 2 STDERR "--shapes .*'${shapes}'")
endforeach()
foreach(seed -1 4294967296 0x10)
  add_tool_test(bad_seed.${seed} ARGS bench --seed ${seed} STATUS 2 STDERR "--seed .*'${seed}'")
endforeach()
foreach(device vulkan cuda:99 opencl:99)
  add_tool_test(unknown_device.${device} ARGS bench --json --device ${device}
                STATUS 1 STDOUT "^$" STDERR "${device}")
endforeach()

add_tool_test(filter.nothing ARGS bench --filter no-such-case STATUS 2 STDERR "no case matches")
add_tool_test(filter.substring ARGS bench --list --filter pinned/first --max-size 256M
              STDOUT "^alloc/pinned/first/16MiB\nalloc/pinned/first/256MiB\n$")
add_tool_test(filter.globs ARGS bench --list --filter *up/blocking/1GiB --filter alloc/d*excess*
              STDOUT "^copy/pageable/up/blocking/1GiB\nalloc/device/excess/1GiB.4KiB\n$")
add_tool_test(filter.span ARGS bench --list --filter batch/ --max-size 16M
              STATUS 2 STDERR "no case matches")

add_tool_test(info.host ARGS info ENV XFER_DEFAULT_DEVICE=host
              STDOUT "cuda .*opencl .*host +ready.*\n  host [^\n]*.default.\n +type +CPU")
add_tool_test(info.unknown_default ARGS info ENV XFER_DEFAULT_DEVICE=cuda:99
              STATUS 1 STDOUT "Devices.*host" STDERR "no default device.*cuda:99")
add_tool_test(info.no_open ARGS info ENV XFER_STRATEGY=fastest STATUS 1
              STDOUT "\n  host .*kernels +unknown, as the device does not open: [^\n]*fastest")

add_tool_test(bench.host ARGS ${quick} --device host REPORT NOT_RUN ${needs_kernel})
add_tool_test(policy.host ARGS ${policy} --device host REPORT NOT_RUN "^auto/.*iB$|interop")
add_tool_test(timing.host ARGS ${timing} --filter startup/ --device host REPORT NOT_RUN span|cold)
add_tool_test(scale.host REPORT ARGS bench --json --seconds 0 --device host --filter scale/refuse
              --filter scale/*/pinned/handed-out/?KiB --filter busy-cores/up/queued/256KiB)
add_tool_test(timing.traced ARGS bench --device host --filter trace/off/empty ENV XFER_REPORT=1
              STDOUT "not run: XFER_TRACE or XFER_REPORT")
add_tool_test(notices.fresh PROGRAM xfer_faulty ARGS bench --device host --max-size 4K
              --filter warm/up/pageable ENV FAULT=last-byte STATUS 1
              STDOUT "FAILED: in a fresh process: libxfer left a wrong byte")
add_tool_test(bench.no_target ARGS ${one_copy} --device host --check)
add_tool_test(bench.table ARGS ${one_copy} --device host
              STDOUT "usable cores.*blocking/4KiB +[0-9.]+ [num]s +[0-9.]+ [num]s.*1 measured"
              STDERR "1/1. copy/pageable")
add_tool_test(bench.large REPORT
              ARGS bench --json --seconds 0 --device host --max-size 256M --filter untouched
                   --filter rings --filter first/16MiB)
add_tool_test(strided.host ARGS ${strided} --device host REPORT NOT_RUN batch-call)
foreach(case planar/pinned/up interleave/pinned/down bottom-up/pageable/up transpose/pinned/up
             bricks/pageable/up bricks/pinned/down)
  string(REPLACE / . name ${case})
  add_tool_test(layout.${name} REPORT
                ARGS bench --json --seconds 0 --device host --max-size 64M
                     --filter ${case}/blocking)
endforeach()
add_tool_test(random.table ARGS ${random} --device host --shapes 11 --seed 4294967295
              STDOUT "--seed 4294967295 repeats.*means of 11 shapes.*\n  [0-9]+/[^\n]* pitches ")

add_tool_test(notices.short-rows PROGRAM xfer_faulty ARGS ${one_box} --device host
              ENV FAULT=last-byte STATUS 1 STDOUT "FAILED: libxfer left a wrong byte")
add_tool_test(notices.upside-down PROGRAM xfer_faulty ARGS ${random} --device host --json --seed 1
              --shapes 8 ENV FAULT=upside-down STATUS 1 STDERR "FAILED: shape [0-9]+/.*wrong byte"
              STDOUT "\"failed\".*\"seed\": 1,.*\"7/")
add_tool_test(notices.choice PROGRAM xfer_faulty ARGS ${choice} --device host --shapes 3
              ENV FAULT=last-byte STATUS 1 STDOUT "FAILED: shape 0/.*wrong byte")
add_tool_test(miss.choice PROGRAM xfer_faulty ARGS ${choice} --device host --shapes 1 --check
              ENV FAULT=bad-choice STATUS 3
              STDOUT "first choice: 100% near.*settled choice: 0.00% near[^\n]*MISSED\n  0/")
add_tool_test(choice.forms ARGS ${choice} --device host --shapes 100 --json
              STDOUT "\"flip\"" STDERR "--seed 1 repeats.*means of 100 shapes")
foreach(fault last-byte stale)
  add_tool_test(notices.${fault} PROGRAM xfer_faulty ARGS ${one_copy} --device host
                ENV FAULT=${fault} STATUS 1 STDOUT "FAILED: libxfer left a wrong byte")
endforeach()

if(XFER_HAVE_OPENCL)
  add_tool_test(info.opencl ARGS info ENV XFER_DEFAULT_DEVICE=opencl
                STDOUT "opencl +ready.*opencl:[0-9]+ [^\n]*.default..*kernels +loaded")
  add_tool_test(bench.opencl ARGS ${quick} --device opencl REPORT)
  add_tool_test(policy.opencl ARGS ${policy} --device opencl REPORT NOT_RUN memcpy-async)
  add_tool_test(timing.opencl ARGS ${timing} --device opencl REPORT)
  add_tool_test(strided.opencl ARGS ${strided} --device opencl REPORT NOT_RUN batch-call)
endif()

if(XFER_HAVE_CUDA)
  set(fake LD_LIBRARY_PATH=${XFER_FAKE_CUDA_DIR} FAKE_CUDA_STRICT=1 FAKE_CUDA_DELAY_US=10)
  file(STRINGS ${XFER_CUDA_INCLUDE_DIR}/cuda.h has_batch_call REGEX cuMemcpyBatchAsync_v2)
  set(no_batch_call batch-call)
  if(has_batch_call)
    set(no_batch_call "^$")
  endif()
  add_tool_test(info.cuda ARGS info ENV ${fake} XFER_DEFAULT_DEVICE=cuda
                STDOUT "cuda +ready.*cuda:0 [^\n]*.default.\n +type +discrete GPU.*cuda:1 ")
  add_tool_test(info.no_kernels ARGS info ENV ${fake} FAKE_CUDA_NO_KERNELS=1
                STDOUT "cuda:0 .*kernels +not loaded: [^\n]*CUDA_ERROR_")
  add_tool_test(info.broken_driver ARGS info
                ENV ${fake} XFER_DEFAULT_DEVICE=host FAKE_CUDA_INIT_ERROR=999
                STDOUT "cuda +broken: [^\n]*CUDA_ERROR_UNKNOWN")
  add_tool_test(bench.cuda ARGS ${quick} --device cuda:1 ENV ${fake} REPORT
                NOT_RUN "${needs_kernel}|strided/fill")
  add_tool_test(policy.cuda ARGS ${policy} --device cuda:1 ENV ${fake} REPORT NOT_RUN "^auto/.*iB$")
  add_tool_test(timing.cuda ARGS ${timing} --device cuda:1 ENV ${fake} REPORT NOT_RUN span)
  add_tool_test(strided.cuda ARGS ${strided} --device cuda ENV ${fake} FAKE_CUDA_DELAY_US=0
                REPORT NOT_RUN ${no_batch_call})
  if(XFER_HAVE_OPENCL)
    add_tool_test(across ARGS bench --json --seconds 0 --max-size 16M --filter interop/*-to-*
                  --device cuda ENV ${fake} REPORT STDOUT "both ways at once")
  endif()
  add_tool_test(strided.route ARGS ${one_box} --device cuda ENV ${fake} XFER_STRATEGY=kernel
                STDOUT " staged.kernel +(4x|no slower): ")
  add_tool_test(notices.overrun.cuda PROGRAM xfer_faulty ARGS ${one_box} --device cuda
                ENV ${fake} FAULT=overrun STATUS 1 STDOUT "FAILED: libxfer changed the padding")
  add_tool_test(miss.random PROGRAM xfer_faulty ARGS ${random} --device cuda --seed 1 --shapes 2
                --check ENV ${fake} FAULT=slow STATUS 3 STDOUT "none slower: MISSED.*: SLOWER")
  add_tool_test(bench.route ARGS bench --seconds 0 --max-size 1M --filter pageable/up/blocking/1MiB
                --device cuda ENV ${fake} XFER_STRATEGY=staged STDOUT "% +- +- +staged ")
  add_tool_test(bench.out_of_memory ARGS bench --json --seconds 0 --max-size 4MiB --device cuda
                --filter copy/device/within/queued
                ENV ${fake} FAKE_CUDA_MEMORY_MIB=12 STATUS 1
                STDOUT "\"measured\".*\"failed\".*}\n$" STDERR "FAILED: .*cases failed")
  add_tool_test(notices.last-byte.cuda PROGRAM xfer_faulty ARGS ${one_copy} --device cuda
                ENV ${fake} FAULT=last-byte STATUS 1 STDOUT "wrong byte at offset 4095 of 4096")
  add_tool_test(miss.reported PROGRAM xfer_faulty ARGS ${one_copy} --device cuda
                ENV ${fake} FAULT=slow STDOUT "no slower: MISSED")
  add_tool_test(miss.checked PROGRAM xfer_faulty ARGS ${one_copy} --device cuda --check
                ENV ${fake} FAULT=slow STATUS 3 STDERR "1 of 1 cases missed")
endif()

include(explain.cmake)
include(sweep.cmake)
