add_subdirectory(${PROJECT_SOURCE_DIR}/bench ${PROJECT_BINARY_DIR}/bench)

add_executable(xfer_tool main.c info.c bench_command.c bench_options.c explain.c explain_options.c
                         json.c parse.c report_json.c report_table.c sweep_command.c sweep_json.c
                         sweep_table.c units.c)
set_target_properties(xfer_tool PROPERTIES OUTPUT_NAME xfer)
target_link_libraries(xfer_tool PRIVATE xfer_bench xfer::xfer)
# Or the benchmark would time the dynamic linker as part of a first call.
target_link_options(xfer_tool PRIVATE LINKER:-z,now)
