#pragma once

#define EGL_NO_X11
#define EGL_EGLEXT_PROTOTYPES
#define GL_GLEXT_PROTOTYPES
// clang-format off
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <GLES2/gl2ext.h>
// clang-format on

#include <string>

#include "runtime/system/late_binding.hpp"

/// Finds EGL when a device is asked for, so that a program starts where there is none.
namespace tw::runtime::gles {

/// Why EGL's functions cannot be called, or nothing if they can.
[[nodiscard]] std::string find_loader_problem();

/// Throws if neither EGL nor OpenGL ES has such a function.
[[nodiscard]] void* find_function(const char* name);

template <system::SymbolName Name>
using Late = system::Late<find_function, Name>;

}  // namespace tw::runtime::gles

// A function that is missing here makes the shared library fail to link.
#define TW_GLES(name) tw::runtime::gles::Late<#name>::As<decltype(::name)>::call
#define eglBindAPI TW_GLES(eglBindAPI)
#define eglChooseConfig TW_GLES(eglChooseConfig)
#define eglCreateContext TW_GLES(eglCreateContext)
#define eglDestroyContext TW_GLES(eglDestroyContext)
#define eglGetCurrentContext TW_GLES(eglGetCurrentContext)
#define eglGetCurrentDisplay TW_GLES(eglGetCurrentDisplay)
#define eglGetCurrentSurface TW_GLES(eglGetCurrentSurface)
#define eglGetDisplay TW_GLES(eglGetDisplay)
#define eglGetError TW_GLES(eglGetError)
#define eglGetPlatformDisplayEXT TW_GLES(eglGetPlatformDisplayEXT)
#define eglInitialize TW_GLES(eglInitialize)
#define eglMakeCurrent TW_GLES(eglMakeCurrent)
#define eglQueryAPI TW_GLES(eglQueryAPI)
#define eglQueryDevicesEXT TW_GLES(eglQueryDevicesEXT)
#define eglQueryString TW_GLES(eglQueryString)
#define glActiveTexture TW_GLES(glActiveTexture)
#define glAttachShader TW_GLES(glAttachShader)
#define glBindBuffer TW_GLES(glBindBuffer)
#define glBindBufferBase TW_GLES(glBindBufferBase)
#define glBindBufferRange TW_GLES(glBindBufferRange)
#define glBindImageTexture TW_GLES(glBindImageTexture)
#define glBindSampler TW_GLES(glBindSampler)
#define glBindTexture TW_GLES(glBindTexture)
#define glBufferData TW_GLES(glBufferData)
#define glBufferSubData TW_GLES(glBufferSubData)
#define glClientWaitSync TW_GLES(glClientWaitSync)
#define glCompileShader TW_GLES(glCompileShader)
#define glCreateProgram TW_GLES(glCreateProgram)
#define glCreateShader TW_GLES(glCreateShader)
#define glDeleteBuffers TW_GLES(glDeleteBuffers)
#define glDeleteProgram TW_GLES(glDeleteProgram)
#define glDeleteQueries TW_GLES(glDeleteQueries)
#define glDeleteSamplers TW_GLES(glDeleteSamplers)
#define glDeleteShader TW_GLES(glDeleteShader)
#define glDeleteSync TW_GLES(glDeleteSync)
#define glDeleteTextures TW_GLES(glDeleteTextures)
#define glDetachShader TW_GLES(glDetachShader)
#define glDispatchCompute TW_GLES(glDispatchCompute)
#define glFenceSync TW_GLES(glFenceSync)
#define glFinish TW_GLES(glFinish)
#define glFlush TW_GLES(glFlush)
#define glGenBuffers TW_GLES(glGenBuffers)
#define glGenQueries TW_GLES(glGenQueries)
#define glGenSamplers TW_GLES(glGenSamplers)
#define glGenTextures TW_GLES(glGenTextures)
#define glGetBufferParameteri64v TW_GLES(glGetBufferParameteri64v)
#define glGetError TW_GLES(glGetError)
#define glGetInteger64v TW_GLES(glGetInteger64v)
#define glGetIntegeri_v TW_GLES(glGetIntegeri_v)
#define glGetProgramBinary TW_GLES(glGetProgramBinary)
#define glGetProgramInfoLog TW_GLES(glGetProgramInfoLog)
#define glGetProgramiv TW_GLES(glGetProgramiv)
#define glGetQueryObjectui64vEXT TW_GLES(glGetQueryObjectui64vEXT)
#define glGetQueryivEXT TW_GLES(glGetQueryivEXT)
#define glGetShaderInfoLog TW_GLES(glGetShaderInfoLog)
#define glGetString TW_GLES(glGetString)
#define glGetStringi TW_GLES(glGetStringi)
#define glGetTexLevelParameteriv TW_GLES(glGetTexLevelParameteriv)
#define glGetTexParameteriv TW_GLES(glGetTexParameteriv)
#define glIsBuffer TW_GLES(glIsBuffer)
#define glIsTexture TW_GLES(glIsTexture)
#define glLinkProgram TW_GLES(glLinkProgram)
#define glMapBufferRange TW_GLES(glMapBufferRange)
#define glMemoryBarrier TW_GLES(glMemoryBarrier)
#define glPixelStorei TW_GLES(glPixelStorei)
#define glProgramBinary TW_GLES(glProgramBinary)
#define glProgramParameteri TW_GLES(glProgramParameteri)
#define glQueryCounterEXT TW_GLES(glQueryCounterEXT)
#define glSamplerParameteri TW_GLES(glSamplerParameteri)
#define glShaderSource TW_GLES(glShaderSource)
#define glTexBufferEXT TW_GLES(glTexBufferEXT)
#define glTexParameteri TW_GLES(glTexParameteri)
#define glTexStorage2D TW_GLES(glTexStorage2D)
#define glTexStorage3D TW_GLES(glTexStorage3D)
#define glTexSubImage2D TW_GLES(glTexSubImage2D)
#define glTexSubImage3D TW_GLES(glTexSubImage3D)
#define glUniform2i TW_GLES(glUniform2i)
#define glUnmapBuffer TW_GLES(glUnmapBuffer)
#define glUseProgram TW_GLES(glUseProgram)
