/* The library version and the symbol export macros. Every other header includes this one. */
#ifndef VKPOOL_API_H
#define VKPOOL_API_H

#define VKPOOL_VERSION_MAJOR 0
#define VKPOOL_VERSION_MINOR 1
#define VKPOOL_VERSION_PATCH 0

#ifdef __cplusplus
#define VKPOOL_EXTERN extern "C"
#else
#define VKPOOL_EXTERN extern
#endif

#if defined(_WIN32) && defined(VKPOOL_BUILD_SHARED)
#define VKPOOL_API VKPOOL_EXTERN __declspec(dllexport)
#elif defined(VKPOOL_BUILD_SHARED)
#define VKPOOL_API VKPOOL_EXTERN __attribute__((visibility("default")))
#else
#define VKPOOL_API VKPOOL_EXTERN
#endif

#endif
