add_example(volume_step main.c model.c options.c results.c simulation.c with_libxfer.c)
