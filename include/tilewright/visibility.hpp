#pragma once

// The shared libraries export what is declared between these two, and nothing else.
#if defined(__GNUC__) && !defined(_WIN32)
#define TILEWRIGHT_BEGIN_PUBLIC _Pragma("GCC visibility push(default)")
#define TILEWRIGHT_END_PUBLIC _Pragma("GCC visibility pop")
#else
#define TILEWRIGHT_BEGIN_PUBLIC
#define TILEWRIGHT_END_PUBLIC
#endif
