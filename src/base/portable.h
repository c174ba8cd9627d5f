/* Marks a function that is compiled for the GPU as well as the host. */
#ifndef GLIA_BASE_PORTABLE_H
#define GLIA_BASE_PORTABLE_H

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif

#endif
