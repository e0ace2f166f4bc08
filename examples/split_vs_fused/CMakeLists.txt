set(register_cap 32)

add_example(split_vs_fused compiler_log.c main.c signals.c table.c versions.c)
target_compile_definitions(split_vs_fused PRIVATE REGISTER_CAP=${register_cap})

if(XFER_HAVE_CUDA AND CMAKE_CUDA_COMPILER)
  target_sources(split_vs_fused PRIVATE capped.cu)
  set_source_files_properties(capped.cu PROPERTIES COMPILE_OPTIONS -maxrregcount=${register_cap})
endif()
