add_example(matmul_three_ways job.c main.c matrices.c ways.c)
