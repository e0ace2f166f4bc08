/* A made-up machine with two sockets, described to hwloc. Each has one of this process's CPUs. */
#ifndef TEST_MACHINE_H
#define TEST_MACHINE_H

#include <sched.h>
#include <stdbool.h>

/* The first socket's node is a real one, and the second's does not exist. */
typedef enum { REAL_SOCKET, OTHER_SOCKET, NO_SOCKET, NOT_LISTED } socket_choice;

bool has_two_cpus(void);

/* Puts the fake driver's GPUs there, and binds this process to the two CPUs. */
void make_machine(socket_choice first_gpu, socket_choice second_gpu);

int socket_node(socket_choice socket);

/* NO_SOCKET gives both. */
cpu_set_t socket_cpus(socket_choice socket);

/* Has these system calls fail from now on, as a container's filter does. */
void forbid_placement(void);

#endif
