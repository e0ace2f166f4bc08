/* Finding a device's node with hwloc, which is loaded at run time. */
#include "core/os/topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if XFER_HAVE_HWLOC
#include "core/os/symbol.h"

#include <hwloc.h>

#define HWLOC_FUNCTIONS(X)                                                                         \
    X(hwloc_topology_init)                                                                         \
    X(hwloc_topology_set_flags)                                                                    \
    X(hwloc_topology_set_components)                                                               \
    X(hwloc_topology_set_cache_types_filter)                                                       \
    X(hwloc_topology_set_type_filter)                                                              \
    X(hwloc_topology_load)                                                                         \
    X(hwloc_topology_destroy)                                                                      \
    X(hwloc_get_obj_by_depth)                                                                      \
    X(hwloc_bitmap_isset)                                                                          \
    X(hwloc_bitmap_first)

typedef struct {
#define MEMBER(name) __typeof__(name) *name;
    HWLOC_FUNCTIONS(MEMBER)
#undef MEMBER
} hwloc_api;

static bool load_library(hwloc_api *api)
{
    void *library = xf_os_library("libhwloc.so.15", NULL);
    const char *missing = NULL;
    if (!library)
        return false;
    HWLOC_FUNCTIONS(XF_RESOLVE_REQUIRED)
    return !missing;
}

static bool load_topology(const hwloc_api *api, hwloc_topology_t topology)
{
    /* Linux tells all that is needed. The first of these would move the calling thread over every
     * CPU in turn, and the second would read the whole bus again. */
    api->hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    api->hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "pci");
    api->hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    api->hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    api->hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                        HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return api->hwloc_topology_load(topology) == 0;
}

/* What the device hangs from: the whole machine, if the firmware does not say. */
static hwloc_obj_t attachment(const hwloc_api *api, hwloc_topology_t topology, const char *bus_id)
{
    hwloc_obj_t object = api->hwloc_get_obj_by_depth(topology, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
    for (; object; object = object->next_cousin) {
        const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
        char name[32];
        (void)snprintf(name, sizeof name, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev,
                       pci->func);
        if (strcasecmp(name, bus_id) == 0)
            break;
    }
    while (object && !object->cpuset)
        object = object->parent;
    return object;
}

static const char *search(const hwloc_api *api, hwloc_topology_t topology, const char *bus_id,
                          xf_locality *out)
{
    if (!load_topology(api, topology))
        return "hwloc could not read the machine's topology";
    hwloc_obj_t near = attachment(api, topology, bus_id);
    if (!near)
        return "hwloc does not list the device";
    if (!near->parent || api->hwloc_bitmap_first(near->nodeset) < 0)
        return "the machine does not say which node is nearest";
    /* Nodes of other memory that is as near, such as the GPU's own, are numbered later. */
    out->node = api->hwloc_bitmap_first(near->nodeset);
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (api->hwloc_bitmap_isset(near->cpuset, cpu))
            CPU_SET(cpu, &out->cpus);
    return NULL;
}

static const char *ask_hwloc(const char *bus_id, xf_locality *out)
{
    hwloc_api api;
    hwloc_topology_t topology;
    if (!load_library(&api))
        return "hwloc 2.1 or later (libhwloc.so.15) is not installed";
    if (api.hwloc_topology_init(&topology) != 0)
        return "hwloc did not start";
    const char *failure = search(&api, topology, bus_id, out);
    api.hwloc_topology_destroy(topology);
    return failure;
}
#else
static const char *ask_hwloc(const char *bus_id, xf_locality *out)
{
    (void)bus_id, (void)out;
    return "libxfer was built without hwloc";
}
#endif

/* This spares most machines the loading of hwloc, unless it has been given a topology. */
static bool has_one_node(void)
{
    char nodes[64] = "";
    (void)xf_os_read_line("/sys/devices/system/node/online", nodes, sizeof nodes);
    return !strpbrk(nodes, ",-") && !getenv("HWLOC_XMLFILE");
}

const char *xf_os_locate(const char *bus_id, xf_locality *out)
{
    *out = (xf_locality){.node = XF_NO_NODE};
    if (has_one_node())
        return "the machine has one node";
    return *bus_id ? ask_hwloc(bus_id, out) : "the device has no PCI address";
}
