runtime_sources += files('backend.cpp', 'build_log.cpp', 'handles.cpp')
foreach folder : ['device', 'memory', 'launch', 'cache', 'opencl']
  subdir(folder)
endforeach
if build_gles
  subdir('gles')
endif
