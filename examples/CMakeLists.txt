include(common/Examples.cmake)
add_subdirectory(image_correct)
add_subdirectory(volume_step)
