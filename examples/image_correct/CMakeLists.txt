find_package(PNG 1.6 REQUIRED)

add_example(image_correct
            backend_host.c correction.c image.c lane.c main.c options.c placement.c png_file.c
            stream.c)
target_link_libraries(image_correct PRIVATE PNG::PNG Threads::Threads m)
