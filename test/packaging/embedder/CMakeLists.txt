# A product that takes Tilewright in one of three ways. The scripts put its sources here.
cmake_minimum_required(VERSION 3.20)
project(embedder C CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tilewright GIT_REPOSITORY ${GIT_URL} GIT_TAG tested)
  FetchContent_MakeAvailable(tilewright)
elseif(FOLDER)
  add_subdirectory(${FOLDER} _deps/tilewright-build EXCLUDE_FROM_ALL)
else()
  find_package(tilewright REQUIRED)
endif()

tilewright_add_kernels(kernels SOURCES 10_generator.cpp TARGETS cpu-avx2 cpu-neon opencl-1.2)
add_executable(plain_c 10_ahead_of_time.c)
target_link_libraries(plain_c kernels)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(uses_runtime uses_runtime.cpp)
  target_link_libraries(uses_runtime tilewright::tilewright)
  add_executable(uses_core uses_core.cpp)
  target_link_libraries(uses_core tilewright::core)
endif()
