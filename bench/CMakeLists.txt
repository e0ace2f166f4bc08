add_library(xfer_bench STATIC
  alloc.c arena.c cases.c copy.c footprint.c machine.c measure.c parallel.c pattern.c problem.c
  run.c session.c spin.c targets.c transfer.c baseline/host.c
  interop/across.c interop/cases.c interop/streams.c
  policy/cases.c policy/choice.c policy/draw.c policy/edits.c policy/placement.c
  policy/planning.c policy/score.c policy/workload.c
  scale/busy_cores.c scale/cases.c scale/crowds.c scale/refusals.c
  strided/batch.c strided/box.c strided/cases.c strided/contest.c strided/layout.c strided/random.c
  strided/region.c strided/scratch.c strided/shape.c
  sweep/contenders.c sweep/crew.c sweep/draw.c sweep/judge.c sweep/pipeline.c sweep/run.c
  sweep/stage.c
  trace/cases.c trace/first_calls.c trace/fresh.c trace/overhead.c trace/spans.c
  trace/startup.c)
if(XFER_HAVE_CUDA)
  target_sources(xfer_bench PRIVATE baseline/cuda.c)
endif()
if(XFER_HAVE_OPENCL)
  target_sources(xfer_bench PRIVATE baseline/opencl.c baseline/nvml.c)
endif()

set(kernel_sources)
set(workloads ${CMAKE_CURRENT_SOURCE_DIR}/policy/workloads.cl)
if(XFER_HAVE_OPENCL)
  xfer_embed(bench_workloads_source ${workloads})
endif()
if(XFER_NVCC)
  add_custom_command(OUTPUT workloads.fatbin DEPENDS ${workloads} VERBATIM
    COMMAND ${XFER_NVCC} -fatbin -arch=${XFER_CUDA_ARCH} -Wno-deprecated-gpu-targets -x cu
            ${workloads} -o workloads.fatbin)
  xfer_embed(bench_workloads_fatbin ${CMAKE_CURRENT_BINARY_DIR}/workloads.fatbin)
elseif(XFER_HAVE_CUDA)
  xfer_embed(bench_workloads_fatbin)
endif()
target_sources(xfer_bench PRIVATE ${kernel_sources})

target_include_directories(xfer_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xfer_bench
  PUBLIC xfer::xfer m
  PRIVATE xfer_drivers Threads::Threads ${CMAKE_DL_LIBS})
