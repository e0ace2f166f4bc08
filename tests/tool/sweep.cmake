# `xfer bench --sweep`. It exits with 1 if any contender leaves a wrong byte.
set(sweep bench --sweep --seed 1 --seconds 0)
set(small_sweep ${sweep} --max-size 1M --shapes 40)
set(one_case ${sweep} --max-size 4K --filter 000/*)
set(timed " +[0-9.]+ [num]s, CPU +[0-9.]+ [num]s")

add_tool_test(sweep.list ARGS ${sweep} --list --filter 010/*
              STDOUT "^010/pageable/up/blocking/linear/4MiB/anchor/warm/1t\n$")
add_tool_test(sweep.nothing ARGS ${sweep} --filter no-such-case STATUS 2 STDERR "no case matches")
add_tool_test(sweep.bad_budget ARGS ${sweep} --budget -1 STATUS 2 STDERR "--budget .*'-1'")
add_tool_test(sweep.budget ARGS ${sweep} --device host --budget 0 --json --shapes 1
              STDOUT "\"measured\": 0, \"not_run\": 29" STDERR "The time ran out")
add_tool_test(sweep.host ARGS ${small_sweep} --device host
              STDOUT "--seed 1 repeats.*Furthest from the limit.*Every case.* 0 not run, 0 failed")
add_tool_test(sweep.notices PROGRAM xfer_faulty ARGS ${one_case} --device host ENV FAULT=last-byte
              STATUS 1 STDOUT "FAILED: libxfer left a wrong byte at offset 4095")

if(XFER_HAVE_OPENCL)
  add_tool_test(sweep.opencl ARGS ${small_sweep} --device opencl --json
                STDOUT "\"pipeline\": {[^}]*\"measured\".*\"failed_peers\": 0")
endif()

if(XFER_HAVE_CUDA)
  set(quick_fake ${fake} FAKE_CUDA_DELAY_US=0)
  add_tool_test(sweep.cuda ARGS ${small_sweep} --device cuda --json ENV ${quick_fake}
                STDOUT "\"register\": {[^}]*\"measured\".*\"failed_peers\": 0")
  add_tool_test(sweep.alloc ARGS ${sweep} --device cuda --max-size 16K --filter device/alloc
                ENV ${quick_fake} STDOUT "\n  alloc-async${timed}")
  add_tool_test(sweep.lost_peer ARGS ${one_case} --device cuda ENV ${fake} FAKE_CUDA_NO_REGISTER=1
                STDOUT "libxfer${timed}.*register +not run: .*pipeline${timed}.*1 measured")
  add_tool_test(sweep.missed PROGRAM xfer_faulty ARGS ${one_case} --device cuda --check
                ENV ${fake} FAULT=slow STATUS 3 STDOUT ": SLOWER.*Every case[^\n]*MISSED")
endif()
