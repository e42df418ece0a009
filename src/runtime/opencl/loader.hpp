#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/opencl.h>
#endif

#include <string>

#include "runtime/system/late_binding.hpp"

/// Finds OpenCL when a device is asked for, so that a program starts where there is none.
namespace tw::runtime::opencl {

/// Why OpenCL's functions cannot be called, or nothing if they can.
[[nodiscard]] std::string find_loader_problem();

/// Throws if there is no such function. Those that the host has linked come first.
[[nodiscard]] void* find_function(const char* name);

template <system::SymbolName Name>
using Late = system::Late<find_function, Name>;

}  // namespace tw::runtime::opencl

// A function that is missing here makes the shared library fail to link. The macro has no comma,
// since the C++ bindings pass it through macros of their own.
#define TW_OPENCL(name) tw::runtime::opencl::Late<#name>::As<decltype(::name)>::call
#define clBuildProgram TW_OPENCL(clBuildProgram)
#define clCreateBuffer TW_OPENCL(clCreateBuffer)
#define clCreateCommandQueue TW_OPENCL(clCreateCommandQueue)
#define clCreateContext TW_OPENCL(clCreateContext)
#define clCreateImage TW_OPENCL(clCreateImage)
#define clCreateKernel TW_OPENCL(clCreateKernel)
#define clCreateProgramWithBinary TW_OPENCL(clCreateProgramWithBinary)
#define clCreateProgramWithSource TW_OPENCL(clCreateProgramWithSource)
#define clCreateSubBuffer TW_OPENCL(clCreateSubBuffer)
#define clCreateUserEvent TW_OPENCL(clCreateUserEvent)
#define clEnqueueFillBuffer TW_OPENCL(clEnqueueFillBuffer)
#define clEnqueueFillImage TW_OPENCL(clEnqueueFillImage)
#define clEnqueueMapBuffer TW_OPENCL(clEnqueueMapBuffer)
#define clEnqueueMarkerWithWaitList TW_OPENCL(clEnqueueMarkerWithWaitList)
#define clEnqueueNDRangeKernel TW_OPENCL(clEnqueueNDRangeKernel)
#define clEnqueueNativeKernel TW_OPENCL(clEnqueueNativeKernel)
#define clEnqueueReadBuffer TW_OPENCL(clEnqueueReadBuffer)
#define clEnqueueReadBufferRect TW_OPENCL(clEnqueueReadBufferRect)
#define clEnqueueReadImage TW_OPENCL(clEnqueueReadImage)
#define clEnqueueUnmapMemObject TW_OPENCL(clEnqueueUnmapMemObject)
#define clEnqueueWriteBuffer TW_OPENCL(clEnqueueWriteBuffer)
#define clEnqueueWriteBufferRect TW_OPENCL(clEnqueueWriteBufferRect)
#define clEnqueueWriteImage TW_OPENCL(clEnqueueWriteImage)
#define clFinish TW_OPENCL(clFinish)
#define clFlush TW_OPENCL(clFlush)
#define clGetCommandQueueInfo TW_OPENCL(clGetCommandQueueInfo)
#define clGetContextInfo TW_OPENCL(clGetContextInfo)
#define clGetDeviceIDs TW_OPENCL(clGetDeviceIDs)
#define clGetDeviceInfo TW_OPENCL(clGetDeviceInfo)
#define clGetEventInfo TW_OPENCL(clGetEventInfo)
#define clGetEventProfilingInfo TW_OPENCL(clGetEventProfilingInfo)
#define clGetImageInfo TW_OPENCL(clGetImageInfo)
#define clGetKernelInfo TW_OPENCL(clGetKernelInfo)
#define clGetKernelWorkGroupInfo TW_OPENCL(clGetKernelWorkGroupInfo)
#define clGetMemObjectInfo TW_OPENCL(clGetMemObjectInfo)
#define clGetPlatformIDs TW_OPENCL(clGetPlatformIDs)
#define clGetPlatformInfo TW_OPENCL(clGetPlatformInfo)
#define clGetProgramBuildInfo TW_OPENCL(clGetProgramBuildInfo)
#define clGetProgramInfo TW_OPENCL(clGetProgramInfo)
#define clGetSupportedImageFormats TW_OPENCL(clGetSupportedImageFormats)
#define clReleaseCommandQueue TW_OPENCL(clReleaseCommandQueue)
#define clReleaseContext TW_OPENCL(clReleaseContext)
#define clReleaseDevice TW_OPENCL(clReleaseDevice)
#define clReleaseEvent TW_OPENCL(clReleaseEvent)
#define clReleaseKernel TW_OPENCL(clReleaseKernel)
#define clReleaseMemObject TW_OPENCL(clReleaseMemObject)
#define clReleaseProgram TW_OPENCL(clReleaseProgram)
#define clRetainCommandQueue TW_OPENCL(clRetainCommandQueue)
#define clRetainContext TW_OPENCL(clRetainContext)
#define clRetainDevice TW_OPENCL(clRetainDevice)
#define clRetainEvent TW_OPENCL(clRetainEvent)
#define clRetainMemObject TW_OPENCL(clRetainMemObject)
#define clSetEventCallback TW_OPENCL(clSetEventCallback)
#define clSetKernelArg TW_OPENCL(clSetKernelArg)
#define clSetUserEventStatus TW_OPENCL(clSetUserEventStatus)
#define clWaitForEvents TW_OPENCL(clWaitForEvents)
