#ifndef VOLUME_STEP_SIMULATION_H
#define VOLUME_STEP_SIMULATION_H

#include "options.h"
#include "variant.h"

/* Runs, checks and reports the three variants on the default device, where `kernels` is open. */
bool simulate(const backend *kernels, const options *opts, bool gpu);

#endif
