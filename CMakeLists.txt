# For projects that take Tilewright through add_subdirectory or FetchContent. Meson is its own
# build, and the suite `packaging` checks that the two have the same sources.
cmake_minimum_required(VERSION 3.20...3.31)

file(STRINGS meson.build version REGEX "^  version: ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tilewright VERSION ${version} LANGUAGES CXX)

include(CheckIncludeFileCXX)
include(FetchContent)
include(GNUInstallDirs)
include(packaging/tilewright-kernels.cmake)
set_property(GLOBAL PROPERTY TILEWRIGHT_SOURCE_DIR "${PROJECT_SOURCE_DIR}")
# A host's variables reach this folder too.
foreach(variable hana opencl private_headers)
  set(${variable} "")
endforeach()
# A host's own folders may hold other versions of what we include.
set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES "")

check_include_file_cxx("GLES3/gl31.h" TILEWRIGHT_FOUND_GLES)
check_include_file_cxx("EGL/egl.h" TILEWRIGHT_FOUND_EGL)
include(CMakeDependentOption)
option(TILEWRIGHT_RUNTIME "Build the runtime, the tuner and the generator of C" ON)
cmake_dependent_option(TILEWRIGHT_GLES "Give the runtime an OpenGL ES device" ON
  "TILEWRIGHT_RUNTIME;TILEWRIGHT_FOUND_GLES;TILEWRIGHT_FOUND_EGL" OFF)
option(TILEWRIGHT_KERNELS "Build the ready-made kernels" ON)
option(TILEWRIGHT_INSTALL "Install it with the host, whose exported targets may then link it" OFF)

# Appends to `list` the folder that holds `header`: the system's, or else `folder` of what the wrap
# names. Only headers are taken, so no target of ours has the name of one of the host's.
function(_tilewright_find_headers list wrap header folder)
  find_path(TILEWRIGHT_${wrap}_INCLUDE_DIR ${header})
  set(found "${TILEWRIGHT_${wrap}_INCLUDE_DIR}")
  if(NOT found)
    file(STRINGS subprojects/${wrap}.wrap source REGEX "^(url|revision) = ")
    list(TRANSFORM source REPLACE "^[a-z]+ = " "")
    list(POP_FRONT source url revision)
    FetchContent_Declare(tilewright_${wrap} GIT_REPOSITORY ${url} GIT_TAG ${revision} GIT_SHALLOW ON
      SOURCE_SUBDIR no-project)
    FetchContent_MakeAvailable(tilewright_${wrap})
    set(found "${tilewright_${wrap}_SOURCE_DIR}/${folder}")
  endif()
  set(${list} ${${list}} "${found}" PARENT_SCOPE)
endfunction()

# Makes an object library of the sources in these folders of src/. Each folder is compiled as one.
function(_tilewright_add_layers name)
  add_library(${name} OBJECT)
  foreach(layer IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "${left_out}")
    target_sources(${name} PRIVATE ${sources})
  endforeach()
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}/src" "${source}/..")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_definitions(${name} PRIVATE FMT_HEADER_ONLY fmt=tilewright_fmt nlohmann=tilewright_nlohmann)
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:MSVC>:/utf-8;/bigobj;/Zc:preprocessor>")
  target_include_directories(${name} PRIVATE include src "${PROJECT_BINARY_DIR}/src")
  target_include_directories(${name} SYSTEM PRIVATE ${hana} ${private_headers})
endfunction()

# Makes the library `name`, which users know as tilewright::`alias`, of these object libraries.
function(_tilewright_add_library name alias)
  add_library(${name})
  add_library(tilewright::${alias} ALIAS ${name})
  foreach(objects IN LISTS ARGN)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} SYSTEM INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<BUILD_INTERFACE:${hana}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${alias} VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(BUILD_SHARED_LIBS AND NOT APPLE AND NOT MSVC)
    target_link_options(${name} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/exports.map")
  endif()
  if(TILEWRIGHT_INSTALL)
    install(TARGETS ${name} EXPORT tilewright)
  endif()
endfunction()

_tilewright_find_headers(hana hana boost/hana.hpp include)
_tilewright_find_headers(private_headers fmt fmt/format.h include)
set(kernels "")
if(TILEWRIGHT_KERNELS)
  set(kernels kernels)
endif()
set(left_out "_launcher\\.cpp$|/src/kernels/primitives/")
_tilewright_add_layers(tilewright-core-objects support layout ir target analysis abi writer transforms lower print
  compile interpret vendors ${kernels})
_tilewright_add_library(tilewright-core core tilewright-core-objects)

if(TILEWRIGHT_RUNTIME)
  _tilewright_find_headers(opencl opencl-headers CL/cl.h .)
  set_property(GLOBAL PROPERTY TILEWRIGHT_OPENCL_HEADERS "${opencl}")
  list(APPEND private_headers ${opencl})
  _tilewright_find_headers(private_headers opencl-clhpp CL/opencl.hpp include)
  _tilewright_find_headers(private_headers nlohmann_json nlohmann/json.hpp include)
  _tilewright_find_headers(private_headers dlpack dlpack/dlpack.h include)
  _tilewright_find_headers(private_headers xxhash xxhash.h .)

  file(GLOB c_files src/aot/c/*.h)
  foreach(file IN LISTS c_files)
    get_filename_component(name "${file}" NAME_WE)
    file(READ "${file}" ${name})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${c_files})
  configure_file(src/aot/c_runtime.hpp.in src/aot/c_runtime.hpp @ONLY)

  set(left_out "/src/runtime/gles/")
  if(TILEWRIGHT_GLES)
    set(left_out "^$")
  endif()
  _tilewright_add_layers(tilewright-runtime-objects runtime tune describe aot)
  if(TILEWRIGHT_KERNELS)
    file(GLOB launchers CONFIGURE_DEPENDS src/kernels/*_launcher.cpp src/kernels/primitives/*.cpp)
    set_source_files_properties(${launchers} PROPERTIES UNITY_GROUP launchers)
    target_sources(tilewright-runtime-objects PRIVATE ${launchers})
  endif()
  target_compile_definitions(tilewright-runtime-objects PRIVATE $<$<BOOL:${TILEWRIGHT_GLES}>:TILEWRIGHT_HAS_GLES>)

  _tilewright_add_library(tilewright tilewright tilewright-core-objects tilewright-runtime-objects)
  find_package(Threads REQUIRED)
  target_link_libraries(tilewright PRIVATE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
endif()

if(TILEWRIGHT_INSTALL)
  install(DIRECTORY include/tilewright TYPE INCLUDE)
  install(EXPORT tilewright NAMESPACE tilewright:: FILE tilewright-config.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tilewright)
endif()
