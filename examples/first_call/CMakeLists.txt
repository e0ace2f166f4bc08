add_example(first_call main.c variant.c)
