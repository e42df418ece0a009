# tilewright_add_kernels(NAME SOURCES file... TARGETS target... [DEPENDS file...])
#
# Builds SOURCES as a generator, runs it in the current source folder, and makes the static C
# library NAME of what it writes. DEPENDS are the other files that it reads, such as a tuning file.
# When cross-compiling, the generator is built with the build machine's own compiler.

cmake_policy(PUSH)
cmake_policy(VERSION 3.19)
set(TILEWRIGHT_NATIVE_OPTIONS "" CACHE STRING "Options of CMake for the build machine's generators")

function(tilewright_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;TARGETS;DEPENDS")
  if(NOT given_SOURCES OR NOT given_TARGETS OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: tilewright_add_kernels(NAME SOURCES file... TARGETS target...)")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "tilewright_add_kernels makes C, so the project must have that language")
  endif()

  set(generator ${name}_generator)
  if(CMAKE_CROSSCOMPILING)
    _tilewright_add_native_generator(generator ${given_SOURCES})
  else()
    add_executable(${generator} ${given_SOURCES})
    target_link_libraries(${generator} PRIVATE tilewright::tilewright)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}-generated")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${folder}/${name}.c" "${folder}/${name}.h"
    COMMAND "${generator}" "${folder}/${name}.c" ${given_TARGETS}
    DEPENDS "${generator}" ${given_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.c" "${folder}/${name}.h")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${name} PUBLIC c_std_99)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  if(CMAKE_CROSSCOMPILING)
    add_dependencies(${name} tilewright_generators)
  endif()

  # A phone's toolchain has no OpenCL, so there the product links or loads its own.
  find_package(OpenCL QUIET)
  get_property(headers GLOBAL PROPERTY TILEWRIGHT_OPENCL_HEADERS)
  if(OpenCL_FOUND)
    target_link_libraries(${name} PUBLIC OpenCL::OpenCL)
  elseif(headers)
    target_include_directories(${name} SYSTEM PUBLIC "$<BUILD_INTERFACE:${headers}>")
  endif()
endfunction()

# All generators go into one project, which builds the library once. This replaces the name in
# `variable` with the program's path.
function(_tilewright_add_native_generator variable)
  get_property(has_others GLOBAL PROPERTY TILEWRIGHT_GENERATORS SET)
  if(NOT has_others)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _tilewright_build_native_generators)
  endif()
  set(name ${${variable}})
  set(rules "add_executable(${name}")
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    string(APPEND rules " [[${source}]]")
  endforeach()
  string(APPEND rules ")\ntarget_link_libraries(${name} tilewright::tilewright)\n")
  set(program "${CMAKE_BINARY_DIR}/tilewright-native/bin/${name}")
  if(CMAKE_HOST_WIN32)
    string(APPEND program .exe)
  endif()
  set_property(GLOBAL APPEND_STRING PROPERTY TILEWRIGHT_GENERATOR_RULES "${rules}")
  set_property(GLOBAL APPEND PROPERTY TILEWRIGHT_GENERATORS "${program}")
  set(${variable} "${program}" PARENT_SCOPE)
endfunction()

function(_tilewright_build_native_generators)
  get_property(source GLOBAL PROPERTY TILEWRIGHT_SOURCE_DIR)
  get_property(rules GLOBAL PROPERTY TILEWRIGHT_GENERATOR_RULES)
  get_property(programs GLOBAL PROPERTY TILEWRIGHT_GENERATORS)
  set(folder "${CMAKE_BINARY_DIR}/tilewright-native")
  set(library "find_package(tilewright REQUIRED)")
  if(source)
    set(library "add_subdirectory([[${source}]] tilewright EXCLUDE_FROM_ALL)")
  endif()
  file(CONFIGURE OUTPUT "${folder}/CMakeLists.txt" @ONLY CONTENT [=[
cmake_minimum_required(VERSION 3.20)
project(generators CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY [[$<1:@folder@/bin>]])
@library@
@rules@]=])
  # These variables may name the cross compiler.
  add_custom_target(tilewright_generators
    COMMAND "${CMAKE_COMMAND}" -E env --unset=CXX --unset=CXXFLAGS --unset=LDFLAGS
      --unset=CMAKE_TOOLCHAIN_FILE "${CMAKE_COMMAND}" -S "${folder}" -B "${folder}/build"
      -G "${CMAKE_GENERATOR}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" ${TILEWRIGHT_NATIVE_OPTIONS}
    COMMAND "${CMAKE_COMMAND}" --build "${folder}/build"
    BYPRODUCTS ${programs} USES_TERMINAL VERBATIM)
endfunction()

cmake_policy(POP)
