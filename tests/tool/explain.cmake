# `xfer explain`.
function(add_usage_test name message)
  add_tool_test(explain.${name} ARGS explain ${ARGN} STATUS 2 STDOUT "^$" STDERR "${message}")
endfunction()

add_tool_test(explain.help ARGS explain --help STDOUT "SHAPE FROM TO.*--kernels USE")
add_usage_test(no_operands "a shape and two kinds")
add_usage_test(one_kind "a shape and two kinds" 1MiB pinned)
add_usage_test(three_kinds "unexpected argument 'auto'" 1MiB pinned device auto)
foreach(shape 0 64Q 1920x 1920x0 x4 2x2x2x2 pinned)
  add_usage_test(bad_shape.${shape} "a shape is like .*'${shape}'" ${shape} pinned device)
endforeach()
add_usage_test(bad_kind "one of auto, pageable, .*device, not 'gpu'" 1MiB pinned gpu)
add_usage_test(bad_strategy "direct, staged.*'fast'" 1MiB pinned device --strategy fast)
add_usage_test(bad_threads "--threads .*'65'" 1MiB pinned device --threads 65)
add_usage_test(bad_pitch "pitches .*'1,2,3'" 8x8 pinned device --to-pitch 1,2,3)
add_usage_test(bad_use "reads-once.*'reads'" 1MiB auto --kernels reads)
add_usage_test(use_without_auto "describe an auto buffer" 1MiB pinned device --once)
add_usage_test(strategy_without_copy "need two kinds" 1MiB auto --strategy cpu)
add_usage_test(pitch_without_rows "needs a shape with rows" 1MiB pinned device --to-pitch 8)
add_usage_test(pitch_without_slices "with slices" 8x8 pinned device --to-pitch 8,64)
add_usage_test(overflow "more bytes than" 16G --elem-size 16G pinned device)

set(explain explain --device host)
add_tool_test(explain.host ARGS ${explain} 4MiB pageable device
              STDOUT "shape +4 MiB\nfrom +pageable\nto +device\n\nstrategy +cpu +[0-9.]+ [num]s .*\nreason +[A-Z].*\nXFER_PROFILE=")
add_tool_test(explain.pitches ARGS ${explain} 100x20x3 --elem-size 4 --from-pitch 512,16K pinned device
              STDOUT "100x20x3 elements of 4 B\nfrom +pinned, rows 512 B apart, slices 16384 B apart\n")
add_tool_test(explain.short_pitch ARGS ${explain} 100x20 --to-pitch 99 pinned device
              STATUS 1 STDOUT "^$" STDERR "pitch")
add_tool_test(explain.too_large ARGS ${explain} 1000000G pinned device
              STATUS 1 STDOUT "^$" STDERR "too large")
add_tool_test(explain.shared ARGS ${explain} 1920x1080 auto
              STDOUT "kind +auto[^\n]*\nplacement +[a-z-]+ memory alone\nreason +[A-Z]")
add_tool_test(explain.impossible ARGS ${explain} 1MiB pinned pageable --strategy relayed
              STATUS 1 STDOUT "^$" STDERR "relayed")
add_tool_test(explain.unknown_device ARGS explain --device vulkan 1MiB auto STATUS 1 STDERR vulkan)

if(XFER_HAVE_CUDA)
  set(explain explain --device cuda)
  add_tool_test(explain.forced ARGS ${explain} 16MiB pageable device --strategy staged --threads 1
                --queued ENV ${fake}
                STDOUT "strategy +staged [^\n]*, 1 thread, chunks of [^\n]*\nrunner-up +direct ")
  add_tool_test(explain.read_often ARGS ${explain} 16MiB auto --host writes --kernels reads-often
                ENV ${fake} STDOUT "placement +pinned memory for the host, device memory for kernels")
  add_tool_test(explain.written_once ARGS ${explain} 64K auto --host reads --kernels writes-once
                ENV ${fake} STDOUT "placement +zero-copy memory alone")
  add_tool_test(explain.fixed_profile ARGS ${explain} 16MiB pinned device
                ENV ${fake} XFER_PROFILE=dma_up=2
                STDOUT "direct +8.[0-9]+ ms.*fixed by XFER_PROFILE.*,dma_up=2,")
endif()
