/* X-macro bodies for a table of a library's entry points. */
#ifndef XF_SYMBOL_H
#define XF_SYMBOL_H

#include <dlfcn.h>

#define XF_FIELD(name) __typeof__(name) *(name);

/* These fill it, in a function that has `library`, `api` and `missing` in scope. */
#define XF_QUOTE(name) #name
#define XF_RESOLVE(name) api->name = (__typeof__(api->name))dlsym(library, XF_QUOTE(name));
#define XF_RESOLVE_REQUIRED(name)                                                                  \
    XF_RESOLVE(name)                                                                               \
    if (!api->name && !missing)                                                                    \
        missing = XF_QUOTE(name);

#endif
