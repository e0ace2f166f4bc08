#include "core/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

uint32_t xf_os_process_id(void)
{
    return (uint32_t)getpid();
}

uint32_t xf_os_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

const char *xf_os_program_name(void)
{
    return program_invocation_short_name;
}

int xf_os_file_claim(const char *path, int *file)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a reader. */
    *file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (*file < 0)
        return errno;
    struct stat facts;
    if (fstat(*file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return 0;
    /* Some file systems have no locks, and are written all the same. */
    bool taken = flock(*file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    int error = taken ? EWOULDBLOCK : xf_os_file_cut(*file, 0);
    if (error)
        close(*file);
    return error;
}

int xf_os_file_write(int file, const char *bytes, size_t count, uint64_t offset)
{
    /* Writing past the limit would raise a signal that ends the process. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + count > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < count;) {
        ssize_t written = pwrite(file, bytes + done, count - done, (off_t)(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written ? errno : EIO;
    }
    return 0;
}

int xf_os_file_cut(int file, uint64_t length)
{
    return ftruncate(file, (off_t)length) == 0 ? 0 : errno;
}

const char *xf_os_error_text(int error, char *room, size_t capacity)
{
    return strerror_r(error, room, capacity);
}
