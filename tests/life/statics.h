/* C++ objects with static storage, whose destructors call a function. */
#ifndef LIFE_STATICS_H
#define LIFE_STATICS_H

#ifdef __cplusplus
extern "C" {
#endif

/* A global is made before any driver starts, and so is destroyed after the driver's teardown. */
void call_from_a_global(void (*function)(void));

/* This one is made now, and destroyed before the teardown of the drivers that have started. */
void call_from_a_local_static(void (*function)(void));

#ifdef __cplusplus
}
#endif

#endif
