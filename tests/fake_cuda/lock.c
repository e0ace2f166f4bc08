/* The driver's lock, hidden from ThreadSanitizer.
 *
 * A visible lock would order every call after all the work that happened to have run, and so hide
 * a caller's missing wait. The sanitizer sees nothing that is done under the lock, except the
 * edges that CUDA promises, which are drawn with fake_publish() and fake_observe(). */
#include "internal.h"

#if defined(__SANITIZE_THREAD__)
#define FAKE_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define FAKE_TSAN
#endif
#endif

#ifdef FAKE_TSAN
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateIgnoreWritesBegin(const char *file, int line); /* reads too */
void AnnotateIgnoreWritesEnd(const char *file, int line);
void AnnotateHappensBefore(const char *file, int line, void *address);
void AnnotateHappensAfter(const char *file, int line, void *address);
#define ANNOTATE(what) Annotate##what(__FILE__, __LINE__)
#define ANNOTATE_EDGE(what, address) Annotate##what(__FILE__, __LINE__, address)
#else
#define ANNOTATE(what) (void)0
#define ANNOTATE_EDGE(what, address) (void)(address)
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void fake_lock(void)
{
    ANNOTATE(IgnoreSyncBegin);
    ANNOTATE(IgnoreWritesBegin);
    pthread_mutex_lock(&mutex);
}

void fake_unlock(void)
{
    pthread_mutex_unlock(&mutex);
    ANNOTATE(IgnoreWritesEnd);
    ANNOTATE(IgnoreSyncEnd);
}

void fake_sleep_on(pthread_cond_t *condition)
{
    pthread_cond_wait(condition, &mutex);
}

void fake_publish(void *edge)
{
    ANNOTATE(IgnoreSyncEnd);
    ANNOTATE_EDGE(HappensBefore, edge);
    ANNOTATE(IgnoreSyncBegin);
}

void fake_observe(void *edge)
{
    ANNOTATE(IgnoreSyncEnd);
    ANNOTATE_EDGE(HappensAfter, edge);
    ANNOTATE(IgnoreSyncBegin);
}
