/* OpenCL cannot tell how much device memory is in use; NVIDIA's management library can. */
#ifndef BENCH_NVML_H
#define BENCH_NVML_H

enum { NVML_UUID_BYTES = 16 };

/* NAN where NVML is missing or does not know the device. */
double nvml_used_bytes(const unsigned char uuid[NVML_UUID_BYTES]);

/* Undoes the start-up that the first nvml_used_bytes() did. */
void nvml_close(void);

#endif
