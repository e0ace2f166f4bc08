#include "machine.h"

#include "checks.h"

#include <cuda.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t cpus[NO_SOCKET];
static unsigned nodes[NO_SOCKET] = {[OTHER_SOCKET] = 1000};

bool has_two_cpus(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 && CPU_COUNT(&set) >= 2;
}

int socket_node(socket_choice socket)
{
    return (int)nodes[socket];
}

cpu_set_t socket_cpus(socket_choice socket)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (socket_choice each = REAL_SOCKET; each < NO_SOCKET; each++)
        if (socket == each || socket == NO_SOCKET)
            CPU_SET(cpus[each], &set);
    return set;
}

static void write_set(FILE *xml, const char *prefix, const char *name, size_t a, size_t b)
{
    fprintf(xml, " %s%s=\"", prefix, name);
    for (size_t word = (a > b ? a : b) / 32 + 1; word--;)
        fprintf(xml, "0x%08x%s",
                (a / 32 == word ? 1U << a % 32 : 0) | (b / 32 == word ? 1U << b % 32 : 0),
                word ? "," : "\"");
}

/* It spans the sockets from `low` to `high`. */
static void open_object(FILE *xml, const char *type, size_t index, socket_choice low,
                        socket_choice high)
{
    static const char *const prefixes[] = {"", "complete_", "allowed_"};
    fprintf(xml, "<object type=\"%s\" os_index=\"%zu\"", type, index);
    for (size_t i = 0; i < (low == high ? 2 : 3); i++) {
        write_set(xml, prefixes[i], "cpuset", cpus[low], cpus[high]);
        write_set(xml, prefixes[i], "nodeset", nodes[low], nodes[high]);
    }
    fprintf(xml, ">\n");
}

static void write_gpus(FILE *xml, const socket_choice gpus[2], socket_choice here)
{
    for (int gpu = 0; gpu < 2; gpu++) {
        char bus_id[16];
        assert_int_equal(cuDeviceGetPCIBusId(bus_id, sizeof bus_id, gpu), CUDA_SUCCESS);
        if (gpus[gpu] == here)
            fprintf(xml,
                    "<object type=\"PCIDev\" pci_busid=\"%s\" "
                    "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>\n",
                    bus_id);
    }
}

static void write_machine(FILE *xml, const socket_choice gpus[2])
{
    fprintf(xml, "<topology version=\"2.0\">\n");
    open_object(xml, "Machine", 0, REAL_SOCKET, OTHER_SOCKET);
    for (socket_choice socket = REAL_SOCKET; socket < NO_SOCKET; socket++) {
        open_object(xml, "Package", socket, socket, socket);
        open_object(xml, "NUMANode", nodes[socket], socket, socket);
        fprintf(xml, "</object>\n");
        open_object(xml, "PU", cpus[socket], socket, socket);
        fprintf(xml, "</object>\n");
        write_gpus(xml, gpus, socket);
        fprintf(xml, "</object>\n");
    }
    write_gpus(xml, gpus, NO_SOCKET);
    fprintf(xml, "</object>\n</topology>\n");
}

void make_machine(socket_choice first_gpu, socket_choice second_gpu)
{
    cpu_set_t set;
    require(sched_getaffinity(0, sizeof set, &set) == 0);
    for (size_t cpu = 0, found = 0; found < COUNT(cpus); cpu++)
        if (CPU_ISSET(cpu, &set))
            cpus[found++] = cpu;
    set = socket_cpus(NO_SOCKET);
    require(sched_setaffinity(0, sizeof set, &set) == 0);
    require(getcpu(NULL, &nodes[REAL_SOCKET]) == 0);

    assert_int_equal(cuInit(0), CUDA_SUCCESS);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("topology", 0));
    FILE *xml = fopen(path, "w");
    require(xml);
    write_machine(xml, (socket_choice[]){first_gpu, second_gpu});
    fclose(xml);
    setenv("HWLOC_XMLFILE", path, 1);
}

void forbid_placement(void)
{
#define FORBID(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(get_mempolicy),
        FORBID(set_mempolicy),
        FORBID(mbind),
        FORBID(sched_setaffinity),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    require(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) ==
            0);
}
