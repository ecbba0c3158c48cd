/* The names by which each system knows the libraries that are loaded at run time. A name that ends
 * in _FILES is a list, in the order in which its files are tried. */
#ifndef CMILL_OS_LIBRARY_NAMES_H
#define CMILL_OS_LIBRARY_NAMES_H

#if defined(_WIN32)
#define CUBLAS_FILE_FORMAT "cublas64_%d.dll"
#define CUDA_FILE "nvcuda.dll"
#define NVML_FILE "nvml.dll"
#define VULKAN_FILE "vulkan-1.dll"
#else
#define CUBLAS_FILE_FORMAT "libcublas.so.%d"
#define CUDA_FILE "libcuda.so.1"
#define NVML_FILE "libnvidia-ml.so.1"
#define VULKAN_FILE "libvulkan.so.1"
#endif

#if defined(_WIN32)
#define CURL_FILES "libcurl.dll"
#define ICONV_FILES "iconv.dll"
#define MICROHTTPD_FILES "libmicrohttpd-12.dll"
#define OPENCL_FILES "OpenCL.dll"
#define SNDFILE_FILES "sndfile.dll"
#define WGPU_FILES "wgpu_native.dll"
#define ZLIB_FILES "zlib.dll"
#elif defined(__APPLE__)
#define CURL_FILES "libcurl.4.dylib"
#define MICROHTTPD_FILES "libmicrohttpd.12.dylib", "/opt/homebrew/lib/libmicrohttpd.12.dylib"
#define OPENCL_FILES "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#define SNDFILE_FILES "libsndfile.1.dylib", "/opt/homebrew/lib/libsndfile.1.dylib"
#define WGPU_FILES "libwgpu_native.dylib"
#define ZLIB_FILES "libz.1.dylib"
#else
#define CURL_FILES "libcurl.so.4"
#define MICROHTTPD_FILES "libmicrohttpd.so.12"
#define OPENCL_FILES "libOpenCL.so.1"
#define SNDFILE_FILES "libsndfile.so.1"
#define WGPU_FILES "libwgpu_native.so"
#define ZLIB_FILES "libz.so.1"
#endif

#endif
