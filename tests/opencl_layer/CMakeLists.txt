add_library(opencl_layer SHARED layer.c)
target_include_directories(opencl_layer PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(opencl_layer SYSTEM PUBLIC ${OpenCL_INCLUDE_DIR})
set_target_properties(opencl_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
