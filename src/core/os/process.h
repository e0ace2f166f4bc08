/* The process's identity, and the files that it writes. */
#ifndef XF_OS_PROCESS_H
#define XF_OS_PROCESS_H

#include "core/util.h"

uint32_t xf_os_process_id(void);
uint32_t xf_os_thread_id(void);
const char *xf_os_program_name(void);

/* These give 0 or an error number. */

/* Makes or empties a file. Until this process ends, another that tries gets EWOULDBLOCK and leaves
 * the file as it is. */
int xf_os_file_claim(const char *path, int *file);
int xf_os_file_write(int file, const char *bytes, size_t count, uint64_t offset);
int xf_os_file_cut(int file, uint64_t length);

const char *xf_os_error_text(int error, char *room, size_t capacity);

#endif
