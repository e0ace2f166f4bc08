add_library(xfer_bench STATIC
  alloc.c arena.c cases.c copy.c footprint.c machine.c measure.c parallel.c pattern.c problem.c
  run.c session.c spin.c targets.c transfer.c baseline/host.c
  policy/cases.c policy/choice.c policy/draw.c policy/planning.c policy/score.c
  strided/batch.c strided/box.c strided/cases.c strided/contest.c strided/layout.c strided/random.c
  strided/region.c strided/scratch.c strided/shape.c)
if(XFER_HAVE_CUDA)
  target_sources(xfer_bench PRIVATE baseline/cuda.c)
endif()
if(XFER_HAVE_OPENCL)
  target_sources(xfer_bench PRIVATE baseline/opencl.c baseline/nvml.c)
endif()
target_include_directories(xfer_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xfer_bench
  PUBLIC xfer::xfer m
  PRIVATE xfer_drivers Threads::Threads ${CMAKE_DL_LIBS})
