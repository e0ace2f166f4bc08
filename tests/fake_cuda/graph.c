/* Graphs, and the user objects that they own. */
#include "internal.h"

typedef struct node {
    struct node *next;
    fake_op op;
} node;

struct CUuserObject_st {
    CUuserObject next;
    CUhostFn destroy;
    void *argument;
};

/* An executable graph is one more reference to the same graph. */
struct CUgraph_st {
    unsigned references;
    node *first, **end;
    CUuserObject objects;
    fake_point launched;
};

CUgraph fake_graph_new(void)
{
    CUgraph graph = fake_new(sizeof *graph);
    graph->references = 1;
    graph->end = &graph->first;
    return graph;
}

void fake_graph_add(CUgraph graph, fake_op op)
{
    node *added = *graph->end = fake_new(sizeof *added);
    added->op = op;
    graph->end = &added->next;
}

/* Destructors run late, after the last launch, on a thread that may not call the driver. */
static void *dispose(void *argument)
{
    CUgraph graph = argument;
    fake_on_stream_thread = true;
    fake_lock();
    fake_observe(graph);
    fake_wait(graph->launched);
    for (CUuserObject object; (object = graph->objects); free(object)) {
        struct CUuserObject_st last = *object;
        graph->objects = last.next;
        fake_observe(object);
        fake_unlock();
        last.destroy(last.argument);
        fake_lock();
    }
    for (node *gone; (gone = graph->first); free(gone)) {
        graph->first = gone->next;
        fake_release_snapshot(&gone->op);
    }
    free(graph);
    fake_unlock();
    return NULL;
}

void fake_graph_release(CUgraph graph)
{
    pthread_t thread;
    fake_publish(graph);
    if (--graph->references)
        return;
    if (pthread_create(&thread, NULL, dispose, graph))
        abort();
    pthread_detach(thread);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!hGraph)
        return CUDA_ERROR_INVALID_VALUE;
    fake_graph_release(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (!hGraph || flags)
        return CUDA_ERROR_INVALID_VALUE;
    hGraph->references++;
    *phGraphExec = (CUgraphExec)hGraph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    CUgraph graph = (CUgraph)hGraphExec;
    fake_submit(hStream, (fake_op){.type = FAKE_OP_MARK, .after = graph->launched});
    for (const node *step = graph->first; step; step = step->next) {
        fake_op op = step->op;
        op.owns_src = false;
        graph->launched = fake_submit(hStream, op);
    }
    return CUDA_SUCCESS;
}

#if !FAKE_CUDA_OLD

/* An object has one reference, which is the caller's until it moves to a graph. */
CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned int initialRefcount, unsigned int flags)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!destroy || initialRefcount != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    *object_out = fake_new(sizeof **object_out);
    **object_out = (struct CUuserObject_st){NULL, destroy, ptr};
    fake_publish(*object_out);
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned int count)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (count != 1)
        return CUDA_ERROR_INVALID_VALUE;
    CUgraph owner = fake_graph_new();
    owner->objects = object;
    fake_graph_release(owner);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned int count,
                                 unsigned int flags)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!graph || count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_INVALID_VALUE;
    object->next = graph->objects;
    graph->objects = object;
    return CUDA_SUCCESS;
}

#endif
